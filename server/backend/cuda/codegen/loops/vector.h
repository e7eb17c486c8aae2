/* Vectorizes the last loop of a kernel without transforms, and writes the members of K that
 * kernels/loops/vector.cuh calls. Ownership and thread are as in writer/writer.h. */
#pragma once

#include "server/backend/cuda/codegen/writer/source.h"

enum { MAX_VECTOR_WIDTH = 8 };

struct vectorization {
    int width;            /* points in a vector */
    bool *packed;         /* by instruction: a load that is done ahead, as one vector access */
    bool *transposed;     /* by instruction: packed, but read from a tile in shared memory */
    int bytes;            /* loaded for one vector */
    int cost;             /* instructions for one point */
    struct shape extents; /* the loops, with the last one counted in vectors */
};

/* Chooses the widest vector that keeps stores aligned, and every access within 16 bytes. */
struct vectorization vectorization_choose(struct arena *arena, const struct plan *plan,
                                          const struct kernel *kernel);
/* The same, with vectors no wider than that. */
struct vectorization vectorization_within(struct arena *arena, const struct plan *plan,
                                          const struct kernel *kernel, int max_width);

/* Whether every run of `width` elements along the loop starts at a multiple of `width`. */
bool index_is_packed(const struct index *index, int loop, int width);

/* A load is transposed if it is strided along the last loop and contiguous along another. Returns
 * that other loop, or NONE. */
int transposed_load_loop(const struct instruction *load, const struct shape *loops);
/* The kernel's first transposed load, or NULL. */
const struct instruction *first_transposed_load(const struct kernel *kernel);

/* How many elements of a stencil's tile one access takes, and the least of that for its tiles. */
int tile_pack_width(const struct kernel *tile);
int tile_read_width(const struct kernel *kernel);

void write_vectors(struct writer *writer, const struct vectorization *vec);

/* Parts of write_vectors. The first declares Loads and `fetch`. The second declares Values, the
 * instructions that stores and reductions take, and returns their names. */
void write_fetch(struct writer *writer, const struct vectorization *vec);
const char *write_values(struct writer *writer);
void write_put(struct writer *writer);
