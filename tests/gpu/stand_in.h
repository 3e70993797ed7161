// Enough of CUDA to run a kernel that needs no barrier on the host, one thread after another.
#include <string.h>
#include <type_traits>
#include <utility>

#define __global__
#define __shared__

struct { unsigned x; } blockIdx, threadIdx;
double stage[2 * 48 * 1024 / sizeof(double)];

// As in the driver's own launch: the address of each argument's bytes.
struct Launch {
    long long first_block, blocks, threads, shared_bytes, n_arguments;
    void** arguments;
    long long* sizes;
    const char* kinds;
};

template <typename T>
constexpr char kind = std::is_pointer_v<T> ? 'p' : std::is_class_v<T> ? 'V' : std::is_integral_v<T> ? 'i' : 'f';

// Returns what went wrong, if anything did.
template <typename... Parameters, size_t... k>
const char* run(void (*kernel)(Parameters...), const Launch& launch, std::index_sequence<k...>) {
    if (launch.n_arguments != sizeof...(k)) return "the number of arguments is wrong";
    if (((launch.sizes[k] != sizeof(Parameters) || launch.kinds[k] != kind<Parameters>) || ...))
        return "an argument has the wrong type or size";
    memset(stage, 0xFF, sizeof stage);
    for (blockIdx.x = launch.first_block; blockIdx.x < launch.blocks; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < launch.threads; threadIdx.x++)
            kernel(*static_cast<Parameters*>(launch.arguments[k])...);
    for (size_t at = launch.shared_bytes; at < sizeof stage; at++)
        if (reinterpret_cast<unsigned char*>(stage)[at] != 0xFF) return "it wrote beyond its shared memory";
    return nullptr;
}

template <typename... Parameters>
const char* run(void (*kernel)(Parameters...), const Launch& launch) {
    return run(kernel, launch, std::index_sequence_for<Parameters...>());
}
