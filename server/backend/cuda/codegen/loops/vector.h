/* The members of K for a kernel without transforms: see kernels/loops/vector.cuh. */
#pragma once

#include "server/backend/cuda/codegen/writer/source.h"

struct vectorization {
    int width;            /* points in a bundle */
    bool *packed;         /* by instruction: a load that is fetched ahead, a bundle at a time */
    bool *transposed;     /* by instruction: packed, but from a tile */
    int bytes;            /* that one bundle loads */
    int cost;             /* instructions for one point */
    struct shape extents; /* the loops, with the last one counted in bundles */
};

/* The widest bundle that keeps stores aligned, and every access within 16 bytes. */
struct vectorization vectorization_choose(struct arena *arena, const struct plan *plan,
                                          const struct kernel *kernel);

/* Whether every run of `width` elements along the loop starts at a multiple of `width`. */
bool index_is_packed(const struct index *index, int loop, int width);

/* The loop along which a load is contiguous, if that is not the last and it moves along both.
 * Otherwise NONE. */
int transposed_load_loop(const struct instruction *load, const struct shape *loops);
/* The first load that has one, or NULL. */
const struct instruction *first_transposed_load(const struct kernel *kernel);

void write_vectors(struct writer *writer, const struct vectorization *vec);
