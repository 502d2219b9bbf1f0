// A stand-in for a GPU, for tests: one shared library that answers to the names
// of the driver, cuBLAS and cuSOLVER, and runs the kernels' own sources on the CPU.
//
// It is compiled against NVIDIA's headers, so its signatures are theirs. It is
// stricter than a GPU where it can be: new memory holds NaNs and ends at an
// unreadable page, and threads run in orders that expose a missing barrier.
// It says nothing of speed, and does not execute the PTX.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <string>

// Held by every call that touches the device.
extern std::mutex device_lock;

bool has_context();
// Reports whether the bytes lie within one live allocation.
bool on_device(const void* p, size_t bytes);

struct Index {
    unsigned x, y, z;
};
extern Index threadIdx, blockIdx, blockDim, gridDim;

// Runs body as each thread of each block.
void run_grid(Index grid, unsigned threads, const std::function<void()>& body);
void __syncthreads();
// Returns the value given by the lane whose number differs from ours by mask.
double exchange(double value, int mask);

// An entry point takes the address of each argument.
using Entry = void (*)(void** arguments);
std::map<std::string, Entry>& entries();
