/* How libc32 reports a failure: as a returned status, and as the text of c32_error(). Each
 * thread has its own last error. */
#pragma once

#include <c32.h>

#include "proto/error.h"

PRINTF_LIKE(2) void failure_format(c32_status status, const char *format, ...);

/* Sets c32_error() and evaluates to the status. A macro, so that the analyser sees the value. */
#define fail(status, ...) (failure_format(status, __VA_ARGS__), (status))
#define fail_no_memory() fail(C32_NO_MEMORY, "out of host memory")

/* Returns the error's status. Unless that is STATUS_OK, it also sets c32_error(). */
c32_status fail_with(const struct error *error);

/* This thread's last error, for adding context to it or saving it across a clean-up. */
struct error *failure_last(void);
