// The device's memory, of 40 GiB, and pinned memory on the host.

#include <cuda.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "emulator.h"

namespace {

constexpr size_t CAPACITY = 40ull << 30;
// A larger allocation is not filled with NaNs, and so takes only the pages that are used.
constexpr size_t MOST_FILLED = 1 << 28;
const size_t PAGE = getpagesize();

using Allocations = std::map<CUdeviceptr, size_t>;
Allocations allocations, pinned;
size_t used;

size_t round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

bool within(const Allocations& all, const void* p, size_t bytes) {
    auto after = all.upper_bound((CUdeviceptr)p);
    if (after == all.begin()) return false;
    auto [start, size] = *--after;
    return (CUdeviceptr)p + bytes <= start + size;
}

}  // namespace

bool on_device(const void* p, size_t bytes) { return within(allocations, p, bytes); }

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) {
    *bytes = CAPACITY;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
    IN_CONTEXT;
    *free = CAPACITY - used, *total = CAPACITY;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* p, size_t bytes) {
    IN_CONTEXT;
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    if (bytes > CAPACITY - used) return CUDA_ERROR_OUT_OF_MEMORY;
    size_t open = round_up(bytes, PAGE);
    char* start = (char*)mmap(nullptr, open + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED || mprotect(start + open, PAGE, PROT_NONE)) return CUDA_ERROR_OUT_OF_MEMORY;
    if (bytes <= MOST_FILLED) {
        memset(start, 0xff, open);
    } else {
        madvise(start, open, MADV_NOHUGEPAGE);
    }
    *p = (CUdeviceptr)(start + open - round_up(bytes, 8));
    allocations[*p] = bytes, used += bytes;
    return CUDA_SUCCESS;
}

// It does not wait, so queued work that uses the memory faults.
CUresult cuMemFree(CUdeviceptr p) {
    IN_CONTEXT;
    auto freed = allocations.extract(p);
    if (!freed) return CUDA_ERROR_INVALID_VALUE;
    used -= freed.mapped();
    munmap((void*)(p / PAGE * PAGE), round_up(freed.mapped(), PAGE) + PAGE);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void** p, size_t bytes, unsigned flags) {
    IN_CONTEXT;
    if (bytes == 0 || flags) return CUDA_ERROR_INVALID_VALUE;
    if (!(*p = malloc(bytes))) return CUDA_ERROR_OUT_OF_MEMORY;
    pinned[(CUdeviceptr)*p] = bytes;
    return CUDA_SUCCESS;
}

// A driver would take other memory too, but might wait.
CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void* src, size_t bytes, CUstream stream) {
    IN_CONTEXT;
    if (!on_device((void*)dst, bytes) || !within(pinned, src, bytes)) return CUDA_ERROR_INVALID_VALUE;
    enqueue([=] { memcpy((void*)dst, src, bytes); }, stream);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dst, CUdeviceptr src, size_t bytes, CUstream stream) {
    IN_CONTEXT;
    if (!on_device((void*)dst, bytes) || !on_device((void*)src, bytes)) return CUDA_ERROR_INVALID_VALUE;
    enqueue([=] { memcpy((void*)dst, (void*)src, bytes); }, stream);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void* dst, CUdeviceptr src, size_t bytes) {
    IN_CONTEXT;
    if (!on_device((void*)src, bytes) || on_device(dst, 1)) return CUDA_ERROR_INVALID_VALUE;
    finish_default_stream();
    memcpy(dst, (void*)src, bytes);
    return CUDA_SUCCESS;
}
