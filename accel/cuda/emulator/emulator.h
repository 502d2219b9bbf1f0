// A stand-in for a GPU, for tests: one shared library that answers to the names
// of the driver, cuBLAS and cuSOLVER, and runs the kernels' own sources on the CPU.
//
// It is compiled against NVIDIA's headers, so its signatures are theirs. It is
// stricter than a GPU where it can be: new memory holds NaNs and ends at an
// unreadable page, threads run in orders that expose a missing barrier, and queued
// work is not done until something waits for it.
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
// Opens a call of the driver.
#define IN_CONTEXT                                         \
    if (!has_context()) return CUDA_ERROR_INVALID_CONTEXT; \
    std::lock_guard held(device_lock)

// Queues work in a stream, or in the default one.
void enqueue(std::function<void()> work, struct CUstream_st* stream = nullptr);
// Does all that the default stream has queued.
void finish_default_stream();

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

// An entry point takes the address of each argument, and returns the body of a thread with copies of them.
using Entry = std::function<void()> (*)(void** arguments);
std::map<std::string, Entry>& entries();
