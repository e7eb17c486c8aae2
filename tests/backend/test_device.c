/* Buffers, events and shared memory, as every back end must provide them. The device is the first
 * of C32_TEST_DEVICE (cpu by default). It is opened twice, to copy between the two. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "server/backends.h"

enum { BYTES = 3 * 4096 + 256, ROWS = 8, COLUMNS = 32 };

static struct device *one, *other;
static struct error failure;

#define SUCCEEDS(call)                                                                             \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s: %s", #call, failure.text);                                               \
    } while (0)

static struct device_buffer whole(struct device_memory *memory)
{
    SUCCEEDS(memory);
    assert_int_equal((uintptr_t)memory->address % ARRAY_ALIGNMENT, 0);
    return buffer_whole(memory);
}

static struct device_buffer allocate(struct device *device, size_t bytes)
{
    return whole(device->ops->allocate(device, bytes, &failure));
}

/* A client's memory. A GPU's comes from its driver, so tests/python/test_gpu_tensors.py has that.
 */
static int client_memory(void)
{
    if (!one->host_memory)
        skip();
    int fd = memfd_create("client", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    assert_int_equal(ftruncate(fd, BYTES), 0);
    assert_int_equal(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
    return fd;
}

static struct device_buffer import(struct device *device, int fd, bool writable)
{
    return whole(device->ops->import_memory(device, fd, BYTES, writable, &failure));
}

static void release(struct device_buffer buffer)
{
    buffer.memory->device->ops->release(buffer.memory->device, buffer.memory);
}

static void finish(struct device *device, enum stream stream)
{
    struct event event;
    bool complete = false;
    SUCCEEDS(device->ops->record_event(device, stream, &event, &failure));
    SUCCEEDS(device->ops->wait_event(device, event, &failure));
    SUCCEEDS(device->ops->query_event(device, event, &complete, &failure));
    assert_true(complete);
}

static void put(struct device_buffer buffer, const void *data)
{
    struct device *device = buffer.memory->device;
    SUCCEEDS(device->ops->upload(device, STREAM_UPLOAD, buffer, data, &failure));
    finish(device, STREAM_UPLOAD);
}

static void assert_holds(struct device_buffer buffer, const void *expected)
{
    struct device *device = buffer.memory->device;
    void *found = memset(test_malloc(buffer.bytes), 0xa5, buffer.bytes);
    SUCCEEDS(device->ops->download(device, STREAM_DOWNLOAD, found, buffer, &failure));
    finish(device, STREAM_DOWNLOAD);
    assert_memory_equal(found, expected, buffer.bytes);
    test_free(found);
}

static void fill_pattern(uint8_t data[BYTES], int seed)
{
    for (int i = 0; i < BYTES; i++)
        data[i] = (uint8_t)((i + seed) % 251);
}

static void transfers_touch_only_their_slice(void **state)
{
    (void)state;
    uint8_t expected[BYTES], source[BYTES];
    fill_pattern(expected, 0);
    fill_pattern(source, 100);
    struct device_buffer to = allocate(one, BYTES), from = allocate(other, BYTES);
    put(to, expected);
    put(from, source);

    put(buffer_slice(buffer_slice(to, 1000, 500), 7, 33), source);
    memcpy(expected + 1007, source, 33);
    SUCCEEDS(one->ops->copy(one, STREAM_UPLOAD, buffer_slice(to, BYTES - 99, 99),
                            buffer_slice(from, 5, 99), &failure));
    finish(one, STREAM_UPLOAD);
    memcpy(expected + BYTES - 99, source + 5, 99);

    assert_holds(to, expected);
    assert_holds(buffer_slice(to, 1001, 50), expected + 1001);
    release(to);
    release(from);
}

/* There are more events than a GPU keeps CUDA events for. */
static void waiting_for_an_event_completes_all_before_it(void **state)
{
    (void)state;
    enum { EVENTS = 700 };
    uint8_t data[BYTES], found[EVENTS] = {0};
    struct event events[EVENTS];
    fill_pattern(data, 1);
    struct device_buffer buffer = allocate(one, BYTES);
    put(buffer, data);
    for (int i = 0; i < EVENTS; i++) {
        SUCCEEDS(one->ops->download(one, STREAM_DOWNLOAD, &found[i], buffer_slice(buffer, i, 1),
                                    &failure));
        SUCCEEDS(one->ops->record_event(one, STREAM_DOWNLOAD, &events[i], &failure));
    }
    SUCCEEDS(one->ops->wait_event(one, events[EVENTS - 1], &failure));
    assert_memory_equal(found, data, EVENTS);
    for (int i = 0; i < EVENTS; i++) {
        bool complete = false;
        SUCCEEDS(one->ops->query_event(one, events[i], &complete, &failure));
        assert_true(complete);
    }
    SUCCEEDS(one->ops->wait_event(one, events[0], &failure));
    release(buffer);
}

static void imports_share_the_pages_and_outlive_each_other(void **state)
{
    (void)state;
    uint8_t data[BYTES];
    int fd = client_memory();
    struct device_buffer first = import(one, fd, true), second = import(other, fd, true);
    close(fd);
    assert_ptr_equal(second.memory->device, other);
    fill_pattern(data, 2);
    put(first, data);
    assert_holds(second, data);
    fill_pattern(data, 3);
    put(second, data);
    assert_holds(first, data);
    release(first);
    assert_holds(second, data);
    release(second);
}

static void assert_import_refused(int fd, size_t bytes)
{
    assert_null(other->ops->import_memory(other, fd, bytes, true, &failure));
    assert_int_equal(failure.status, STATUS_INVALID);
    close(fd);
}

static void bad_imports_are_refused_and_harm_nothing(void **state)
{
    int resizable = memfd_create("resizable", MFD_CLOEXEC);
    assert_int_equal(ftruncate(resizable, BYTES), 0);
    assert_import_refused(resizable, BYTES);
    assert_import_refused(open("/dev/null", O_RDWR | O_CLOEXEC), BYTES);
    if (one->host_memory) {
        assert_import_refused(client_memory(), BYTES + 1);
        assert_import_refused(client_memory(), 0);
    }
    transfers_touch_only_their_slice(state);
}

/* The host can probe its own mappings without a fault: read() into one fails instead. */
static void host_mappings_are_protected(void **state)
{
    (void)state;
    int fd = client_memory(), zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    struct device_buffer writable = import(one, fd, true), read_only = import(other, fd, false);
    assert_int_equal(read(zeros, buffer_host_pointer(writable), 1), 1);
    assert_int_equal(read(zeros, buffer_host_pointer(read_only), 1), -1);
    close(fd);
    close(zeros);
    release(read_only);
    release(writable);
}

struct row_sums {
    struct arena arena;
    struct program program;
};

static void write_row_sums(void *context)
{
    struct arena *arena = &((struct row_sums *)context)->arena;
    struct program *program = &((struct row_sums *)context)->program;
    struct value *x = arena_new(arena, struct value, 2), *sum = x + 1;
    *x = (struct value){.primitive = PRIM_INPUT,
                        .type = SCALAR_FLOAT,
                        .dtype = DTYPE_FLOAT32,
                        .shape = {2, {ROWS, COLUMNS}}};
    *sum = (struct value){.id = 1,
                          .primitive = PRIM_REDUCE,
                          .type = x->type,
                          .dtype = x->dtype,
                          .shape = {1, {ROWS}},
                          .reduce = {.reducer = REDUCE_SUM, .axes = 1 << 1},
                          .operand_count = 1,
                          .operands = arena_new(arena, struct value *, 1)};
    sum->operands[0] = x;
    list_push(arena, &program->values, x);
    list_push(arena, &program->values, sum);
    list_push(arena, &program->inputs, (struct array_type){.dtype = x->dtype, .shape = x->shape});
    list_push(arena, &program->outputs,
              (struct output){"y", {.dtype = sum->dtype, .shape = sum->shape}, .value = sum});
}

static void a_plan_runs_on_slices_of_imported_memory(void **state)
{
    (void)state;
    int fd = client_memory();
    struct row_sums sums = {.arena.limit = 64 << 20};
    SUCCEEDS(arena_guard(&sums.arena, write_row_sums, &sums, &failure));
    const struct plan *plan = plan_build(&sums.arena, &sums.program, &other->target, &failure);
    SUCCEEDS(plan);
    struct executable *executable = other->ops->load(other, plan, &failure);
    SUCCEEDS(executable);

    float x[ROWS][COLUMNS], expected[ROWS] = {0};
    for (int r = 0; r < ROWS; r++)
        for (int c = 0; c < COLUMNS; c++)
            expected[r] += x[r][c] = (float)(r * c + 1);
    struct device_buffer writable = import(other, fd, true), read_only = import(other, fd, false);
    close(fd);
    put(buffer_slice(writable, ARRAY_ALIGNMENT, sizeof x), x);

    struct device_buffer input = buffer_slice(read_only, ARRAY_ALIGNMENT, sizeof x);
    struct device_buffer output = buffer_slice(writable, 4096, array_padded(sizeof expected));
    struct device_buffer scratch = allocate(other, executable->scratch_bytes + 1);
    union number scalars[RUN_SCALARS] = {0};
    struct run_arguments run = {
        .inputs = &input, .outputs = &output, .scratch = scratch, .scalars = scalars};
    SUCCEEDS(other->ops->run(other, executable, &run, &failure));
    finish(other, STREAM_COMPUTE);
    assert_holds(buffer_slice(output, 0, sizeof expected), expected);

    other->ops->unload(other, executable);
    release(scratch);
    release(input);
    release(output);
    arena_free(&sums.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transfers_touch_only_their_slice),
        cmocka_unit_test(waiting_for_an_event_completes_all_before_it),
        cmocka_unit_test(imports_share_the_pages_and_outlive_each_other),
        cmocka_unit_test(host_mappings_are_protected),
        cmocka_unit_test(a_plan_runs_on_slices_of_imported_memory),
        cmocka_unit_test(bad_imports_are_refused_and_harm_nothing),
    };
    const char *devices = getenv("C32_TEST_DEVICE");
    char name[sizeof one->name] = "cpu";
    if (devices)
        snprintf(name, sizeof name, "%.*s", (int)strcspn(devices, ","), devices);
    struct device_options options = {.threads = 1};
    if (!(one = device_open(name, &options, &failure)) ||
        !(other = device_open(name, &options, &failure))) {
        fprintf(stderr, "%s: %s\n", name, failure.text);
        return 1;
    }
    printf("device: %s (%s)\n", one->name, one->model);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    one->ops->close(one);
    other->ops->close(other);
    return failed;
}
