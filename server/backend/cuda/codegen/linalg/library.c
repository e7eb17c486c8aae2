/* Products that are left to cuBLAS, and the copies of matrices that cuBLAS and cuSOLVER need. */
#include <inttypes.h>

#include "server/backend/cuda/codegen/linalg/writer.h"

/* One operand, with its batch axes. */
struct matrix_stack {
    struct matrix_operand operand;
    int rank;
    struct linalg_batch batch;
    int64_t k;
};

static void write_arrange(struct linalg_writer *w, const char *name, const char *function,
                          const struct matrix_stack *stack, struct address output, int64_t threads)
{
    struct arrange_arguments arguments = {stack->operand.layout, stack->batch, stack->k, NULL};
    struct launch *launch = linalg_launch(w, &(struct linalg_kernel){
                                                 .name = name,
                                                 .header = "arrange",
                                                 .function = function,
                                                 LINALG_ARGUMENT(arrange_arguments, arguments),
                                                 .blocks = divide_up(threads, LINALG_THREADS),
                                             });
    linalg_bind_pointer(w, launch, offsetof(struct arrange_arguments, operand.data),
                        stack->operand.address);
    linalg_bind_pointer(w, launch, offsetof(struct arrange_arguments, output), output);
}

static void transpose(struct matrix_stack *stack)
{
    struct linalg_operand *layout = &stack->operand.layout, old = *layout;
    layout->rows = stack->k;
    layout->row_stride = old.k_stride;
    layout->k_stride = old.row_stride;
    stack->k = old.rows;
}

/* Replaces the stack by a dense copy that is contiguous along k, widened and conjugated. A
 * broadcast matrix is copied only once. */
static void pack(struct linalg_writer *w, struct matrix_stack *stack)
{
    struct linalg_operand *layout = &stack->operand.layout;
    struct matrix_stack source = *stack;
    int64_t count = layout->rows * stack->k;
    for (int axis = stack->rank - 1; axis >= 0; axis--) {
        if (layout->batch_stride[axis] == 0) {
            source.batch.count /= source.batch.extent[axis];
            source.batch.extent[axis] = 1;
        } else {
            layout->batch_stride[axis] = count;
            count *= stack->batch.extent[axis];
        }
    }
    layout->row_stride = stack->k;
    layout->k_stride = 1;
    stack->operand.layout.conjugate = false;
    stack->operand.dtype = dtypes[stack->operand.dtype].computed;
    stack->operand.address = linalg_workspace(w, count, dtypes[stack->operand.dtype].size);
    write_arrange(w, "matrix_pack",
                  arena_format(w->arena, "pack<%s, %d, %s>", dtypes[source.operand.dtype].name,
                               stack->rank, source.operand.layout.conjugate ? "true" : "false"),
                  &source, stack->operand.address, count);
}

static struct address list_matrices(struct linalg_writer *w, const struct matrix_stack *stack)
{
    struct address list = linalg_workspace(w, stack->batch.count, sizeof(void *));
    write_arrange(w, "matrix_list",
                  arena_format(w->arena, "list_matrices<%s::Value, %d>",
                               dtypes[stack->operand.dtype].name, stack->rank),
                  stack, list, stack->batch.count);
    return list;
}

/* The (rows, k) matrices of a stack, in a form that a library accepts. They are copied if need
 * be. */
static struct linalg_matrix library_matrix(struct linalg_writer *w, struct matrix_stack stack,
                                           bool listed)
{
    const struct linalg_operand *layout = &stack.operand.layout;
    bool by_columns = layout->row_stride == 1 && layout->k_stride >= layout->rows;
    bool by_rows = layout->k_stride == 1 && layout->row_stride >= stack.k;
    bool wide = dtypes[stack.operand.dtype].computed == stack.operand.dtype;
    if (!wide || (!by_rows && (!by_columns || stack.operand.layout.conjugate))) {
        by_rows = layout->row_stride != 1; /* so that the copy reads neighbours */
        if (!by_rows)
            transpose(&stack);
        pack(w, &stack);
        if (!by_rows)
            transpose(&stack);
    }
    return (struct linalg_matrix){
        .address = listed ? list_matrices(w, &stack) : stack.operand.address,
        .leading = by_rows ? layout->row_stride : layout->k_stride,
        .batch_stride = stack.rank ? layout->batch_stride[0] : 0,
        .form = !by_rows                         ? LINALG_PLAIN
                : stack.operand.layout.conjugate ? LINALG_ADJOINT
                                                 : LINALG_TRANSPOSED,
    };
}

/* A dense (batch, k, rows) array, which a column-major library sees as (rows, k) matrices. */
static struct matrix_stack dense_stack(enum dtype dtype, struct address address, int64_t batch,
                                       int64_t rows, int64_t k)
{
    return (struct matrix_stack){
        .operand = {.dtype = dtype,
                    .address = address,
                    .layout = {.rows = rows,
                               .row_stride = 1,
                               .k_stride = rows,
                               .batch_stride = {rows * k}}},
        .rank = 1,
        .batch = {batch, {batch}},
        .k = k,
    };
}

/* cuBLAS is column-major and so computes the transpose, for which the operands are swapped. */
void linalg_write_library(struct linalg_writer *w, const struct contraction *c)
{
    struct matrix_stack first = {c->b, c->batch_rank, c->batch, c->k}, second = first;
    second.operand = c->a;
    transpose(&second);
    bool backwards = c->a.layout.batch_stride[0] < 0 || c->b.layout.batch_stride[0] < 0;
    struct linalg_call call = {
        .routine = LINALG_MULTIPLY,
        .dtype = c->computed,
        .batch = c->batch.count,
        .m = c->b.layout.rows,
        .n = c->a.layout.rows,
        .k = c->k,
        .listed = c->batch_rank > 1 || (c->batch_rank == 1 && backwards),
    };
    /* With tf32, cuBLAS takes for granted that listed matrices are aligned to 16 bytes. */
    call.tf32 = c->tf32 && !call.listed;
    call.description = arena_format(
        w->arena, "cuBLAS product (%" PRId64 ", %" PRId64 ") @ (%" PRId64 ", %" PRId64 ")%s",
        call.n, call.k, call.k, call.m, call.tf32 ? " in tf32" : "");
    call.a = library_matrix(w, first, call.listed);
    call.b = library_matrix(w, second, call.listed);
    struct contraction sums = *c;
    if (c->output != c->computed)
        sums.result = linalg_workspace(w, call.batch * call.m * call.n, dtypes[c->computed].size);
    call.c = library_matrix(w, dense_stack(c->computed, sums.result, call.batch, call.m, call.n),
                            call.listed);
    linalg_call(w, &call);
    if (c->output != c->computed)
        linalg_write_split_reduction(w, &sums, c);
}

struct linalg_matrix linalg_listed(struct linalg_writer *w, struct linalg_matrix matrices,
                                   enum dtype dtype, int64_t batch)
{
    struct matrix_stack stack =
        dense_stack(dtype, matrices.address, batch, matrices.batch_stride, 1);
    matrices.address = list_matrices(w, &stack);
    return matrices;
}
