// What lets one source be built by NVRTC, which has no standard headers, by nvcc and by a host compiler.
#ifndef WEALD_PORTABLE_H
#define WEALD_PORTABLE_H

#ifdef __CUDACC__
#define STEP __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#else
#include <math.h>
#define STEP inline
#define UNROLL
#endif

typedef long long Index;

// The number of this thread in the whole launch, which may pass 2**31.
#define own_item() (Index(blockIdx.x) * BLOCK + threadIdx.x)

STEP double widen(double value) { return value; }

// CuPy always compiles with -ftz, under which a plain cast makes the tiniest floats 0.
STEP double widen(float value) {
#ifdef __CUDA_ARCH__
    double wide;
    asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
    return wide;
#else
    return value;
#endif
}

#endif
