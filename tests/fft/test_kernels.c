/* The GPU's kernels, emulated, against the CPU back end and its FFTW. */
#include <math.h>

#include "server/backend/cpu/cpu.h"
#include "tests/fft/cases.h"
#include "tests/fft/emulator.h"

/* The memory of one run. It is all in the arena. */
struct memory {
    void *inputs[2];
    char *output;
    uint32_t *counters;
    void *partials;
};

static void *poisoned(size_t bytes)
{
    char *block = arena_try(&arena, bytes + 2 * ARRAY_ALIGNMENT);
    assert_non_null(block);
    return memset(block + -(uintptr_t)block % ARRAY_ALIGNMENT, 0xff, bytes + ARRAY_ALIGNMENT);
}

static void *random_array(const struct array_type *type)
{
    int64_t parts = 2 * shape_count(&type->shape);
    void *array = poisoned(parts * sizeof(double));
    for (int64_t i = 0; i < parts; i++) {
        if (scalar_is_single(dtype_scalar(type->dtype)))
            ((float *)array)[i] = (float)(drand48() - 0.5);
        else
            ((double *)array)[i] = drand48() - 0.5;
    }
    return array;
}

static const struct buffer *output_buffer(const struct plan *plan)
{
    const struct buffer *buffer = plan->buffers.items;
    while (buffer->region != REGION_OUTPUT)
        buffer++;
    return buffer;
}

static const void *resolve(const struct recipe *recipe, const struct memory *memory,
                           struct address address)
{
    if (address.space == ADDRESS_CONSTANTS)
        return recipe->constants.items[address.index].data;
    if (address.space != ADDRESS_BUFFER)
        return address.space == ADDRESS_COUNTERS ? memory->counters : memory->partials;
    const struct buffer *buffer = &recipe->plan->buffers.items[address.index];
    if (buffer->region == REGION_TABLES)
        return (const char *)recipe->plan->tables + buffer->offset;
    return buffer->region == REGION_INPUT ? memory->inputs[buffer->index] : memory->output;
}

static char *emulate(const struct fft_case *test, struct memory *memory, bool backwards)
{
    const struct recipe *recipe = case_recipe(test);
    const struct launch *launch = recipe->actions.items[0].launch;
    memory->output = poisoned(buffer_bytes(output_buffer(recipe->plan)));
    memory->partials = poisoned(GRID_REDUCTION_BYTES);
    char *parameters = poisoned(launch->parameters.count);
    memcpy(parameters, launch->parameters.items, launch->parameters.count);
    for (int i = 0; i < launch->pointers.count; i++) {
        const void *pointer = resolve(recipe, memory, launch->pointers.items[i].address);
        memcpy(parameters + launch->pointers.items[i].at, &pointer, sizeof pointer);
    }
    emulator_run(case_kernels[test - cases], launch, parameters, backwards);
    for (int i = 0; i < GRID_REDUCTION_COUNTERS; i++)
        assert_int_equal(memory->counters[i], 0);
    return memory->output;
}

static const struct buffer *run_on_cpu(const struct fft_case *test, struct memory *memory)
{
    struct device *cpu = cpu_open(&(struct device_options){.threads = 1}, &failure);
    assert_non_null(cpu);
    const struct plan *plan = case_plan(test, &cpu->target);
    struct executable *executable = cpu->ops->load(cpu, plan, &failure);
    assert_non_null(executable);
    memory->output = poisoned(buffer_bytes(output_buffer(plan)));
    struct device_memory first = {.address = memory->inputs[0]},
                         second = {.address = memory->inputs[1]};
    struct device_memory output = {.address = memory->output};
    struct device_memory scratch = {.address = poisoned(executable->scratch_bytes)};
    struct run_arguments run = {
        .inputs = (struct device_buffer[]){{.memory = &first}, {.memory = &second}},
        .outputs = &(struct device_buffer){.memory = &output},
        .scratch.memory = &scratch};
    assert_true(cpu->ops->run(cpu, executable, &run, &failure));
    cpu->ops->unload(cpu, executable);
    cpu->ops->close(cpu);
    return output_buffer(plan);
}

static void assert_close(const struct buffer *buffer, const void *got, const void *want)
{
    bool single = buffer->dtype == DTYPE_COMPLEX64 || buffer->dtype == DTYPE_FLOAT32;
    size_t parts = buffer_bytes(buffer) / (single ? sizeof(float) : sizeof(double));
    double error = 0, size = 0;
    for (size_t i = 0; i < parts; i++) {
        double x = single ? ((const float *)got)[i] : ((const double *)got)[i];
        double y = single ? ((const float *)want)[i] : ((const double *)want)[i];
        error += (x - y) * (x - y);
        size += y * y;
    }
    assert_true(sqrt(error / size) < (single ? 5e-7 : 2e-15));
}

static void check_case(void **state)
{
    const struct fft_case *test = *state;
    struct memory memory = {
        .inputs = {random_array(&test->inputs[0].type), random_array(&test->inputs[1].type)},
        .counters = arena_try(&arena, GRID_REDUCTION_COUNTERS * sizeof(uint32_t))};
    const struct buffer *result = run_on_cpu(test, &memory);
    const char *want = memory.output, *got = emulate(test, &memory, false);
    if (result->dtype == DTYPE_INT64)
        assert_memory_equal(got, want, buffer_bytes(result));
    else
        assert_close(result, got, want);
    assert_memory_equal(emulate(test, &memory, true), got, buffer_bytes(result) + ARRAY_ALIGNMENT);
}

int main(void)
{
    struct CMUnitTest tests[CASE_COUNT];
    for (int i = 0; i < CASE_COUNT; i++)
        tests[i] =
            (struct CMUnitTest){cases[i].name, check_case, NULL, free_arena, (void *)&cases[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
