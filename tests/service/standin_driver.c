/* Stands in for libcuda.so.1 under the real CUDA module, to test what the daemon makes of other
 * drivers and GPUs. Kernels are compiled and loaded, but do not run. These variables describe it:
 *
 *     STANDIN_VERSION  of CUDA, as 12040 for 12.4
 *     STANDIN_GPUS     their architectures, as "90 70". One that is negative is busy.
 *     STANDIN_KIND     "virtual" has no pools, pinning or sharing; "jetson" shares the host's
 *                      memory; "H100" has that name, and so gets the kernels for fast float64
 */
#include <cuda.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

enum { MAX_GPUS = 4, FREE_BYTES = 64 << 20, SHARED_BYTES = 64 << 10 };

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value ? value : otherwise;
}

static bool is(const char *kind)
{
    return strcmp(setting("STANDIN_KIND", ""), kind) == 0;
}

/* 0 after the last. */
static int architecture_of(CUdevice gpu)
{
    char *rest = (char *)setting("STANDIN_GPUS", "90");
    long architecture = 0;
    for (int i = 0; i <= gpu; i++)
        architecture = strtol(rest, &rest, 10);
    return (int)architecture;
}

static void *host(CUdeviceptr address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* ---- The machine ---- */

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = (int)strtol(setting("STANDIN_VERSION", "13000"), NULL, 10);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    for (*count = 0; *count < MAX_GPUS && architecture_of(*count);)
        ++*count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    snprintf(name, len, "Stand-in %d%s", dev, is("H100") ? " for an H100" : "");
    return CUDA_SUCCESS;
}

static int attribute(CUdevice_attribute which, CUdevice gpu)
{
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return abs(architecture_of(gpu)) / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return abs(architecture_of(gpu)) % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return 16;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return SHARED_BYTES;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
        return is("jetson");
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
        return CU_COMPUTEMODE_DEFAULT;
    default: /* a capability */
        return !is("virtual");
    }
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    *pi = attribute(attrib, dev);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    static char contexts[MAX_GPUS];
    if (architecture_of(dev) < 0)
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    *pctx = (CUcontext)&contexts[dev];
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    *pi = attrib == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK           ? 1024
          : attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? SHARED_BYTES
                                                                      : 0;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_DEVICE_UNAVAILABLE ? "it is busy" : "not supported";
    return CUDA_SUCCESS;
}

/* ---- Memory, which is the host's ---- */

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    *free = *total = FREE_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    *dptr = (CUdeviceptr)calloc(bytesize, 1);
    return *dptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    *pp = calloc(bytesize, 1);
    return *pp ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    return is("virtual") ? CUDA_ERROR_NOT_SUPPORTED : cuMemAlloc(dptr, bytesize);
}

CUresult cuMemFreeHost(void *p)
{
    free(p);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    return cuMemFreeHost(host(dptr));
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    return is("virtual") ? CUDA_ERROR_NOT_SUPPORTED : cuMemFree(dptr);
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    return is("virtual") ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

/* ---- The rest. These have other parameters than cuda.h says, so they get their names by asm. ----
 */

#define GIVES(result, name)                                                                        \
    CUresult standin_##name(void) __asm__(#name);                                                  \
    CUresult standin_##name(void)                                                                  \
    {                                                                                              \
        return result;                                                                             \
    }
#define SUCCEEDS(name) GIVES(CUDA_SUCCESS, name)
#define FAILS(name) GIVES(CUDA_ERROR_NOT_SUPPORTED, name)

// clang-format off
SUCCEEDS(cuInit) SUCCEEDS(cuCtxGetCurrent) SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuDeviceGetUuid_v2)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2) SUCCEEDS(cuCtxEnablePeerAccess)
SUCCEEDS(cuStreamCreate) SUCCEEDS(cuStreamDestroy_v2) SUCCEEDS(cuStreamQuery)
SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuEventCreate) SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventQuery) SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuModuleLoadData) SUCCEEDS(cuModuleGetFunction) SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuFuncSetAttribute) FAILS(cuFuncGetParamInfo)
SUCCEEDS(cuLaunchKernel) SUCCEEDS(cuLaunchKernelEx)
SUCCEEDS(cuMemcpyAsync) SUCCEEDS(cuMemcpyDtoHAsync_v2) SUCCEEDS(cuMemcpyHtoDAsync_v2)
SUCCEEDS(cuMemsetD8Async) SUCCEEDS(cuMemHostUnregister)
FAILS(cuGetExportTable) FAILS(cuGetProcAddress_v2) /* NVRTC asks for these */
FAILS(cuGraphCreate) FAILS(cuGraphDestroy) FAILS(cuGraphAddKernelNode_v2) FAILS(cuGraphLaunch)
FAILS(cuGraphInstantiateWithFlags) FAILS(cuGraphExecDestroy) FAILS(cuGraphExecKernelNodeSetParams_v2)
FAILS(cuMemCreate) FAILS(cuMemRelease) FAILS(cuMemMap) FAILS(cuMemUnmap) FAILS(cuMemSetAccess)
FAILS(cuMemAddressReserve) FAILS(cuMemAddressFree) FAILS(cuMemGetAllocationGranularity)
FAILS(cuMemExportToShareableHandle) FAILS(cuMemImportFromShareableHandle)
FAILS(cuIpcOpenMemHandle_v2) FAILS(cuIpcCloseMemHandle) FAILS(cuMemGetAddressRange_v2)
    // clang-format on
    /* NOLINTEND(misc-unused-parameters) */
