// The driver API, for one device: its properties, context, modules and launches.

#include <cuda.h>

#include <cstdlib>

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

bool initialised;
CUctx_st primary;
thread_local CUcontext current;

}  // namespace

bool has_context() { return current == &primary; }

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
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: *value = 1215000; break;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: *value = 5120; break;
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
    enqueue([=, body = ((Entry)function)(arguments)] { run_grid({x, y, z}, threads, body); });
    return CUDA_SUCCESS;
}
