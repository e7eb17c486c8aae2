/* Products that are left to cuBLAS, and the copies of matrices that cuBLAS and cuSOLVER need. */
#include <inttypes.h>

#include "server/backend/cuda/codegen/linalg/writer.h"

/* The batch of one factor. */
struct stack {
    struct factor factor;
    int rank;
    struct linalg_batch batch;
    int64_t depth;
};

static void write_arrange(struct linalg_writer *w, const char *name, const char *function,
                          const struct stack *stack, struct address output, int64_t threads)
{
    struct arrange_arguments arguments = {stack->factor.layout, stack->batch, stack->depth, NULL};
    struct launch *launch = linalg_launch(w, &(struct linalg_kernel){
                                                 .name = name,
                                                 .header = "arrange",
                                                 .function = function,
                                                 LINALG_ARGUMENT(arrange_arguments, arguments),
                                                 .blocks = divide_up(threads, LINALG_THREADS),
                                             });
    linalg_point(w, launch, offsetof(struct arrange_arguments, factor.data), stack->factor.address);
    linalg_point(w, launch, offsetof(struct arrange_arguments, output), output);
}

static void transpose(struct stack *stack)
{
    struct linalg_factor *layout = &stack->factor.layout, old = *layout;
    layout->rows = stack->depth;
    layout->row_stride = old.depth_stride;
    layout->depth_stride = old.row_stride;
    stack->depth = old.rows;
}

/* Replaces the stack by a dense copy along its depth, widened and conjugated. What is broadcast is
 * copied once. */
static void pack(struct linalg_writer *w, struct stack *stack)
{
    struct linalg_factor *layout = &stack->factor.layout;
    struct stack source = *stack;
    int64_t count = layout->rows * stack->depth;
    for (int axis = stack->rank - 1; axis >= 0; axis--) {
        if (layout->batch_stride[axis] == 0) {
            source.batch.count /= source.batch.extent[axis];
            source.batch.extent[axis] = 1;
        } else {
            layout->batch_stride[axis] = count;
            count *= stack->batch.extent[axis];
        }
    }
    layout->row_stride = stack->depth;
    layout->depth_stride = 1;
    stack->factor.layout.conjugate = false;
    stack->factor.dtype = dtypes[stack->factor.dtype].computed;
    stack->factor.address = linalg_workspace(w, count, dtypes[stack->factor.dtype].size);
    write_arrange(w, "matrix_pack",
                  arena_format(w->arena, "pack<%s, %d, %s>", dtypes[source.factor.dtype].name,
                               stack->rank, source.factor.layout.conjugate ? "true" : "false"),
                  &source, stack->factor.address, count);
}

static struct address list_matrices(struct linalg_writer *w, const struct stack *stack)
{
    struct address list = linalg_workspace(w, stack->batch.count, sizeof(void *));
    write_arrange(w, "matrix_list",
                  arena_format(w->arena, "list_matrices<%s::Value, %d>",
                               dtypes[stack->factor.dtype].name, stack->rank),
                  stack, list, stack->batch.count);
    return list;
}

/* The matrix (rows, depth) of a stack, as a library takes it. */
static struct linalg_matrix library_matrix(struct linalg_writer *w, struct stack stack, bool listed)
{
    const struct linalg_factor *layout = &stack.factor.layout;
    bool by_columns = layout->row_stride == 1 && layout->depth_stride >= layout->rows;
    bool by_rows = layout->depth_stride == 1 && layout->row_stride >= stack.depth;
    bool wide = dtypes[stack.factor.dtype].computed == stack.factor.dtype;
    if (!wide || (!by_rows && (!by_columns || stack.factor.layout.conjugate))) {
        by_rows = layout->row_stride != 1; /* so that the copy reads neighbours */
        if (!by_rows)
            transpose(&stack);
        pack(w, &stack);
        if (!by_rows)
            transpose(&stack);
    }
    return (struct linalg_matrix){
        .address = listed ? list_matrices(w, &stack) : stack.factor.address,
        .leading = by_rows ? layout->row_stride : layout->depth_stride,
        .batch_stride = stack.rank ? layout->batch_stride[0] : 0,
        .form = !by_rows                        ? LINALG_PLAIN
                : stack.factor.layout.conjugate ? LINALG_ADJOINT
                                                : LINALG_TRANSPOSED,
    };
}

/* A dense (batch, depth, rows) array, which to a library is (rows, depth) matrices. */
static struct stack dense_stack(enum dtype dtype, struct address address, int64_t batch,
                                int64_t rows, int64_t depth)
{
    return (struct stack){
        .factor = {.dtype = dtype,
                   .address = address,
                   .layout = {.rows = rows,
                              .row_stride = 1,
                              .depth_stride = rows,
                              .batch_stride = {rows * depth}}},
        .rank = 1,
        .batch = {batch, {batch}},
        .depth = depth,
    };
}

/* By columns the output is the transpose, so the factors change places. */
void linalg_write_library(struct linalg_writer *w, const struct contraction *c)
{
    struct stack first = {c->b, c->batch_rank, c->batch, c->depth}, second = first;
    second.factor = c->a;
    transpose(&second);
    bool backwards = c->a.layout.batch_stride[0] < 0 || c->b.layout.batch_stride[0] < 0;
    struct linalg_call call = {
        .routine = LINALG_MULTIPLY,
        .dtype = c->computed,
        .batch = c->batch.count,
        .m = c->b.layout.rows,
        .n = c->a.layout.rows,
        .k = c->depth,
        .listed = c->batch_rank > 1 || (c->batch_rank == 1 && backwards),
        .workspace = linalg_workspace(w, BLAS_WORKSPACE, 1),
        .workspace_bytes = BLAS_WORKSPACE,
    };
    /* With tf32, cuBLAS takes for granted that listed matrices are aligned to 16 bytes. */
    call.tf32 = c->tf32 && !call.listed;
    call.a = library_matrix(w, first, call.listed);
    call.b = library_matrix(w, second, call.listed);
    struct contraction sums = *c;
    if (c->output != c->computed)
        sums.result = linalg_workspace(w, call.batch * call.m * call.n, dtypes[c->computed].size);
    call.c = library_matrix(w, dense_stack(c->computed, sums.result, call.batch, call.m, call.n),
                            call.listed);
    linalg_call(w, &call);
    if (c->output != c->computed)
        linalg_write_total(w, &sums, c);
}

struct linalg_matrix linalg_column_major_copy(struct linalg_writer *w,
                                              const struct dense_matrices *source, bool listed,
                                              struct address *copy)
{
    struct stack stack =
        dense_stack(source->dtype, source->address, source->batch, source->columns, source->rows);
    pack(w, &stack);
    *copy = stack.factor.address;
    stack = dense_stack(source->dtype, *copy, source->batch, source->rows, source->columns);
    return (struct linalg_matrix){
        .address = listed ? list_matrices(w, &stack) : *copy,
        .leading = source->rows,
        .batch_stride = source->rows * source->columns,
    };
}

const char *linalg_describe(struct arena *arena, const struct linalg_call *call)
{
    const char *work;
    if (call->routine == LINALG_MULTIPLY)
        work = arena_format(
            arena, "cuBLAS product (%" PRId64 ", %" PRId64 ") @ (%" PRId64 ", %" PRId64 ")%s",
            call->n, call->k, call->k, call->m, call->tf32 ? " in tf32" : "");
    else if (call->routine == LINALG_SOLVE)
        work = arena_format(arena, "%s solve of order %" PRId64 " for %" PRId64 " columns",
                            call->listed ? "cuBLAS" : "cuSOLVER", call->m, call->n);
    else
        work = arena_format(arena, "cuSOLVER Cholesky factor of order %" PRId64, call->m);
    return arena_format(arena, "%s, %s, batch of %" PRId64, work, dtypes[call->dtype].name,
                        call->batch);
}
