#include "server/backend/cuda/runtime/driver.h"

static enum status status_of(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return STATUS_NO_MEMORY;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
        return STATUS_LIMIT;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_STUB_LIBRARY:
        return STATUS_UNAVAILABLE;
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_NOT_SUPPORTED:
        return STATUS_UNSUPPORTED;
    /* Sticky errors: after one, every call fails until the process ends. */
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_UNKNOWN:
        return STATUS_DEVICE_LOST;
    default:
        return STATUS_INTERNAL;
    }
}

bool driver_check(CUresult result, const char *doing, struct error *error)
{
    if (result == CUDA_SUCCESS)
        return true;
    const char *message = NULL;
    cuGetErrorString(result, &message);
    return error_set(error, status_of(result), "cannot %s: %s (CUDA error %d)", doing,
                     message ? message : "unknown error", (int)result);
}

bool driver_check_lost(CUstream stream, struct error *error)
{
    if (status_of(cuStreamQuery(stream)) == STATUS_DEVICE_LOST)
        error->status = STATUS_DEVICE_LOST;
    return false;
}
