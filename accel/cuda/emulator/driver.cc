// The driver API, for one device of 1 GiB.

#include <cuda.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "emulator.h"

std::mutex device_lock;

std::map<std::string, Entry>& entries() {
    static std::map<std::string, Entry> all;
    return all;
}

struct CUctx_st {};
struct CUmod_st {
    std::string ptx;
};

namespace {

constexpr size_t CAPACITY = 1 << 30;
const size_t PAGE = getpagesize();

bool initialised;
CUctx_st primary;
thread_local CUcontext current;
std::map<CUdeviceptr, size_t> allocations;
size_t used;

size_t round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

}  // namespace

bool has_context() { return current == &primary; }

bool on_device(const void* p, size_t bytes) {
    auto after = allocations.upper_bound((CUdeviceptr)p);
    if (after == allocations.begin()) return false;
    auto [start, size] = *--after;
    return (CUdeviceptr)p + bytes <= start + size;
}

#define IN_CONTEXT                                         \
    if (!has_context()) return CUDA_ERROR_INVALID_CONTEXT; \
    std::lock_guard held(device_lock)

CUresult cuInit(unsigned flags) {
    const char* visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && *visible != '0') return CUDA_ERROR_NO_DEVICE;
    initialised = flags == 0;
    return initialised ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult status, const char** text) {
    *text = status == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : status == CUDA_ERROR_NO_DEVICE ? "no device" : "the emulator refused";
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
    *count = 1;
    return initialised ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    *device = ordinal;
    return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

// An A100's figures.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: *value = 1410000; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 108; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 8; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; break;
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: *value = 2; break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
    *context = &primary;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
    IN_CONTEXT;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    IN_CONTEXT;
    *module = new CUmod_st{(const char*)image};
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    IN_CONTEXT;
    auto entry = entries().find(name);
    if (entry == entries().end() || module->ptx.find(".entry " + entry->first + "(") == std::string::npos) return CUDA_ERROR_NOT_FOUND;
    *function = (CUfunction)entry->second;
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned block_y,
                        unsigned block_z, unsigned shared, CUstream stream, void** arguments, void** extra) {
    IN_CONTEXT;
    bool in_range = x - 1 < 0x7fffffff && y - 1 < 65535 && z - 1 < 65535 && threads > 0;
    if (!function || !in_range || block_y != 1 || block_z != 1 || shared || stream || extra) return CUDA_ERROR_INVALID_VALUE;
    run_grid({x, y, z}, threads, [=] { ((Entry)function)(arguments); });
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
    char* start = (char*)mmap(nullptr, open + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + open, PAGE, PROT_NONE)) return CUDA_ERROR_OUT_OF_MEMORY;
    memset(start, 0xff, open);
    *p = (CUdeviceptr)(start + open - round_up(bytes, 8));
    allocations[*p] = bytes, used += bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr p) {
    IN_CONTEXT;
    auto freed = allocations.extract(p);
    if (!freed) return CUDA_ERROR_INVALID_VALUE;
    used -= freed.mapped();
    munmap((void*)(p / PAGE * PAGE), round_up(freed.mapped(), PAGE) + PAGE);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr dst, const void* src, size_t bytes) {
    IN_CONTEXT;
    if (!on_device((void*)dst, bytes) || on_device(src, 1)) return CUDA_ERROR_INVALID_VALUE;
    memcpy((void*)dst, src, bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void* dst, CUdeviceptr src, size_t bytes) {
    IN_CONTEXT;
    if (!on_device((void*)src, bytes) || on_device(dst, 1)) return CUDA_ERROR_INVALID_VALUE;
    memcpy(dst, (void*)src, bytes);
    return CUDA_SUCCESS;
}
