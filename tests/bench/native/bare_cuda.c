#include <cuda.h>
#include <nvrtc.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/native/bare_device.h"
#include "tests/bench/native/measure.h"

enum { SMALL_BYTES = SMALL_COUNT * 8, COPY_BYTES = 1 << 30, COPIES = 10 };

static const char source[] =
    "extern \"C\" __global__ void run(const float2 *in, float2 *out) {"
    "    float2 a = in[threadIdx.x];"
    "    out[threadIdx.x] = make_float2(a.x * a.x - a.y * a.y + a.x, 2 * a.x * a.y + a.y);"
    "}";

static CUfunction kernel;
static CUdeviceptr from, to;
static void *pinned;

static void must(CUresult result)
{
    const char *text = "unknown error";
    if (result == CUDA_SUCCESS)
        return;
    cuGetErrorString(result, &text);
    measure_fail("CUDA", text);
}

static void load_kernel(void)
{
    nvrtcProgram program;
    size_t size;
    if (nvrtcCreateProgram(&program, source, "bare.cu", 0, NULL, NULL) ||
        nvrtcCompileProgram(program, 0, NULL) || nvrtcGetPTXSize(program, &size))
        measure_fail("NVRTC", "cannot compile the kernel");
    char *ptx = measure_buffer(size);
    nvrtcGetPTX(program, ptx);
    CUmodule module;
    must(cuModuleLoadData(&module, ptx));
    must(cuModuleGetFunction(&kernel, module, "run"));
    free(ptx);
    nvrtcDestroyProgram(&program);
}

void bare_device_open(void)
{
    CUdevice device;
    CUcontext context;
    must(cuInit(0));
    must(cuDeviceGet(&device, 0));
    must(cuDevicePrimaryCtxRetain(&context, device));
    must(cuCtxSetCurrent(context));
    must(cuMemAlloc(&from, COPY_BYTES));
    must(cuMemAlloc(&to, COPY_BYTES));
    must(cuMemsetD8(from, 1, COPY_BYTES));
}

void bare_device_run(void *result)
{
    if (!kernel) {
        load_kernel();
        must(cuMemAllocHost(&pinned, SMALL_BYTES));
    }
    must(cuLaunchKernel(kernel, 1, 1, 1, SMALL_COUNT, 1, 1, 0, NULL, (void *[]){&from, &to}, NULL));
    must(cuMemcpyDtoH(pinned, to, SMALL_BYTES));
    memcpy(result, pinned, SMALL_BYTES);
}

static void copy(void *unused)
{
    (void)unused;
    for (int i = 0; i < COPIES; i++)
        must(cuMemcpyDtoDAsync(to, from, COPY_BYTES, NULL));
    must(cuCtxSynchronize());
}

void bare_device_measure_copy(void)
{
    measure_rate("copy_gbps", (size_t)2 * COPIES * COPY_BYTES, copy, NULL);
}

static void upload(void *host)
{
    must(cuMemcpyHtoD(to, host, TRANSFER_BYTES));
}

static void download(void *host)
{
    must(cuMemcpyDtoH(host, from, TRANSFER_BYTES));
}

void bare_device_measure_transfers(void)
{
    void *host;
    must(cuMemAllocHost(&host, TRANSFER_BYTES));
    measure_rate("upload_shared_gbps", TRANSFER_BYTES, upload, host);
    measure_rate("download_shared_gbps", TRANSFER_BYTES, download, host);
    must(cuMemFreeHost(host));
}
