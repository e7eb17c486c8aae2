/* Queues the actions of one run on the compute lane. */
#include "server/backend/cuda/gpu.h"

struct running {
    struct gpu *gpu;
    const struct gpu_executable *loaded;
    const struct run *run;
    CUdeviceptr report;
};

static CUdeviceptr region_start(const struct running *running, const struct buffer *buffer)
{
    switch (buffer->region) {
    case REGION_INPUT:
        return (CUdeviceptr)running->run->inputs[buffer->index];
    case REGION_OUTPUT:
        return (CUdeviceptr)running->run->outputs[buffer->index];
    case REGION_SCRATCH:
        return (CUdeviceptr)running->run->scratch;
    case REGION_TABLES:
        return running->loaded->held;
    default:
        return running->report;
    }
}

static CUdeviceptr locate_buffer(const struct running *running, int id)
{
    const struct buffer *buffer = &running->loaded->recipe->plan->buffers.items[id];
    return region_start(running, buffer) + buffer->offset;
}

static CUdeviceptr locate_workspace(const struct running *running)
{
    return (CUdeviceptr)running->run->scratch + running->loaded->recipe->plan->scratch_bytes;
}

static CUdeviceptr space_start(const struct running *running, struct address address)
{
    switch (address.space) {
    case ADDRESS_BUFFER:
        return locate_buffer(running, address.index);
    case ADDRESS_REPORT:
        return running->report;
    case ADDRESS_WORKSPACE:
        return locate_workspace(running);
    case ADDRESS_CONSTANTS:
        return running->loaded->held + running->loaded->constant_offsets[address.index];
    case ADDRESS_COUNTERS:
        return running->gpu->rally + RALLY_BYTES;
    default:
        return running->gpu->rally;
    }
}

static void *resolve(const void *running, struct address address)
{
    return driver_pointer(space_start(running, address) + address.offset);
}

static bool queue_launch(const struct running *running, struct launch *launch,
                         const struct readied *readied, CUstream stream, struct error *error)
{
    for (int i = 0; i < launch->pointers.count; i++) {
        void *pointer = resolve(running, launch->pointers.items[i].address);
        memcpy(launch->parameters.items + launch->pointers.items[i].at, &pointer, sizeof pointer);
    }
    const uint32_t *grid = launch->grid, *block = launch->block;
    return driver_check(cuLaunchKernel(readied->function->handle, grid[0], grid[1], grid[2],
                                       block[0], block[1], block[2], launch->shared_bytes, stream,
                                       readied->parameters, NULL),
                        "launch a kernel", error);
}

static bool queue_action(const struct running *running, int index, struct error *error)
{
    const struct action *action = &running->loaded->recipe->actions.items[index];
    const struct readied *readied = &running->loaded->readied[index];
    CUstream stream = running->gpu->lanes[LANE_COMPUTE].stream;
    switch (action->kind) {
    case ACTION_LAUNCH:
        return queue_launch(running, action->launch, readied, stream, error);
    case ACTION_FFT:
        return cufft_run(readied->transform, action->fft.inverse,
                         locate_buffer(running, action->fft.input),
                         locate_buffer(running, action->fft.output), locate_workspace(running),
                         stream, error) ||
               driver_blame(stream, error);
    default:
        return cuda_linalg_run(&running->gpu->linalg, action->linalg,
                               (struct linalg_resolver){resolve, running}, error) ||
               driver_blame(stream, error);
    }
}

bool gpu_run(struct device *device, struct executable *executable, const struct run *run,
             struct error *error)
{
    struct running running = {gpu_enter(device), (struct gpu_executable *)executable, run, 0};
    struct reports *reports = &running.gpu->reports;
    struct pending_report *report = NULL;
    if (executable->plan->report_words) {
        report = reports_take(reports, executable->plan->report_words, error);
        if (!report)
            return false;
        running.report = reports->block + report->first_word * sizeof(int64_t);
    }
    for (int i = 0; i < running.loaded->recipe->actions.count; i++)
        if (!queue_action(&running, i, error))
            return false;
    if (report)
        report->destination = run->report;
    return true;
}
