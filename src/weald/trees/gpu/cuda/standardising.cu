// From a tile's own numbers to float32, with one thread for each pixel. The macro PIXEL is their type.

#include "filters.h"

STEP double as_double(float value) { return widen(value); }

template <typename Pixel>
STEP double as_double(Pixel value) {
    return double(value);
}

// 1 where any channel is NaN or infinite: only those do not vanish when multiplied by 0.
extern "C" __global__ void find_gaps(Index n_pixels, const PIXEL* tile, Index n_channels, Single* gaps) {
    const Index pixel = own_item();
    if (pixel >= n_pixels) return;
    bool is_gap = false;
    for (Index channel = 0; channel < n_channels; channel++)
        is_gap |= as_double(tile[channel * n_pixels + pixel]) * 0 != 0;
    gaps[pixel] = is_gap ? 1.0f : 0.0f;
}

// `gaps` may be null.
extern "C" __global__ void standardise(Index n_pixels, const PIXEL* channel, const Single* gaps, double centre,
                                       double gain, double largest, Single* result) {
    const Index pixel = own_item();
    if (pixel >= n_pixels) return;
    const bool is_gap = gaps && gaps[pixel].value != 0;
    result[pixel] = is_gap ? 0.0f : standardised(as_double(channel[pixel]), centre, gain, largest);
}
