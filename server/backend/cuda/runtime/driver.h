/* Turns the CUDA driver's result codes into errors. Any thread may call these. */
#pragma once

#include <cuda.h>

#include "proto/error.h"

/* True on success. Otherwise the text is "cannot <doing>: <the driver's message>". */
bool driver_check(CUresult result, const char *doing, struct error *error);

/* After a failure whose cause is unclear, such as a library's: queries the stream, and changes the
 * status to STATUS_DEVICE_LOST if the device is lost. Returns false, so a caller can return it. */
bool driver_check_lost(CUstream stream, struct error *error);

static inline void *driver_pointer(CUdeviceptr address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): never dereferenced */
}
