/* How a failure reaches the caller: as a status, and as this thread's c32_error(). */
#pragma once

#include <c32.h>

#include "proto/error.h"

PRINTF_LIKE(2) void failure_format(c32_status status, const char *format, ...);

/* Sets c32_error() and is the status. A macro, so that the analyser sees the value. */
#define fail(status, ...) (failure_format(status, __VA_ARGS__), (status))
#define fail_no_memory() fail(C32_NO_MEMORY, "out of host memory")

/* Passes the error on, unless it is STATUS_OK. */
c32_status fail_with(const struct error *error);

/* This thread's last failure, to add to it or to keep it across a clean-up. */
struct error *failure_last(void);
