/* What the generators of matrix kernels share. A product is (m, k) by (k, n). The kernels see both
 * operands as (rows, k), so a has m rows and b has n.
 *
 * A linalg_writer lives on its caller's stack for one step, and allocates in the recipe's arena.
 * All functions run inside arena_guard, on the thread that writes the recipe. */
#pragma once

#include "kernels/linalg/arguments.h"
#include "server/backend/cuda/codegen/launch.h"
#include "server/backend/cuda/codegen/linalg/linalg.h"

/* It bounds the remainder that tensor.cuh carries between runs. */
enum { MAX_K_PER_SPLIT = 1 << 17 };

/* The state of one step of the plan while it is being written. */
struct linalg_writer {
    struct arena *arena;
    struct recipe *recipe;
    const struct target *target;
    size_t workspace_bytes; /* that this step has taken */
};

struct matrix_operand {
    enum dtype dtype;
    struct address address;
    struct linalg_operand layout; /* the stride of an extent of 1 is 0 */
};

/* A batched product, with its batch axes merged as far as possible. The output is dense, and has
 * the shape (splits, batch, m, n). */
struct contraction {
    enum dtype computed, output;
    struct matrix_operand a, b;
    int batch_rank;
    struct linalg_batch batch;
    int64_t k;
    int64_t splits, k_per_split;
    struct address result, report;
    const struct kernel *epilogue; /* as in struct product */
    bool tf32;
    bool symmetric; /* b is a or its conjugate, so the result is symmetric or Hermitian */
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
/* Makes each run fill in the pointer at offset `at` of the launch's argument. */
void linalg_bind_pointer(struct linalg_writer *w, struct launch *launch, size_t at, struct address);
void linalg_call(struct linalg_writer *w, const struct linalg_call *call);
struct address linalg_workspace(struct linalg_writer *w, int64_t count, size_t size);

/* The widest vector load along an operand's rows, or along k, in values: at most four, and 16
 * bytes. It is 1 unless they are contiguous and aligned. */
int operand_row_alignment(const struct contraction *c, const struct matrix_operand *operand);
int operand_k_alignment(const struct contraction *c, const struct matrix_operand *operand);

/* The ways to compute a product. */
void linalg_write_direct(struct linalg_writer *w, const struct contraction *whole);
void linalg_write_tensor(struct linalg_writer *w, const struct contraction *whole);
void linalg_write_doubles(struct linalg_writer *w, const struct contraction *whole);
void linalg_write_library(struct linalg_writer *w, const struct contraction *c);

/* Split-k: cuts k into about this many parts, each a multiple of `unit`. If there are several, the
 * returned product writes partial sums to the workspace, and linalg_launch_product adds them up. */
struct contraction linalg_split_k(struct linalg_writer *w, const struct contraction *whole,
                                  int64_t splits, int64_t unit);
/* Adds up the partial sums of a split product, or only rounds them if there is one split, into the
 * result of `whole`. */
void linalg_write_split_reduction(struct linalg_writer *w, const struct contraction *split_k,
                                  const struct contraction *whole);
void linalg_launch_product(struct linalg_writer *w, struct linalg_kernel kernel,
                           const struct contraction *split_k, const struct contraction *whole);

/* The same matrices as an array of pointers, which a `listed` call takes. */
struct linalg_matrix linalg_listed(struct linalg_writer *w, struct linalg_matrix matrices,
                                   enum dtype dtype, int64_t batch);

/* The greatest power of two that divides `number`, but no more than `most`. */
static inline int linalg_power_dividing(int64_t number, int most)
{
    uint64_t bits = (uint64_t)number | (uint64_t)most;
    return (int)(bits & -bits);
}
