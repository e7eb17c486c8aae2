/* What the files that write matrix steps share. All of it runs inside arena_guard. */
#pragma once

#include "kernels/linalg/arguments.h"
#include "server/backend/cuda/codegen/launch.h"
#include "server/backend/cuda/codegen/linalg/linalg.h"

/* One step on its way into a recipe. */
struct linalg_writer {
    struct arena *arena;
    struct recipe *recipe;
    const struct target *target;
    size_t workspace_bytes; /* that this step has taken */
};

struct factor {
    enum dtype dtype;
    struct address address;
    struct linalg_factor layout; /* the stride of an extent of 1 is 0 */
};

/* A product in the kernels' terms, with the fewest batch axes. The output is dense, and in the
 * order (slices, batch, a's rows, b's rows). */
struct contraction {
    enum dtype computed, output;
    struct factor a, b;
    int batch_rank;
    struct linalg_batch batch;
    int64_t depth;
    int64_t slices, slice_depth;
    struct address result, report;
    bool tf32;
    bool mirrored; /* b is a or its conjugate, so that the result is symmetric or Hermitian */
};

/* A launch of one of the templates in kernels/linalg/. */
struct linalg_kernel {
    const char *name, *header;
    const char *config; /* the members of `struct Config`, or NULL */
    const char *function;
    const char *argument_type;
    const void *argument;
    size_t argument_bytes;
    int64_t blocks;
    int threads;         /* 0 for LINALG_THREADS */
    int resident_blocks; /* for a multiprocessor to hold at once; 0 leaves that to the compiler */
    size_t shared_bytes;
    bool dependent_launch; /* as in a launch */
};

/* Sets the three fields for a variable of one of the structs in kernels/linalg/arguments.h. */
#define LINALG_ARGUMENT(type, variable)                                                            \
    .argument_type = #type, .argument = &(variable), .argument_bytes = sizeof(struct type)

struct launch *linalg_launch(struct linalg_writer *w, const struct linalg_kernel *kernel);
/* Has the pointer at this offset of the launch's argument filled in. */
void linalg_point(struct linalg_writer *w, struct launch *launch, size_t at, struct address);
void linalg_call(struct linalg_writer *w, const struct linalg_call *call);
struct address linalg_workspace(struct linalg_writer *w, int64_t count, size_t size);

/* The most values, up to four or 16 bytes of them, that every load along a factor's rows or along
 * its depth can take at once: 1 unless they are neighbours and aligned. */
int factor_row_alignment(const struct contraction *c, const struct factor *factor);
int factor_depth_alignment(const struct contraction *c, const struct factor *factor);

/* The ways to compute a product. */
void linalg_write_direct(struct linalg_writer *w, const struct contraction *whole);
void linalg_write_tensor(struct linalg_writer *w, const struct contraction *whole);
void linalg_write_doubles(struct linalg_writer *w, const struct contraction *c);
void linalg_write_library(struct linalg_writer *w, const struct contraction *c);

/* Cuts the depth into about this many slices, each a multiple of `unit`. If there are several, the
 * result is their partial sums in the workspace, which linalg_launch_product then adds up. */
struct contraction linalg_slice(struct linalg_writer *w, const struct contraction *whole,
                                int64_t slices, int64_t unit);
/* Adds up the slices, or just rounds the only one, into the whole product's result. */
void linalg_write_total(struct linalg_writer *w, const struct contraction *sliced,
                        const struct contraction *whole);
void linalg_launch_product(struct linalg_writer *w, struct linalg_kernel kernel,
                           const struct contraction *sliced, const struct contraction *whole);

enum { BLAS_WORKSPACE = 32 << 20 }; /* what NVIDIA recommends for its largest GPUs */

/* A dense (batch, rows, columns) array in C order. */
struct dense_matrices {
    enum dtype dtype;
    struct address address;
    int64_t batch, rows, columns;
};

/* Copies the matrices to the workspace in column-major order, for a library to overwrite. Sets
 * `copy` to where they are, and returns them as an argument of a linalg_call. */
struct linalg_matrix linalg_column_major_copy(struct linalg_writer *w,
                                              const struct dense_matrices *source, bool listed,
                                              struct address *copy);

/* The greatest power of two that divides `number`, but no more than `most`. */
static inline int linalg_power_dividing(int64_t number, int most)
{
    uint64_t bits = (uint64_t)number | (uint64_t)most;
    return (int)(bits & -bits);
}
