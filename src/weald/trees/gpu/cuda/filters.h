// One pixel's features: imaging/filters.py, operation for operation.
#ifndef WEALD_FILTERS_H
#define WEALD_FILTERS_H

#include "single.h"

struct Axis {
    Index stride;
    Single sigma;
};

struct Eigenvalues {
    Single high, middle, low;
};

STEP Single standardised(double value, double centre, double gain, double largest) {
    const double standard = (value - centre) * gain;
    return narrow(standard < -largest ? -largest : standard > largest ? largest : standard);
}

STEP Single convolved(const Single* at, Index stride, const Single* half, Index radius) {
    Single sum = half[0] * at[0];
    for (Index tap = 1; tap <= radius; tap++) sum = sum + half[tap] * (at[-tap * stride] + at[tap * stride]);
    return sum;
}

// The weighted mean of the pixels that have values, given the weight that fell on the others.
STEP Single around_missing(Single smooth, Single lost) { return smooth / at_least(1.0f - lost, 1e-3f); }

STEP Single slope(const Single* at, Axis axis) {
    return (at[axis.stride] - at[-axis.stride]) * (0.5f * axis.sigma);
}

STEP Single bend(const Single* at, Axis axis) {
    return ((at[axis.stride] - at[0]) + (at[-axis.stride] - at[0])) * (axis.sigma * axis.sigma);
}

STEP Single twist(const Single* at, Axis a, Axis b) {
    const Single ahead = at[a.stride + b.stride] - at[a.stride - b.stride];
    const Single behind = at[-a.stride + b.stride] - at[-a.stride - b.stride];
    return (ahead - behind) * (0.25f * a.sigma * b.sigma);
}

STEP Single gradient(const Single* at, Axis z, Axis y, Axis x) {
    const Single dz = slope(at, z), dy = slope(at, y), dx = slope(at, x);
    return square_root(dz * dz + dy * dy + dx * dx);
}

STEP Single laplacian(const Single* at, Axis z, Axis y, Axis x) {
    return bend(at, z) + bend(at, y) + bend(at, x);
}

STEP Eigenvalues eigenvalues_2d(const Single* at, Axis y, Axis x) {
    const Single yy = bend(at, y), xx = bend(at, x), yx = twist(at, y, x);
    const Single mean = (yy + xx) * 0.5f, half_difference = (yy - xx) * 0.5f;
    const Single radius = square_root(half_difference * half_difference + yx * yx);
    return {mean + radius, mean, mean - radius};
}

// ROOT_POLYNOMIAL, at the square root.
STEP Single cubic_root(Single square) {
    const float terms[] = {0.00230109f, -0.01234110f, 0.03232130f, -0.06062830f,
                           0.10573926f, -0.22208673f, 1.15469447f, 1.00000004f};
    const Single s = square_root(at_least(square, 0.0f));
    Single sum = terms[0];
    UNROLL for (int k = 1; k < 8; k++) sum = sum * s + terms[k];
    return sum;
}

STEP Eigenvalues eigenvalues_3d(const Single* at, Axis z, Axis y, Axis x) {
    const Single third = 1.0f / 3, sixth = 1.0f / 6;
    Single zz = bend(at, z), yy = bend(at, y), xx = bend(at, x);
    Single zy = twist(at, z, y), zx = twist(at, z, x), yx = twist(at, y, x);
    const Single mean = (zz + yy + xx) * third;
    zz = zz - mean, yy = yy - mean, xx = xx - mean;
    const Single spread =
        square_root((zz * zz + yy * yy + xx * xx) * sixth + (zy * zy + zx * zx + yx * yx) * third + 1e-30f);
    const Single unit = 1.0f / spread;
    zz = zz * unit, yy = yy * unit, xx = xx * unit, zy = zy * unit, zx = zx * unit, yx = yx * unit;
    const Single skew = (zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)) * 0.25f;
    const Single above = spread * cubic_root(0.5f + skew), below = spread * cubic_root(0.5f - skew);
    return {mean + above, mean + (below - above), mean - below};
}

#endif
