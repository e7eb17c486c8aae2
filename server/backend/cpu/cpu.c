/* Implements struct device_ops. All work is done before a call returns, so nothing is ever left
 * to wait for. */
#include "server/backend/cpu/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "server/backend/cpu/executable.h"
#include "server/backend/cpu/memory.h"
#include "server/backend/cpu/routines/routine.h"
#include "server/backend/cpu/steps/fft/fft.h"
#include "server/backend/cpu/steps/stencil.h"
#include "server/base/machine.h"

enum {
    MOST_THREADS = 64, /* OpenBLAS has buffers for a fixed number of callers */
    LONG_MICROSECONDS = 5000,
};

struct cpu {
    struct device base;
    struct thread_pool *pool;
};

static struct executable *load(struct device *device, const struct plan *plan, struct error *error)
{
    return executable_load(plan, isa_supported(0), ((struct cpu *)device)->pool,
                           device->plan_memory, error);
}

/* A side device is another CPU device, with threads of its own. */
static struct device *open_side(struct device *device, struct error *error)
{
    int threads = thread_pool_width(((struct cpu *)device)->pool, MOST_THREADS);
    return cpu_open(&(struct device_options){.threads = threads}, error);
}

static void close_cpu(struct device *device)
{
    thread_pool_close(((struct cpu *)device)->pool);
    free(device);
}

/* The remaining functions ignore most of the interface's parameters. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static bool check_kernel(struct device *device, const struct user_kernel *kernel,
                         struct error *error)
{
    return routine_refuse_user_kernel(error);
}

static void unload(struct device *device, struct executable *executable)
{
    executable_free(executable);
}

static bool pin(struct device *device, void *host, size_t bytes, struct error *error)
{
    return true;
}

static void unpin(struct device *device, void *host) {}

static bool run(struct device *device, struct executable *executable,
                const struct run_arguments *run, struct error *error)
{
    return executable_run(executable, ((struct cpu *)device)->pool, run, error);
}

static bool upload(struct device *device, enum stream stream, struct device_buffer to,
                   const void *host, struct error *error)
{
    if (to.bytes > 0)
        memcpy(buffer_address(to), host, to.bytes);
    return true;
}

static bool download(struct device *device, enum stream stream, void *host,
                     struct device_buffer from, struct error *error)
{
    if (from.bytes > 0)
        memcpy(host, buffer_address(from), from.bytes);
    return true;
}

static bool copy(struct device *device, enum stream stream, struct device_buffer to,
                 struct device_buffer from, struct error *error)
{
    assert(to.bytes == from.bytes);
    return upload(device, stream, to, buffer_address(from), error);
}

static bool record_event(struct device *device, enum stream stream, struct event *event,
                         struct error *error)
{
    *event = (struct event){.stream = stream};
    return true;
}

static bool query_event(struct device *device, struct event event, bool *complete,
                        struct error *error)
{
    *complete = true;
    return true;
}

static bool wait_event(struct device *device, struct event event, struct error *error)
{
    return true;
}

// NOLINTEND(misc-unused-parameters)
#pragma GCC diagnostic pop

static const struct device_ops ops = {
    .load = load,
    .check_kernel = check_kernel,
    .unload = unload,
    .allocate = cpu_allocate,
    .import_memory = cpu_import_memory,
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
    .open_side = open_side,
    .close = close_cpu,
};

struct target cpu_target(void)
{
    return (struct target){.name = "cpu",
                           .fuses_fft = cpu_fft_fits_cache,
                           .tile_redundancy = cpu_stencil_redundancy,
                           .scatters_unsorted = true};
}

static void describe(struct device *device, int threads)
{
    uv_cpu_info_t *cores = NULL;
    int count = 0;
    bool known = uv_cpu_info(&cores, &count) == 0 && count > 0;
    snprintf(device->model, sizeof device->model, "%.72s, %d thread%s",
             known ? cores[0].model : "unknown", threads, threads == 1 ? "" : "s");
    uv_free_cpu_info(cores, count);

    double operations = 5e3 * threads;
    device->speed = (struct device_speed){.operations = operations,
                                          .double_operations = operations / 2,
                                          .serial_operations = 500,
                                          .copied_bytes = 5e3,
                                          .row_threads = threads};
    device->long_microseconds = LONG_MICROSECONDS;
    device->shares_host_memory = true;
}

struct device *cpu_open(const struct device_options *options, struct error *error)
{
    int threads = options->threads > 0 ? options->threads : machine_cores();
    threads = (int)least(threads, MOST_THREADS);
    struct cpu *cpu = malloc(sizeof *cpu);
    if (!cpu) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    *cpu = (struct cpu){{.ops = &ops, .target = cpu_target(), .name = "cpu", .host_memory = true},
                        thread_pool_open(threads, error)};
    if (!cpu->pool) {
        free(cpu);
        return NULL;
    }
    describe(&cpu->base, threads);
    return &cpu->base;
}
