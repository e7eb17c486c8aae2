/* The CUDA driver's results as errors. */
#pragma once

#include <cuda.h>

#include "proto/error.h"

/* True on success. Otherwise the text is "cannot <doing>: <the driver's words>". */
bool driver_check(CUresult result, const char *doing, struct error *error);

/* For the failure of a library, which does not say whether it was the device's: makes the error
 * STATUS_DEVICE_LOST if it was. Always false. */
bool driver_check_lost(CUstream stream, struct error *error);

static inline void *driver_pointer(CUdeviceptr address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): the host never follows it */
}
