/* Buffers, events and shared memory, as every back end must provide them. The device is the first
 * of C32_TEST_DEVICE (cpu by default). It is opened twice, to have an exporter and an importer. */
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

static struct device_buffer allocate_exportable(struct device *device, size_t bytes)
{
    struct device_buffer buffer = whole(device->ops->allocate_exportable(device, bytes, &failure));
    assert_true(buffer.bytes >= bytes);
    return buffer;
}

static int export(struct device_buffer buffer)
{
    struct device *device = buffer.memory->device;
    int fd = device->ops->export_memory(device, buffer.memory, &failure);
    SUCCEEDS(fd >= 0);
    assert_true(fcntl(fd, F_GETFD) & FD_CLOEXEC);
    return fd;
}

/* The same pages, on the other device. */
static struct device_buffer share(struct device_buffer buffer, bool writable)
{
    int fd = export(buffer);
    struct device_memory *memory =
        other->ops->import_memory(other, fd, buffer.memory->bytes, writable, &failure);
    close(fd);
    return buffer_slice(whole(memory), buffer.offset, buffer.bytes);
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

static void exportable_memory_never_holds_old_data(void **state)
{
    (void)state;
    for (int round = 0; round < 3; round++) {
        struct device_buffer buffer = allocate_exportable(one, BYTES);
        void *data = test_calloc(buffer.bytes, 1);
        assert_holds(buffer, data);
        put(buffer, memset(data, 0x5c, buffer.bytes));
        test_free(data);
        release(buffer);
    }
}

static void an_import_shares_the_pages_and_outlives_the_exporter(void **state)
{
    (void)state;
    uint8_t data[BYTES];
    struct device_buffer exported = buffer_slice(allocate_exportable(one, BYTES), 0, BYTES);
    struct device_buffer imported = share(exported, true);
    assert_ptr_equal(imported.memory->device, other);
    fill_pattern(data, 2);
    put(exported, data);
    assert_holds(imported, data);
    fill_pattern(data, 3);
    put(imported, data);
    assert_holds(exported, data);
    release(exported);
    assert_holds(imported, data);
    release(imported);
}

static void the_exporter_outlives_an_import(void **state)
{
    (void)state;
    uint8_t data[BYTES];
    fill_pattern(data, 4);
    struct device_buffer exported = buffer_slice(allocate_exportable(one, BYTES), 0, BYTES);
    put(exported, data);
    for (int round = 0; round < 2; round++) {
        struct device_buffer imported = share(exported, false);
        assert_holds(imported, data);
        release(imported);
    }
    assert_holds(exported, data);
    release(exported);
}

static void assert_import_refused(int fd, size_t bytes)
{
    assert_null(other->ops->import_memory(other, fd, bytes, true, &failure));
    assert_int_equal(failure.status, STATUS_INVALID);
    close(fd);
}

static void bad_imports_are_refused_and_harm_nothing(void **state)
{
    struct device_buffer exported = allocate_exportable(one, BYTES);
    int resizable = memfd_create("resizable", MFD_CLOEXEC);
    assert_int_equal(ftruncate(resizable, (off_t)exported.bytes), 0);
    assert_import_refused(resizable, exported.bytes);
    assert_import_refused(open("/dev/null", O_RDWR | O_CLOEXEC), exported.bytes);
    assert_import_refused(export(exported), 2 * exported.bytes);
    assert_import_refused(export(exported), 0);
    release(exported);

    assert_null(one->ops->allocate_exportable(one, SIZE_MAX, &failure));
    assert_int_equal(failure.status, STATUS_NO_MEMORY);
    transfers_touch_only_their_slice(state);
}

/* The host can probe its own mappings without a fault: read() into one fails instead. */
static void host_mappings_are_protected(void **state)
{
    (void)state;
    if (!one->host_memory)
        skip();
    struct device_buffer exported = allocate_exportable(one, BYTES);
    struct device_buffer imported = share(exported, false);
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC), fd = export(exported);
    assert_int_equal(read(zeros, buffer_host_pointer(exported), 1), 1);
    assert_int_equal(read(zeros, buffer_host_pointer(imported), 1), -1);
    assert_int_equal(ftruncate(fd, 0), -1);
    close(fd);
    close(zeros);
    release(imported);
    release(exported);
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
                          .reduce = {REDUCE_SUM, 1 << 1},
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
    struct device_buffer exported = allocate_exportable(one, BYTES);
    struct device_buffer x_buffer = buffer_slice(exported, ARRAY_ALIGNMENT, sizeof x);
    struct device_buffer y_buffer = buffer_slice(exported, 4096, array_padded(sizeof expected));
    put(x_buffer, x);

    struct device_buffer input = share(x_buffer, false), output = share(y_buffer, true);
    struct device_buffer scratch = allocate(other, executable->scratch_bytes + 1);
    union number scalars[RUN_SCALARS] = {0};
    struct run_arguments run = {
        .inputs = &input, .outputs = &output, .scratch = scratch, .scalars = scalars};
    SUCCEEDS(other->ops->run(other, executable, &run, &failure));
    finish(other, STREAM_COMPUTE);
    assert_holds(buffer_slice(y_buffer, 0, sizeof expected), expected);

    other->ops->unload(other, executable);
    release(scratch);
    release(input);
    release(output);
    release(exported);
    arena_free(&sums.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transfers_touch_only_their_slice),
        cmocka_unit_test(waiting_for_an_event_completes_all_before_it),
        cmocka_unit_test(exportable_memory_never_holds_old_data),
        cmocka_unit_test(an_import_shares_the_pages_and_outlives_the_exporter),
        cmocka_unit_test(the_exporter_outlives_an_import),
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
