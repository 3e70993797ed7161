// Smoothing and measuring, with one thread for each pixel of a window.

#include "filters.h"
#include "window.h"

// The window holds the centres, and the filter reaches beyond it.
extern "C" __global__ void convolve(Index n_pixels, Window source, Index stride, const Single* half,
                                    Index radius, Single* result) {
    const Index pixel = own_item();
    if (pixel >= n_pixels) return;
    result[pixel] = convolved(source.at(pixel), stride, half, radius);
}

extern "C" __global__ void reweigh(Index n_pixels, Window smooth, Window lost, Single* result) {
    const Index pixel = own_item();
    if (pixel >= n_pixels) return;
    result[pixel] = around_missing(*smooth.at(pixel), *lost.at(pixel));
}

struct Scale {
    Index dims;
    double sigma_z, sigma_y, sigma_x;
    Index intensity, gradient, laplacian, high, low, middle;  // for each of KINDS, its row of `found` or -1
};

// `found` is (features, n_pixels), for the window's pixels from `first` on.
extern "C" __global__ void measure(Index n_pixels, Index first, Window smooth, Scale scale, Single* found) {
    const Index pixel = own_item();
    if (pixel >= n_pixels) return;
    const Single* at = smooth.at(first + pixel);
    const Axis z = {scale.dims == 3 ? smooth.plane : 0, narrow(scale.sigma_z)};
    const Axis y = {smooth.row, narrow(scale.sigma_y)}, x = {1, narrow(scale.sigma_x)};
    Single* own = found + pixel;
    if (scale.intensity >= 0) own[scale.intensity * n_pixels] = *at;
    if (scale.gradient >= 0) own[scale.gradient * n_pixels] = gradient(at, z, y, x);
    if (scale.laplacian >= 0) own[scale.laplacian * n_pixels] = laplacian(at, z, y, x);
    if (scale.high < 0 && scale.low < 0 && scale.middle < 0) return;
    const Eigenvalues hessian = scale.dims == 3 ? eigenvalues_3d(at, z, y, x) : eigenvalues_2d(at, y, x);
    if (scale.high >= 0) own[scale.high * n_pixels] = hessian.high;
    if (scale.low >= 0) own[scale.low * n_pixels] = hessian.low;
    if (scale.middle >= 0) own[scale.middle * n_pixels] = hessian.middle;
}
