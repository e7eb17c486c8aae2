#include "server/backend/cuda/codegen/routines/factorisation.h"

struct factorisation factorisation_of(const struct routine_writer *writer)
{
    int last = writer->call->operands.count - 1;
    const int64_t *extent = routine_extents(writer, last);
    return (struct factorisation){
        .writer = {writer->arena, writer->recipe, writer->target, writer->workspace_bytes},
        .dtype = writer->dtype,
        .sizes = {.batch = extent[0], .order = extent[1], .columns = extent[2]},
        .a = routine_operand(writer, 0),
        .b = routine_operand(writer, last),
        .output = routine_result(writer, 0),
        .failures = routine_result(writer, 1),
    };
}

static void write_kernel(struct factorisation *f, const char *header, const char *name,
                         const char *parameters, int64_t threads)
{
    struct linalg_writer *w = &f->writer;
    struct launch *launch =
        linalg_launch(w, &(struct linalg_kernel){
                             .name = arena_format(w->arena, "matrix_%s", name),
                             .header = header,
                             .function = arena_format(w->arena, "%s<%s::Value, %s>", name,
                                                      dtypes[f->dtype].name, parameters),
                             LINALG_ARGUMENT(factor_arguments, f->sizes),
                             .blocks = divide_up(threads, LINALG_THREADS),
                         });
    linalg_bind_pointer(w, launch, offsetof(struct factor_arguments, a), f->a);
    linalg_bind_pointer(w, launch, offsetof(struct factor_arguments, b), f->b);
    linalg_bind_pointer(w, launch, offsetof(struct factor_arguments, output), f->output);
    linalg_bind_pointer(w, launch, offsetof(struct factor_arguments, failures), f->failures);
}

/* With many right-hand sides, several groups of lanes each factor the same matrix, and divide the
 * right-hand sides among them. */
void factorisation_write_tiny(struct factorisation *f, const char *kernel)
{
    int order = (int)f->sizes.order, lanes = least(power_of_two(order), TINY_ORDER);
    int64_t groups = divide_up(f->sizes.columns, TINY_ORDER);
    f->sizes.columns_at_once = divide_up(f->sizes.columns, groups);
    write_kernel(f, "factor", kernel, arena_format(f->writer.arena, "%d, %d", order, lanes),
                 f->sizes.batch * groups * lanes);
}

/* The batched calls count a matrix's elements in 32 bits. */
bool factorisation_is_batched(const struct factorisation *f, int64_t min_batch)
{
    int64_t order = f->sizes.order;
    return f->sizes.batch >= min_batch && order * most(order, f->sizes.columns) <= INT32_MAX;
}

struct linalg_call factorisation_library_call(struct factorisation *f, enum linalg_routine routine,
                                              bool batched)
{
    int64_t batch = f->sizes.batch, order = f->sizes.order;
    struct linalg_call call = {.routine = routine,
                               .dtype = f->dtype,
                               .batch = batch,
                               .m = order,
                               .n = f->sizes.columns,
                               .listed = batched};
    call.pivots = linalg_workspace(&f->writer, batch * order, sizeof(int64_t));
    call.failures = linalg_workspace(&f->writer, batch, sizeof(int32_t));
    /* cuSOLVER can be asked for its workspace size only on a GPU. For LU, it documents about the
     * size of one matrix. */
    call.workspace_bytes = BLAS_WORKSPACE + (batched ? 0 : order * order * dtypes[f->dtype].size);
    call.workspace = linalg_workspace(&f->writer, (int64_t)call.workspace_bytes, 1);
    return call;
}

void factorisation_write_result(struct factorisation *f, const struct linalg_call *call,
                                struct address result, bool lower)
{
    f->a = result;
    f->b = call->failures;
    write_kernel(f, "arrange", "unpack", lower ? "true" : "false",
                 f->sizes.batch * f->sizes.order * f->sizes.columns);
}
