// From votes to labels, with one thread for each pixel.

#include "deciding.h"
#include "window.h"

// A whole tile's results. `probabilities` is (classes, n_pixels), or null.
struct Labelled {
    unsigned char* chosen;
    bool* rejected;
    Single* probabilities;
    Index n_pixels;
};

// What a pixel with no value gets. `where.corner` is null if there is none.
struct MissingPixels {
    Window where;
    const double* shares;
    Index label;
};

// `votes` is (n_pixels, classes) for the tile's pixels from `first` on, and is overwritten.
extern "C" __global__ void label(Index n_pixels, Index first, double* votes, Calibration calibration,
                                 Policy policy, MissingPixels missing, Labelled labelled) {
    if (own_item() >= n_pixels) return;
    const Index pixel = first + own_item();
    double* own = votes + own_item() * policy.n_classes;
    calibrate(calibration, own);
    const bool is_missing = missing.where.corner && missing.where.at(pixel)->value != 0;
    const Decision made = is_missing ? Decision{missing.label, true} : decide(policy, own);
    labelled.chosen[pixel] = (unsigned char)made.chosen;
    labelled.rejected[pixel] = made.rejected;
    if (!labelled.probabilities) return;
    for (Index k = 0; k < policy.n_classes; k++)
        labelled.probabilities[k * labelled.n_pixels + pixel] = narrow(is_missing ? missing.shares[k] : own[k]);
}
