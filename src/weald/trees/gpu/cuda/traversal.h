// Walking one row down the trees, with the rules and the order of sums of the CPU engine.
#ifndef WEALD_TRAVERSAL_H
#define WEALD_TRAVERSAL_H

#include "portable.h"

// NODE of trees/nodes.py. A leaf has no feature, and here holds its entry of `Forest.leaves` instead.
struct alignas(16) Node {
    double threshold;
    int feature;
    unsigned link;
};

enum { MISSING_RIGHT = 1, ON_LEVELS = 2, FLAG_BITS = 2 };
enum { MOST_SUMS_IN_REGISTERS = 16 };

struct Trees {
    const Node* nodes;
    const Index* roots;
    const double* values;
    const unsigned char* level_sets;
    const int* levels;
    Index count;
    Index value_width;
};

// OutputRule of trees/ensemble.py, less its link.
struct OutputRule {
    const double* base;  // null for zeros
    double divisor;

    STEP double before_link(double total, int k) const {
        return base ? total / divisor + base[k] : total / divisor;
    }
};

// One row of a matrix that is stored feature by feature.
template <typename Value, typename Stride>
struct Row {
    const Value* first;
    Stride stride;

    STEP double operator[](int feature) const { return widen(first[feature * stride]); }
};

struct Leaf {
    const Node* node;
    int answer;  // a row of `values`, or ~class
};

// In one load. Left to itself the compiler would fetch the link, and only then the rest.
STEP Node load(const Node* at) {
#ifdef __CUDA_ARCH__
    unsigned long long low, high;
    asm("ld.global.nc.v2.b64 {%0, %1}, [%2];" : "=l"(low), "=l"(high) : "l"(__cvta_generic_to_global(at)));
    return {__longlong_as_double(low), int(high), unsigned(high >> 32)};
#else
    return *at;
#endif
}

STEP bool goes_right(const Trees& trees, const Node& node, double value) {
    const bool missing_right = node.link & MISSING_RIGHT;
    if (node.link & ON_LEVELS) {
        if (!(value >= 0 && value < trees.levels[node.feature])) return missing_right;
        const int level = int(value);
        return trees.level_sets[Index(node.threshold) + (level >> 3)] >> (level & 7) & 1;
    }
    return (value > node.threshold) | ((value != value) & missing_right);
}

template <typename Cells>
STEP Leaf find_leaf(const Trees& trees, Index tree, const Cells& row) {
    const Node* at = trees.nodes + trees.roots[tree];
    Node node = load(at);
    while (node.link) {
        at += (node.link >> FLAG_BITS) + goes_right(trees, node, row[node.feature]);
        node = load(at);
    }
    return {at, node.feature};
}

// Few sums stay in registers, which takes indices that are known when compiling.
template <int N, typename Cells>
STEP void predict_few(const Trees& trees, const OutputRule& rule, const Cells& row, double* outputs) {
    double sums[N] = {};
    for (Index tree = 0; tree < trees.count; tree++) {
        const int answer = find_leaf(trees, tree, row).answer;
        UNROLL for (int k = 0; k < N; k++)
            sums[k] += answer < 0 ? double(k == ~answer) : trees.values[answer * trees.value_width + k];
    }
    UNROLL for (int k = 0; k < N; k++) outputs[k] = rule.before_link(sums[k], k);
}

template <int N, typename Cells>
STEP void predict_many(const Trees& trees, const OutputRule& rule, const Cells& row, double* outputs) {
    for (int k = 0; k < N; k++) outputs[k] = 0;
    for (Index tree = 0; tree < trees.count; tree++) {
        const int answer = find_leaf(trees, tree, row).answer;
        if (answer < 0) outputs[~answer] += 1;
        else for (int k = 0; k < N; k++) outputs[k] += trees.values[answer * trees.value_width + k];
    }
    for (int k = 0; k < N; k++) outputs[k] = rule.before_link(outputs[k], k);
}

// The N class shares, or the value, before the link.
template <int N, typename Cells>
STEP void predict_raw(const Trees& trees, const OutputRule& rule, const Cells& row, double* outputs) {
    if constexpr (N <= MOST_SUMS_IN_REGISTERS) predict_few<N>(trees, rule, row, outputs);
    else predict_many<N>(trees, rule, row, outputs);
}

// The links, in place, under their names in trees/ensemble.py.
template <int N>
STEP void identity(double*) {}

template <int N>
STEP void softmax(double* scores) {
    double top = scores[0], total = 0;
    for (int k = 1; k < N; k++) top = scores[k] > top ? scores[k] : top;
    for (int k = 0; k < N; k++) total += scores[k] = exp(scores[k] - top);
    for (int k = 0; k < N; k++) scores[k] /= total;
}

#endif
