// A forest's answers, with one thread for each row of `cells`, which is (features, rows).
// Macros: VALUE is float or double, OUTPUTS the number of outputs, STAGED whether a row fits on the chip,
// and LINK the name of the link.

#include "traversal.h"

#if STAGED
extern __shared__ double stage[];

// Threads soon part ways and ask for different features, which in main memory are far apart. So each first
// copies its row to shared memory, in step with its neighbours. It reads no other's, and needs no barrier.
STEP Row<VALUE, int> row_of(const VALUE* cells, Index row, Index n_rows, Index n_features) {
    VALUE* own = reinterpret_cast<VALUE*>(stage) + threadIdx.x;
    for (int feature = 0; feature < n_features; feature++) own[feature * BLOCK] = cells[feature * n_rows + row];
    return {own, BLOCK};
}
#else
STEP Row<VALUE, Index> row_of(const VALUE* cells, Index row, Index n_rows, Index) {
    return {cells + row, n_rows};
}
#endif

// `outputs` is (rows, OUTPUTS).
extern "C" __global__ void predict(Index n_rows, Index n_features, const VALUE* cells, Trees trees, double* outputs,
                                   OutputRule rule) {
    const Index row = own_item();
    if (row >= n_rows) return;
    double* own = outputs + row * OUTPUTS;
    predict_raw<OUTPUTS>(trees, rule, row_of(cells, row, n_rows, n_features), own);
    LINK<OUTPUTS>(own);
}

// `leaves` is (rows, trees), and counts from each tree's root.
extern "C" __global__ void apply(Index n_rows, Index n_features, const VALUE* cells, Trees trees, Index* leaves) {
    const Index row = own_item();
    if (row >= n_rows) return;
    const auto own = row_of(cells, row, n_rows, n_features);
    for (Index tree = 0; tree < trees.count; tree++)
        leaves[row * trees.count + tree] = find_leaf(trees, tree, own).node - trees.nodes - trees.roots[tree];
}
