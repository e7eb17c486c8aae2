/* Products and factorisations that are left to cuBLAS and cuSOLVER, and tiny ones that are not. */
#include <inttypes.h>

#include "server/backend/cuda/codegen/linalg/writer.h"

enum {
    BLAS_WORKSPACE = 32 << 20, /* what NVIDIA recommends for its largest GPUs */
    TINY_ORDER = 16,           /* our own factorisations keep a row of this many in registers */
};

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

/* A solve or a Cholesky factor. The latter has no b. */
struct factorisation {
    bool solves;
    enum dtype dtype;
    struct factor_arguments sizes;
    struct address a, b, output, failures;
};

static void write_factor_kernel(struct linalg_writer *w, const struct factorisation *f,
                                const char *header, const char *name, const char *parameters,
                                int64_t threads)
{
    struct launch *launch =
        linalg_launch(w, &(struct linalg_kernel){
                             .name = arena_format(w->arena, "matrix_%s", name),
                             .header = header,
                             .function = arena_format(w->arena, "%s<%s::Value, %s>", name,
                                                      dtypes[f->dtype].name, parameters),
                             LINALG_ARGUMENT(factor_arguments, f->sizes),
                             .blocks = divide_up(threads, LINALG_THREADS),
                         });
    linalg_point(w, launch, offsetof(struct factor_arguments, a), f->a);
    linalg_point(w, launch, offsetof(struct factor_arguments, b), f->b);
    linalg_point(w, launch, offsetof(struct factor_arguments, output), f->output);
    linalg_point(w, launch, offsetof(struct factor_arguments, failures), f->failures);
}

/* With many right-hand sides, several groups of lanes factor the same matrix and share them. */
static void write_tiny(struct linalg_writer *w, struct factorisation f)
{
    int order = (int)f.sizes.order, lanes = least(power_of_two(order), TINY_ORDER);
    int64_t groups = divide_up(f.sizes.columns, TINY_ORDER);
    f.sizes.columns_at_once = divide_up(f.sizes.columns, groups);
    write_factor_kernel(w, &f, "factor", f.solves ? "solve" : "cholesky",
                        arena_format(w->arena, "%d, %d", order, lanes),
                        f.sizes.batch * groups * lanes);
}

/* Copies dense (batch, rows, columns) matrices for a library to overwrite. */
static struct stack copy_by_columns(struct linalg_writer *w, const struct factorisation *f,
                                    struct address address, int64_t columns)
{
    struct stack stack = dense_stack(f->dtype, address, f->sizes.batch, columns, f->sizes.order);
    pack(w, &stack);
    return dense_stack(f->dtype, stack.factor.address, f->sizes.batch, f->sizes.order, columns);
}

static struct linalg_matrix factorised_matrix(struct linalg_writer *w, const struct stack *stack,
                                              bool listed)
{
    return (struct linalg_matrix){
        .address = listed ? list_matrices(w, stack) : stack->factor.address,
        .leading = stack->factor.layout.rows,
        .batch_stride = stack->factor.layout.batch_stride[0],
    };
}

/* The batched routines count in 32 bits. The one for LU gives each matrix a single block, so the
 * larger they are, the more of them it needs to be the faster. */
static bool is_batched(const struct factorisation *f)
{
    int64_t order = f->sizes.order, enough = 3 + (f->solves ? order * order / 25000 : 0);
    return f->sizes.batch >= enough && order * most(order, f->sizes.columns) <= INT32_MAX;
}

static void write_factorisation(struct linalg_writer *w, struct factorisation f)
{
    int64_t batch = f.sizes.batch, order = f.sizes.order, columns = f.sizes.columns;
    struct linalg_call call = {
        .routine = f.solves ? LINALG_SOLVE : LINALG_CHOLESKY,
        .dtype = f.dtype,
        .batch = batch,
        .m = order,
        .n = columns,
        .listed = is_batched(&f),
        .pivots = linalg_workspace(w, batch * order, sizeof(int64_t)),
        .failures = linalg_workspace(w, batch, sizeof(int32_t)),
    };
    /* cuSOLVER tells its needs only on a GPU. It documents about a matrix for LU. */
    call.workspace_bytes =
        BLAS_WORKSPACE + (call.listed ? 0 : order * order * dtypes[f.dtype].size);
    call.workspace = linalg_workspace(w, (int64_t)call.workspace_bytes, 1);

    struct stack result = copy_by_columns(w, &f, f.a, order);
    call.a = factorised_matrix(w, &result, call.listed);
    if (f.solves) {
        result = copy_by_columns(w, &f, f.b, columns);
        call.b = factorised_matrix(w, &result, call.listed);
    }
    linalg_call(w, &call);
    f.a = result.factor.address;
    f.b = call.failures;
    write_factor_kernel(w, &f, "arrange", "unpack", f.solves ? "false" : "true",
                        batch * order * columns);
}

void linalg_write_call(struct arena *arena, struct recipe *recipe, const struct target *target,
                       const struct routine_call *call)
{
    struct linalg_writer w = {arena, recipe, target, 0};
    const struct buffer *output = &recipe->plan->buffers.items[call->results.items[0]];
    const int64_t *extent = call->shapes.items[call->shapes.count - 1]->extent;
    struct factorisation f = {
        .solves = call->call->routine == ROUTINE_SOLVE,
        .dtype = output->dtype,
        .sizes = {.batch = extent[0], .order = extent[1], .columns = extent[2]},
        .a = buffer_address(call->operands.items[0]),
        .b = buffer_address(call->operands.items[call->operands.count - 1]),
        .output = buffer_address(call->results.items[0]),
        .failures = buffer_address(call->results.items[1]),
    };
    if (f.sizes.order <= TINY_ORDER)
        write_tiny(&w, f);
    else
        write_factorisation(&w, f);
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
