/* The scan of kernels/routines/scan.cuh. As routine.h, it runs inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/routines/routine.h"

/* Scans the rows of the first operand into the first result. `element` is a device type from
 * kernels/routines/HEADER.cuh, whose Sum has at most `sum_bytes`. */
void scan_write_rows(struct routine_writer *writer, const char *header, const char *element,
                     size_t sum_bytes);
