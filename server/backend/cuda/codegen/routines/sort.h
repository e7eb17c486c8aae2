/* The merge sort of kernels/routines/sort.cuh, for routines that sort as one of their steps. As
 * routine.h, it runs inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/routines/routine.h"

struct row_sort {
    const char *order; /* the device type that turns values into keys, such as "Floats" */
    size_t key_bytes;
    int64_t rows, length;
    struct address from, to; /* which may be the same */
};

void sort_write_rows(struct routine_writer *writer, const struct row_sort *sort);
