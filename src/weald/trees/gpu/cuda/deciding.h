// From one row's votes to its probabilities and decision: `Calibration.apply` and `Policy.decide`.
#ifndef WEALD_DECIDING_H
#define WEALD_DECIDING_H

#include "portable.h"

struct Calibration {
    const double* biases;
    const double* band_edges;
    const double* floors;  // (classes, edges + 1)
    Index n_classes, n_edges;
    double smoothing, slope, tie_break;
};

// Limits that were not set are infinite.
struct Policy {
    const Index* tie_order;
    const bool* is_plain;
    const double* costs;  // (decisions, classes)
    const bool* right;    // likewise
    Index n_classes, n_decisions;
    double min_probability, min_p_correct, reject_cost;
};

struct Decision {
    Index chosen;
    bool rejected;
};

STEP double larger(double a, double b) { return a > b ? a : b; }

// The number of edges below `value`.
STEP Index band_of(const Calibration& calibration, double value) {
    Index low = 0, high = calibration.n_edges;
    while (low < high) {
        const Index middle = (low + high) / 2;
        if (calibration.band_edges[middle] < value) low = middle + 1;
        else high = middle;
    }
    return low;
}

// In place.
STEP void calibrate(const Calibration& calibration, double* p) {
    const Index n = calibration.n_classes;
    double top = 0, odds = 0, total = 0;
    for (Index k = 0; k < n; k++) {
        p[k] = calibration.slope * log(p[k] + calibration.smoothing) + calibration.biases[k];
        top = k ? larger(top, p[k]) : p[k];
    }
    for (Index k = 0; k < n; k++) {
        p[k] = exp(p[k] - top);
        odds += p[k];
    }
    for (Index k = 0; k < n; k++) {
        const double smooth = p[k] / odds;
        const double least = calibration.floors[k * (calibration.n_edges + 1) + band_of(calibration, smooth)];
        p[k] = (1 - calibration.tie_break) * larger(smooth, least) + calibration.tie_break * smooth;
        total += p[k];
    }
    for (Index k = 0; k < n; k++) p[k] /= total;
}

template <typename Weight>
STEP double weighted_sum(const double* p, const Weight* weights, Index n) {
    double sum = 0;
    for (Index k = 0; k < n; k++) sum += p[k] * weights[k];
    return sum;
}

STEP Decision decide(const Policy& policy, const double* p) {
    const Index n = policy.n_classes;
    double total = 0, largest = 0, least = 0;
    for (Index k = 0; k < n; k++) total += p[k], largest = larger(largest, p[k]);
    Index chosen = -1;
    for (Index place = 0; place < policy.n_decisions; place++) {
        const Index j = policy.tie_order[place];
        const double loss = policy.is_plain[j] ? total - p[j] : weighted_sum(p, policy.costs + j * n, n);
        if (chosen < 0 || loss < least) chosen = j, least = loss;
    }
    const double p_correct = weighted_sum(p, policy.right + chosen * n, n);
    return {chosen,
            largest < policy.min_probability || p_correct < policy.min_p_correct || least >= policy.reject_cost};
}

#endif
