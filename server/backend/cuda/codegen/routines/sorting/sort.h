/* The sorts of kernels/routines/, for routines that sort as one of their steps. As
 * routine.h, it runs inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/routines/routine.h"

struct row_sort {
    const char *order; /* the device type that turns values into keys, such as "Floats" */
    size_t key_bytes;
    int64_t rows, length;
    struct address from, to; /* different, if a radix sort would make an odd number of passes */
    /* If end_byte is not 0, a stable sort by these bytes of the keys is enough. */
    int first_byte, end_byte;
};

/* The device type that turns the first operand's values into keys. */
const char *sort_order(const struct routine_writer *writer);

/* Sorts each run of up to max_keys * ROUTINE_THREADS keys, into an array of `result_type`. */
void sort_write_runs(struct routine_writer *writer, const struct row_sort *sort, int max_keys,
                     const char *result_type);

/* How the passes of kernels/routines/radix_sort.cuh divide the rows. */
struct radix_layout {
    int keys;              /* for each thread of a pass */
    int64_t tiles, pieces; /* a row's blocks: in a pass, and for its histograms */
    size_t index_bytes;
    struct pointer_argument state;
};

/* Takes room for their state, and clears it. */
struct radix_layout sort_start_radix(struct routine_writer *writer, int64_t rows, int64_t length,
                                     size_t key_bytes, bool indices);
/* With `indices`, `to` gets the int64 indices that sort each row, in place of its values. */
void sort_write_radix(struct routine_writer *writer, const struct row_sort *sort, bool indices);
/* Chooses the faster of the merge sort and the radix sort. */
void sort_write_rows(struct routine_writer *writer, const struct row_sort *sort);
