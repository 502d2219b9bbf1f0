// What every kernel shares. Each .cu file is a module, which is compiled once
// for each precision, with BITS defined as 64 or 32.
#pragma once

#if BITS == 64
typedef double real;
#define ENTRY_NAME(name) name##_f64
#define FLUSH_BELOW 0x1p-500  // compute.FlushBelow
#else
typedef float real;
#define ENTRY_NAME(name) name##_f32
#define FLUSH_BELOW 0x1p-60f
#endif

// An entry point's parameters are 8 bytes each, which is all that one of the
// two bindings can pass: pointers, i64 and double.
typedef long long i64;

#define KERNEL(name) extern "C" __global__ void __launch_bounds__(THREADS) ENTRY_NAME(name)
// One that keeps to the registers with which a multiprocessor holds two blocks.
#define LEAN_KERNEL(name) extern "C" __global__ void __launch_bounds__(THREADS, 2) ENTRY_NAME(name)
#define INLINE __device__ __forceinline__
#define OUTLINE __device__ __noinline__

constexpr int THREADS = 256;  // the most in a block
constexpr int WARP = 32;

// The index of this thread in a one-dimensional grid.
INLINE i64 thread_index() { return (i64)blockIdx.x * blockDim.x + threadIdx.x; }

// The value that v has in the lane whose number differs from ours by mask.
template <class T>
INLINE T across(T v, int mask) {
    return __shfl_xor_sync(0xffffffffu, v, mask);
}

// Sums in a fixed order, as does everything here: there are no atomics, so a
// result does not depend on timing.
INLINE double warp_sum(double v) {
    for (int mask = WARP / 2; mask > 0; mask /= 2) v += across(v, mask);
    return v;
}
