#include "server/backend/cuda/codegen/linalg/writer.h"

#include "server/backend/cuda/codegen/writer/source.h"

struct launch *linalg_launch(struct linalg_writer *w, const struct linalg_kernel *kernel)
{
    int threads = kernel->threads ? kernel->threads : LINALG_THREADS;
    const char *config =
        kernel->config ? arena_format(w->arena, "struct Config {\n%s};\n\n", kernel->config) : "";
    struct launch *launch = launch_add(w->arena, w->recipe, kernel->name);
    launch->source = arena_format(w->arena,
                                  "#include \"kernels/linalg/%s.cuh\"\n"
                                  "using namespace linalg;\n\n"
                                  "%sextern \"C\" __global__ void __launch_bounds__(%d, %d)\n"
                                  "%s(const __grid_constant__ %s arguments)\n"
                                  "{\n    %s(arguments);\n}\n",
                                  kernel->header, config, threads, kernel->resident_blocks,
                                  kernel->name, kernel->argument_type, kernel->function);
    launch_blocks(w->arena, launch, kernel->blocks);
    launch->block[0] = threads;
    launch->shared_bytes = kernel->shared_bytes;
    launch->dependent_launch = kernel->dependent_launch;
    launch_value(w->arena, launch, kernel->argument, kernel->argument_bytes, 1);
    return launch;
}

void linalg_bind_pointer(struct linalg_writer *w, struct launch *launch, size_t at,
                         struct address address)
{
    list_push(w->arena, &launch->pointers, (struct pointer){at, address});
}

void linalg_call(struct linalg_writer *w, const struct linalg_call *call)
{
    list_push(
        w->arena, &w->recipe->actions,
        (struct action){.kind = ACTION_LINALG, .linalg = arena_copy(w->arena, call, sizeof *call)});
}

struct address linalg_workspace(struct linalg_writer *w, int64_t count, size_t size)
{
    return recipe_workspace(w->recipe, &w->workspace_bytes, (size_t)count * size);
}

static int alignment(const struct contraction *c, const struct matrix_operand *operand,
                     int64_t other_stride)
{
    int size = (int)dtypes[operand->dtype].size;
    int64_t starts = (int64_t)(operand->address.offset / size) | other_stride;
    for (int axis = 0; axis < c->batch_rank; axis++)
        starts |= operand->layout.batch_stride[axis];
    return linalg_power_dividing(starts, (int)least(4, 16 / size));
}

int operand_row_alignment(const struct contraction *c, const struct matrix_operand *operand)
{
    return operand->layout.row_stride == 1 ? alignment(c, operand, operand->layout.k_stride) : 1;
}

int operand_k_alignment(const struct contraction *c, const struct matrix_operand *operand)
{
    return operand->layout.k_stride == 1 ? alignment(c, operand, operand->layout.row_stride) : 1;
}

static int64_t result_count(const struct contraction *c)
{
    return c->batch.count * c->a.layout.rows * c->b.layout.rows;
}

struct contraction linalg_split_k(struct linalg_writer *w, const struct contraction *whole,
                                  int64_t splits, int64_t unit)
{
    struct contraction c = *whole;
    c.k_per_split = divide_up(divide_up(c.k, most(splits, 1)), unit) * unit;
    c.splits = divide_up(c.k, c.k_per_split);
    if (c.splits == 1)
        return c;
    if (result_count(&c) > MAX_ELEMENTS / c.splits)
        arena_fail(w->arena, STATUS_LIMIT, "the matrix product is too large");
    c.output = c.computed;
    c.result = linalg_workspace(w, c.splits * result_count(&c), dtypes[c.output].size);
    return c;
}

static bool is_narrow(enum dtype dtype)
{
    return dtypes[dtype].computed != dtype;
}

void linalg_write_split_reduction(struct linalg_writer *w, const struct contraction *split_k,
                                  const struct contraction *whole)
{
    struct split_arguments arguments = {.splits = split_k->splits, .count = result_count(whole)};
    int lanes = split_k->splits > 256 ? 32 : split_k->splits > 32 ? 8 : 1;
    struct launch *launch =
        linalg_launch(w, &(struct linalg_kernel){
                             .name = "matrix_total",
                             .header = "direct",
                             .function = arena_format(w->arena, "reduce_splits<%s, %d>",
                                                      dtypes[whole->output].name, lanes),
                             LINALG_ARGUMENT(split_arguments, arguments),
                             .blocks = divide_up(arguments.count * lanes, LINALG_THREADS),
                         });
    linalg_bind_pointer(w, launch, offsetof(struct split_arguments, partials), split_k->result);
    linalg_bind_pointer(w, launch, offsetof(struct split_arguments, output), whole->result);
    if (is_narrow(whole->output))
        linalg_bind_pointer(w, launch, offsetof(struct split_arguments, report), whole->report);
}

/* The kernel's parameter is then a K (writer/source.h), which holds the product's arguments and its
 * Config. */
static void launch_with_epilogue(struct linalg_writer *w, const struct linalg_kernel *kernel,
                                 const struct contraction *c)
{
    struct writer writer =
        source_start(w->arena, w->recipe, c->epilogue, kernel->name,
                     arena_format(w->arena, "kernels/linalg/%s.cuh", kernel->header));
    struct launch *launch = writer.launch;
    text_add(&writer.fields, "    product_arguments product;\n");
    launch_value(w->arena, launch, kernel->argument, kernel->argument_bytes,
                 _Alignof(struct product_arguments));
    size_t start = launch->parameters.count - kernel->argument_bytes;
    linalg_bind_pointer(w, launch, start + offsetof(struct product_arguments, a.data),
                        c->a.address);
    linalg_bind_pointer(w, launch, start + offsetof(struct product_arguments, b.data),
                        c->b.address);

    text_add(
        &writer.members,
        "\n    DEVICE void epilogue(const index (&i)[RANK], %s z, Reports &reports) const\n    {\n",
        scalar_c_type(dtype_scalar(c->computed)));
    write_code(&writer, c->epilogue->stages, (struct spelling){0});
    write_stores(&writer, c->epilogue->stages);
    text_add(&writer.members, "    }\n");
    text_add(&writer.includes, "using namespace linalg;\n\nstruct Config {\n%s};\n",
             kernel->config);
    source_finish(&writer, kernel->threads, kernel->resident_blocks,
                  arena_format(w->arena, "%s(k.product, Epilogue<K>{k})", kernel->function));
    launch_blocks(w->arena, launch, kernel->blocks);
    launch->shared_bytes = kernel->shared_bytes;
    launch->dependent_launch = kernel->dependent_launch;
}

void linalg_launch_product(struct linalg_writer *w, struct linalg_kernel kernel,
                           const struct contraction *split_k, const struct contraction *whole)
{
    struct product_arguments arguments = {
        .a = split_k->a.layout,
        .b = split_k->b.layout,
        .batch = split_k->batch,
        .k = split_k->k,
        .splits = split_k->splits,
        .k_per_split = split_k->k_per_split,
    };
    kernel.argument_type = "product_arguments";
    kernel.argument = &arguments;
    kernel.argument_bytes = sizeof arguments;
    kernel.config = arena_format(w->arena,
                                 "    using Output = %s;\n"
                                 "    static constexpr int batch_rank = %d;\n%s",
                                 dtypes[split_k->output].name, split_k->batch_rank, kernel.config);
    if (whole->epilogue) {
        launch_with_epilogue(w, &kernel, split_k);
        return;
    }
    struct launch *launch = linalg_launch(w, &kernel);
    linalg_bind_pointer(w, launch, offsetof(struct product_arguments, a.data), split_k->a.address);
    linalg_bind_pointer(w, launch, offsetof(struct product_arguments, b.data), split_k->b.address);
    linalg_bind_pointer(w, launch, offsetof(struct product_arguments, output), split_k->result);
    if (is_narrow(split_k->output))
        linalg_bind_pointer(w, launch, offsetof(struct product_arguments, report), split_k->report);
    if (split_k->splits > 1)
        linalg_write_split_reduction(w, split_k, whole);
}
