/* The interface of fftw.so, the only part of c32 that links FFTW. FFTW is under the GPL, so a build
 * for GPUs alone can leave it out. Any thread may call these, and the caller owns a plan. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Strides are in elements. */
struct fftw_axis {
    int64_t count, from_stride, to_stride;
};

enum { FFTW_MOST_ACROSS = 5 };

/* A transform along one axis, repeated across the others. */
struct fftw_problem {
    bool single, inverse;
    struct fftw_axis along;
    int across_count;
    struct fftw_axis across[FFTW_MOST_ACROSS];
};

/* The module exports one of these as c32_fftw. */
struct fftw_module {
    void *(*plan)(const struct fftw_problem *); /* NULL on failure */
    /* Both tiles are aligned to ARRAY_ALIGNMENT, and `from` is overwritten. */
    void (*run)(void *plan, bool single, void *from, void *to);
    void (*destroy)(void *plan, bool single);
};
