// From a tile's own numbers to float32, with one thread for each pixel. The macro PIXEL is their type.

#include "filters.h"

STEP double as_double(float value) { return widen(value); }

template <typename Pixel>
STEP double as_double(Pixel value) {
    return double(value);
}

// 1 where any channel is NaN or infinite: only those do not vanish when multiplied by 0.
extern "C" __global__ void find_missing(Index n_pixels, const PIXEL* tile, Index n_channels, Single* missing) {
    const Index pixel = own_item();
    if (pixel >= n_pixels) return;
    bool is_missing = false;
    for (Index channel = 0; channel < n_channels; channel++)
        is_missing |= as_double(tile[channel * n_pixels + pixel]) * 0 != 0;
    missing[pixel] = is_missing ? 1.0f : 0.0f;
}

// `missing` may be null.
extern "C" __global__ void standardise(Index n_pixels, const PIXEL* channel, const Single* missing, double centre,
                                       double gain, double largest, Single* result) {
    const Index pixel = own_item();
    if (pixel >= n_pixels) return;
    const bool is_missing = missing && missing[pixel].value != 0;
    result[pixel] = is_missing ? 0.0f : standardised(as_double(channel[pixel]), centre, gain, largest);
}
