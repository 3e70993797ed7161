// float32 arithmetic that rounds exactly as the CPU's does. CuPy's -ftz would make the tiniest results 0.
#ifndef WEALD_SINGLE_H
#define WEALD_SINGLE_H

#include "portable.h"

struct Single {
    float value;

    Single() = default;
    STEP Single(float value) : value(value) {}
};

#ifdef __CUDA_ARCH__
#define OPERATOR(sign, instruction)                                                   \
    STEP Single operator sign(Single a, Single b) {                                   \
        float result;                                                                 \
        asm(instruction " %0, %1, %2;" : "=f"(result) : "f"(a.value), "f"(b.value)); \
        return result;                                                                \
    }

STEP Single square_root(Single a) {
    float result;
    asm("sqrt.rn.f32 %0, %1;" : "=f"(result) : "f"(a.value));
    return result;
}

STEP Single narrow(double a) {
    float result;
    asm("cvt.rn.f32.f64 %0, %1;" : "=f"(result) : "d"(a));
    return result;
}
#else
#define OPERATOR(sign, instruction) \
    STEP Single operator sign(Single a, Single b) { return a.value sign b.value; }

STEP Single square_root(Single a) { return sqrtf(a.value); }
STEP Single narrow(double a) { return float(a); }
#endif

OPERATOR(+, "add.rn.f32")
OPERATOR(-, "sub.rn.f32")
OPERATOR(*, "mul.rn.f32")
OPERATOR(/, "div.rn.f32")

STEP Single at_least(Single a, Single least) { return widen(a.value) > widen(least.value) ? a : least; }

#endif
