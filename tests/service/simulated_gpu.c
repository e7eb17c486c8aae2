/* The CPU back end, made to behave as a GPU does: work is only queued, and happens late, with
 * streams in no order. Whatever the scheduler fails to wait for or to keep then gives a wrong
 * result. Fresh memory is full of junk. */
#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>
#include <uv.h>

#include "server/backend/cpu/cpu.h"
#include "server/backend/cpu/memory.h"
#include "server/base/machine.h"
#include "tests/service/faults.h"
#include "tests/service/simulated_driver.h"

/* How long after it is recorded an event can complete. Downloads overtake, and uploads lag. */
static const uint64_t delay_nanoseconds[STREAM_COUNT] = {100000, 200000, 0};

struct work {
    STAILQ_ENTRY(work) link;
    enum { WORK_RUN, WORK_COPY, WORK_EVENT } kind;
    struct executable *executable;
    struct run_arguments run;
    union number *scalars; /* a copy, since the caller's are valid only until `run` returns */
    void *to;
    const void *from;
    size_t bytes;
    uint64_t due;
    struct device_buffer buffers[];
};

struct gpu {
    struct device base;
    struct device *cpu;
    STAILQ_HEAD(, work) queues[STREAM_COUNT];
    uint64_t recorded[STREAM_COUNT], completed[STREAM_COUNT];
    int pins;
};

static struct device *cpu_of(struct device *device)
{
    return ((struct gpu *)device)->cpu;
}

static bool passes(enum fault fault, enum status status, struct error *error)
{
    return !fault_strikes(fault) || error_set(error, status, "injected fault");
}

static struct work *queue(struct device *device, enum stream stream, int kind, int buffers)
{
    faults_suspended = true;
    struct work *work = calloc(1, sizeof *work + buffers * sizeof(struct device_buffer));
    faults_suspended = false;
    assert(work);
    work->kind = kind;
    STAILQ_INSERT_TAIL(&((struct gpu *)device)->queues[stream], work, link);
    return work;
}

static struct executable *load(struct device *device, const struct plan *plan, struct error *error)
{
    while (fault_is_armed(FAULT_SLOW_COMPILE))
        uv_sleep(1);
    struct device *cpu = cpu_of(device);
    return passes(FAULT_COMPILE, STATUS_INTERNAL, error) ? cpu->ops->load(cpu, plan, error) : NULL;
}

static bool check_kernel(struct device *device, const struct user_kernel *kernel,
                         struct error *error)
{
    (void)device;
    (void)kernel;
    return passes(FAULT_COMPILE, STATUS_INVALID, error);
}

static void unload(struct device *device, struct executable *executable)
{
    cpu_of(device)->ops->unload(cpu_of(device), executable);
}

/* The memory is the CPU's, but owned by this device, so that buffer_host_pointer refuses it. */
static struct device_memory *allocate(struct device *device, size_t bytes, struct error *error)
{
    while (fault_is_armed(FAULT_STALLED_DRIVER))
        uv_sleep(1);
    struct device_memory *memory = passes(FAULT_DEVICE_MEMORY, STATUS_NO_MEMORY, error)
                                       ? cpu_allocate(device, bytes, error)
                                       : NULL;
    if (memory)
        memset(memory->address, 0x7b, bytes);
    return memory;
}

static struct device_memory *
open_ipc_memory(struct device *device, const uint8_t handle[IPC_HANDLE_BYTES], struct error *error)
{
    struct simulated_ipc_handle ipc;
    memcpy(&ipc, handle, sizeof ipc);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", ipc.process, ipc.fd);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    struct device_memory *memory = cpu_import_memory(device, fd, ipc.bytes, true, error);
    if (fd >= 0)
        close(fd);
    return memory;
}

static bool pin(struct device *device, void *host, size_t bytes, struct error *error)
{
    assert(host && bytes);
    if (!passes(FAULT_LAUNCH, STATUS_INTERNAL, error))
        return false;
    ((struct gpu *)device)->pins++;
    return true;
}

static void unpin(struct device *device, void *host)
{
    assert(host);
    ((struct gpu *)device)->pins--;
}

static union number *copy_scalars(const struct program *program, const union number *scalars)
{
    int count = RUN_SCALARS;
    for (int i = 0; i < program->values.count; i++) {
        const struct value *value = program->values.items[i];
        if (value->primitive == PRIM_SCALAR && value->scalar >= count)
            count = value->scalar + 1;
    }
    faults_suspended = true;
    union number *copy = calloc(count, sizeof *copy);
    faults_suspended = false;
    assert(copy);
    return memcpy(copy, scalars, count * sizeof *copy);
}

/* One that fails has queued its work all the same, as a plan of several kernels may have. */
static bool run(struct device *device, struct executable *executable,
                const struct run_arguments *run, struct error *error)
{
    const struct program *program = executable->plan->program;
    int inputs = program->inputs.count, outputs = program->outputs.count;
    struct work *work = queue(device, STREAM_COMPUTE, WORK_RUN, inputs + outputs);
    work->executable = executable;
    work->scalars = copy_scalars(program, run->scalars);
    work->run = (struct run_arguments){
        .inputs = memcpy(work->buffers, run->inputs, inputs * sizeof(struct device_buffer)),
        .outputs =
            memcpy(work->buffers + inputs, run->outputs, outputs * sizeof(struct device_buffer)),
        .scratch = run->scratch,
        .scalars = work->scalars,
        .report = run->report,
    };
    return passes(FAULT_LAUNCH, STATUS_INTERNAL, error);
}

static bool queue_copy(struct device *device, enum stream stream, void *to, const void *from,
                       size_t bytes, struct error *error)
{
    if (!passes(FAULT_LAUNCH, STATUS_INTERNAL, error))
        return false;
    struct work *work = queue(device, stream, WORK_COPY, 0);
    work->to = to;
    work->from = from;
    work->bytes = bytes;
    return true;
}

static bool upload(struct device *device, enum stream stream, struct device_buffer to,
                   const void *host, struct error *error)
{
    assert(to.memory->device == device);
    return queue_copy(device, stream, buffer_address(to), host, to.bytes, error);
}

static bool download(struct device *device, enum stream stream, void *host,
                     struct device_buffer from, struct error *error)
{
    assert(from.memory->device == device);
    return queue_copy(device, stream, host, buffer_address(from), from.bytes, error);
}

static bool copy(struct device *device, enum stream stream, struct device_buffer to,
                 struct device_buffer from, struct error *error)
{
    assert(from.memory->device->ops == device->ops && from.bytes == to.bytes);
    return upload(device, stream, to, buffer_address(from), error);
}

static bool record_event(struct device *device, enum stream stream, struct event *event,
                         struct error *error)
{
    (void)error;
    queue(device, stream, WORK_EVENT, 0)->due = uv_hrtime() + delay_nanoseconds[stream];
    *event = (struct event){stream, ++((struct gpu *)device)->recorded[stream]};
    return true;
}

static void carry_out(struct gpu *gpu, enum stream stream, const struct work *work)
{
    struct error error;
    faults_suspended = true;
    if (work->kind == WORK_RUN &&
        !gpu->cpu->ops->run(gpu->cpu, work->executable, &work->run, &error))
        abort();
    faults_suspended = false;
    if (work->kind == WORK_COPY)
        memcpy(work->to, work->from, work->bytes);
    gpu->completed[stream] += work->kind == WORK_EVENT;
}

static bool next_event_is_due(struct gpu *gpu, enum stream stream)
{
    const struct work *work = STAILQ_FIRST(&gpu->queues[stream]);
    while (work && work->kind != WORK_EVENT)
        work = STAILQ_NEXT(work, link);
    return work && work->due <= uv_hrtime();
}

static void drop_first(struct gpu *gpu, enum stream stream)
{
    struct work *work = STAILQ_FIRST(&gpu->queues[stream]);
    STAILQ_REMOVE_HEAD(&gpu->queues[stream], link);
    free(work->scalars);
    free(work);
}

static bool query_event(struct device *device, struct event event, bool *completed,
                        struct error *error)
{
    struct gpu *gpu = (struct gpu *)device;
    if (!passes(FAULT_DEVICE_LOST, STATUS_DEVICE_LOST, error))
        return false;
    bool stalled = event.stream == STREAM_COMPUTE && fault_is_armed(FAULT_STALLED_RUNS);
    while (!stalled && gpu->completed[event.stream] < event.serial &&
           next_event_is_due(gpu, event.stream)) {
        carry_out(gpu, event.stream, STAILQ_FIRST(&gpu->queues[event.stream]));
        drop_first(gpu, event.stream);
    }
    *completed = gpu->completed[event.stream] >= event.serial;
    return true;
}

static bool wait_event(struct device *device, struct event event, struct error *error)
{
    for (bool completed = false; !completed;)
        if (!query_event(device, event, &completed, error))
            return false;
    return true;
}

static void close_gpu(struct device *device)
{
    struct gpu *gpu = (struct gpu *)device;
    assert(gpu->pins == 0);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        while (!STAILQ_EMPTY(&gpu->queues[stream]))
            drop_first(gpu, stream);
    gpu->cpu->ops->close(gpu->cpu);
    free(gpu);
}

static const struct device_ops ops = {
    .load = load,
    .check_kernel = check_kernel,
    .unload = unload,
    .allocate = allocate,
    .import_memory = cpu_import_memory,
    .open_ipc_memory = open_ipc_memory,
    .release = cpu_release,
    .pin = pin,
    .unpin = unpin,
    .run = run,
    .upload = upload,
    .download = download,
    .copy = copy,
    .record_event = record_event,
    .query_event = query_event,
    .wait_event = wait_event,
    .close = close_gpu,
};

struct device *__wrap_device_open(const char *name, const struct device_options *options,
                                  struct error *error)
{
    struct device *cpu = cpu_open(options, error);
    if (!cpu || strcmp(name, "cpu") == 0)
        return cpu;
    struct gpu *gpu = calloc(1, sizeof *gpu);
    assert(gpu);
    gpu->cpu = cpu;
    gpu->base = (struct device){&ops, cpu->target, .model = "simulated",
                                .capacity = machine_memory() / 4 * 3};
    snprintf(gpu->base.name, sizeof gpu->base.name, "%s", name);
    memcpy(gpu->base.gpu_id, name, strnlen(name, GPU_ID_BYTES));
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        STAILQ_INIT(&gpu->queues[stream]);
    return &gpu->base;
}
