/* A plan gives the same bits with any number of threads and any instruction set. */
#include <pthread.h>
#include <unistd.h>

#include "server/backend/cpu/cpu.h"
#include "server/backend/cpu/executable.h"
#include "tests/cpu/support.h"

struct builder {
    struct arena arena;
    struct program program;
    struct value *(*compute)(struct builder *);
    struct shape shape; /* of the complex64 input */
    uint32_t axes;
};

static struct value *add(struct builder *builder, struct value value, struct value *a,
                         struct value *b)
{
    struct arena *arena = &builder->arena;
    value.id = builder->program.values.count;
    value.dtype = scalar_dtype(value.type);
    value.operand_count = !!a + !!b;
    value.operands = arena_copy(arena, (struct value *[]){a, b}, 2 * sizeof a);
    struct value *added = arena_copy(arena, &value, sizeof value);
    list_push(arena, &builder->program.values, added);
    return added;
}

static struct value *input(struct builder *builder)
{
    list_push(&builder->arena, &builder->program.inputs,
              (struct array_type){.dtype = DTYPE_COMPLEX64, .shape = builder->shape});
    return add(
        builder,
        (struct value){.primitive = PRIM_INPUT, .type = SCALAR_CFLOAT, .shape = builder->shape},
        NULL, NULL);
}

static struct value *sum_of(struct builder *builder, struct value *x)
{
    struct value sum = {.primitive = PRIM_REDUCE,
                        .type = x->type,
                        .reduce = {.reducer = REDUCE_SUM, .axes = builder->axes}};
    for (int a = 0; a < x->shape.rank; a++)
        if (!(builder->axes >> a & 1))
            sum.shape.extent[sum.shape.rank++] = x->shape.extent[a];
    return add(builder, sum, x, NULL);
}

static struct value *plain_sum(struct builder *builder)
{
    return sum_of(builder, input(builder));
}

static struct value *sum_of_squares(struct builder *builder)
{
    const struct pointwise_form *form = pointwise_find("multiply")->forms;
    while (form->operands[0] != SCALAR_CFLOAT || form->operands[1] != SCALAR_CFLOAT)
        form++;
    struct value *x = input(builder);
    struct value square = {
        .primitive = PRIM_POINTWISE, .type = x->type, .shape = x->shape, .form = form};
    return sum_of(builder, add(builder, square, x, x));
}

static struct value *sum_of_spectra(struct builder *builder)
{
    struct value fft = {
        .primitive = PRIM_FFT, .type = SCALAR_CFLOAT, .shape = builder->shape, .fft.axis = 1};
    return sum_of(builder, add(builder, fft, input(builder), NULL));
}

/* The input is taken as the bins of real signals. */
static struct value *sum_of_signals(struct builder *builder)
{
    struct value fft = {.primitive = PRIM_FFT,
                        .type = SCALAR_FLOAT,
                        .shape = builder->shape,
                        .fft = {.axis = 1, .inverse = true, .real = true}};
    fft.shape.extent[1] = 2 * (fft.shape.extent[1] - 1);
    return sum_of(builder, add(builder, fft, input(builder), NULL));
}

static struct value *matrix_square(struct builder *builder)
{
    struct value *x = input(builder);
    return add(builder,
               (struct value){.primitive = PRIM_MATMUL, .type = x->type, .shape = x->shape}, x, x);
}

/* The sum of 0 to 2^46, which would take hours. */
static struct value *endless_sum(struct builder *builder)
{
    struct value iota = {.primitive = PRIM_IOTA, .type = SCALAR_INT, .shape = {1, {1LL << 46}}};
    return sum_of(builder, add(builder, iota, NULL, NULL));
}

static void write_program(void *context)
{
    struct builder *builder = context;
    struct value *value = builder->compute(builder);
    list_push(&builder->arena, &builder->program.outputs,
              (struct output){"y", {.dtype = value->dtype, .shape = value->shape}, .value = value});
}

static const struct plan *plan_of(struct builder *builder)
{
    struct error error;
    struct target target = cpu_target();
    builder->arena.limit = 64 << 20;
    assert_true(arena_guard(&builder->arena, write_program, builder, &error));
    const struct plan *plan = plan_build(&builder->arena, &builder->program, &target, &error);
    assert_non_null(plan);
    return plan;
}

static enum status execute(const struct plan *plan, const struct isa *isa, int threads, void *x,
                           void *y, const atomic_bool *cancelled)
{
    struct error error = {.status = STATUS_OK};
    struct thread_pool *pool = thread_pool_open(threads, &error);
    struct executable *executable = executable_load(plan, isa, pool, NULL, &error);
    assert_int_equal(error.status, STATUS_OK);
    struct device_memory input = {.address = x}, output = {.address = y};
    struct device_memory scratch = {.address = poisoned(executable->scratch_bytes)};
    struct run_arguments run = {&(struct device_buffer){.memory = &input},
                                &(struct device_buffer){.memory = &output},
                                {.memory = &scratch},
                                .cancelled = cancelled};
    executable_run(executable, pool, &run, &error);
    free(scratch.address);
    executable_free(executable);
    thread_pool_close(pool);
    return error.status;
}

static void assert_repeatable(struct builder builder)
{
    const struct plan *plan = plan_of(&builder);
    size_t parts = 2 * (size_t)shape_count(&builder.shape);
    size_t bytes = array_data_bytes(&builder.program.outputs.items[0].type);
    float *x = poisoned(parts * sizeof *x), *first = poisoned(bytes);
    for (size_t i = 0; i < parts; i++)
        x[i] = (float)random_real();
    assert_int_equal(execute(plan, isa_supported(0), 1, x, first, NULL), STATUS_OK);
    for (size_t i = 0; i < bytes / sizeof *first; i++)
        assert_true(first[i] > -1e6F && first[i] < 1e6F);
    for (int rank = 0; isa_supported(rank); rank++) {
        float *y = poisoned(bytes);
        assert_int_equal(execute(plan, isa_supported(rank), 2 + 3 * rank, x, y, NULL), STATUS_OK);
        assert_memory_equal(y, first, bytes);
        free(y);
    }
    free(x);
    free(first);
    arena_free(&builder.arena);
}

static void sums_repeat(void **state)
{
    (void)state;
    for (uint32_t axes = 1; axes < 8; axes++) {
        assert_repeatable(
            (struct builder){.compute = plain_sum, .shape = {3, {331, 3, 701}}, .axes = axes});
        assert_repeatable(
            (struct builder){.compute = sum_of_squares, .shape = {3, {331, 3, 701}}, .axes = axes});
    }
}

static void transforms_repeat(void **state)
{
    (void)state;
    assert_repeatable(
        (struct builder){.compute = sum_of_spectra, .shape = {2, {403, 600}}, .axes = 1});
    assert_repeatable(
        (struct builder){.compute = sum_of_spectra, .shape = {3, {37, 120, 45}}, .axes = 5});
    assert_repeatable((struct builder){
        .compute = sum_of_signals, .shape = {2, {403, 2 * 17 * 19 + 1}}, .axes = 1});
}

static void products_repeat(void **state)
{
    (void)state;
    assert_repeatable((struct builder){.compute = matrix_square, .shape = {2, {531, 531}}});
}

static void *cancel_soon(void *flag)
{
    usleep(20000);
    *(atomic_bool *)flag = true;
    return NULL;
}

static void a_long_run_stops_when_cancelled(void **state)
{
    (void)state;
    struct builder builder = {.compute = endless_sum, .axes = 1};
    const struct plan *plan = plan_of(&builder);
    atomic_bool cancelled = false;
    pthread_t thread;
    int64_t *y = poisoned(sizeof *y);
    assert_int_equal(pthread_create(&thread, NULL, cancel_soon, &cancelled), 0);
    assert_int_equal(execute(plan, isa_supported(0), 3, NULL, y, &cancelled), STATUS_CANCELLED);
    pthread_join(thread, NULL);
    free(y);
    arena_free(&builder.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_repeat),
        cmocka_unit_test(transforms_repeat),
        cmocka_unit_test(products_repeat),
        cmocka_unit_test(a_long_run_stops_when_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
