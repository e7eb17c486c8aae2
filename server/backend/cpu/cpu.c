/* Implements struct device_ops. All work is done before a call returns, so nothing is ever left
 * to wait for. */
#include "server/backend/cpu/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <uv.h>

#include "server/backend/cpu/executable.h"
#include "server/backend/cpu/routines/routine.h"
#include "server/backend/cpu/steps/fft.h"

enum {
    HUGE_PAGE = 2 << 20,
    MOST_THREADS = 64, /* OpenBLAS has buffers for a fixed number of callers */
};

struct cpu {
    struct device base;
    struct thread_pool *pool;
};

static struct executable *load(struct device *device, const struct plan *plan, struct error *error)
{
    return executable_load(plan, isa_supported(0), ((struct cpu *)device)->pool, error);
}

static void *allocate(struct device *device, size_t bytes, struct error *error)
{
    void *memory = NULL;
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : ARRAY_ALIGNMENT;
    if (bytes > device->capacity || posix_memalign(&memory, alignment, bytes)) {
        error_format(error, STATUS_NO_MEMORY, "the host cannot spare %zu bytes", bytes);
        return NULL;
    }
    /* Without huge pages, strided access would miss the TLB at every step. */
    if (alignment == HUGE_PAGE)
        madvise(memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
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

static void release(struct device *device, void *memory, size_t bytes)
{
    free(memory);
}

static bool pin(struct device *device, void *host, size_t bytes, struct error *error)
{
    return true;
}

static void unpin(struct device *device, void *host) {}

static bool run(struct device *device, struct executable *executable, const struct run *run,
                struct error *error)
{
    return executable_run(executable, run, error);
}

static bool copy(struct device *device, enum stream stream, void *to, const void *from,
                 size_t bytes, struct error *error)
{
    if (bytes > 0)
        memcpy(to, from, bytes);
    return true;
}

static bool record_event(struct device *device, enum stream stream, struct event *event,
                         struct error *error)
{
    *event = (struct event){.stream = stream};
    return true;
}

static bool query_event(struct device *device, struct event event, bool *passed,
                        struct error *error)
{
    *passed = true;
    return true;
}

// NOLINTEND(misc-unused-parameters)
#pragma GCC diagnostic pop

static const struct device_ops ops = {
    .load = load,
    .check_kernel = check_kernel,
    .unload = unload,
    .allocate = allocate,
    .release = release,
    .pin = pin,
    .unpin = unpin,
    .run = run,
    .upload = copy,
    .download = copy,
    .copy = copy,
    .record_event = record_event,
    .query_event = query_event,
    .close = close_cpu,
};

struct target cpu_target(void)
{
    return (struct target){.name = "cpu", .fuses_fft = cpu_fft_fits_cache};
}

static void describe(struct device *device, int threads)
{
    uv_cpu_info_t *cores = NULL;
    int count = 0;
    bool known = uv_cpu_info(&cores, &count) == 0 && count > 0;
    snprintf(device->model, sizeof device->model, "%.72s, %d thread%s",
             known ? cores[0].model : "unknown", threads, threads == 1 ? "" : "s");
    uv_free_cpu_info(cores, count);

    /* Free memory would be no guide, since the page cache takes all that there is. */
    uint64_t allowed = uv_get_constrained_memory(), total = uv_get_total_memory();
    device->capacity = (allowed > 0 && allowed < total ? allowed : total) / 4 * 3;
}

struct device *cpu_open(const struct device_options *options, struct error *error)
{
    int threads = options->threads > 0 ? options->threads : (int)uv_available_parallelism();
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
