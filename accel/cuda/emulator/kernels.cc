// The kernels' sources as C++. Like them, this is compiled once for each BITS.

#include <math.h>

#include <utility>

#include "emulator.h"

#define __global__
#define __device__
#define __shared__ static
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __popcll __builtin_popcountll

namespace {

template <class T>
T __shfl_xor_sync(unsigned, T value, int mask) {
    return (T)exchange(value, mask);
}

int __syncthreads_or(int predicate) {
    static int any;
    __syncthreads();
    any = 0;
    __syncthreads();
    any |= predicate;
    __syncthreads();
    return any;
}

template <class T>
T sinpi(T x) {
    double whole = rint(x);
    return (T)(sin(M_PI * (x - whole)) * (fmod(whole, 2) == 0 ? 1 : -1));
}

#include "../internal/kernel/apply.cu"
#include "../internal/kernel/fill.cu"
#include "../internal/kernel/matrix.cu"
#include "../internal/kernel/smo.cu"
#if BITS == 64
#include "../internal/kernel/gradient.cu"
#endif

template <class... Parameter, size_t... i>
std::function<void()> bind_arguments(void (*kernel)(Parameter...), void** arguments, std::index_sequence<i...>) {
    return std::bind(kernel, *(Parameter*)arguments[i]...);
}

template <class... Parameter>
std::function<void()> bind_arguments(void (*kernel)(Parameter...), void** arguments) {
    return bind_arguments(kernel, arguments, std::index_sequence_for<Parameter...>());
}

#define QUOTE(name) #name
#define ADD(name) entries()[QUOTE(name)] = [](void** arguments) { return bind_arguments(name, arguments); }
#define ENTRY(name) ADD(ENTRY_NAME(name))

__attribute__((constructor)) void add_entries() {
    ENTRY(Pack), ENTRY(Self), ENTRY(Fill), ENTRY(Apply), ENTRY(AddPartials);
    ENTRY(Import), ENTRY(Export), ENTRY(Scale), ENTRY(AddDiagonal), ENTRY(SquaredNorms), ENTRY(Columns);
    ENTRY(Nominate), ENTRY(Select), ENTRY(Solve), ENTRY(Assign), ENTRY(Update), ENTRY(Gather);
#if BITS == 64
    ENTRY(Gradient);
#endif
}

}  // namespace
