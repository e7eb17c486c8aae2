/* Queues the actions of one run on the compute stream. */
#include "server/backend/cuda/runtime/gpu.h"

struct running {
    struct gpu *gpu;
    struct gpu_executable *loaded;
    const struct run_arguments *run;
    CUdeviceptr report;
    bool independent; /* of the run before it, on a GPU that can overlap them */
};

static CUdeviceptr region_start(const struct running *running, const struct buffer *buffer)
{
    switch (buffer->region) {
    case REGION_INPUT:
        return gpu_address(running->run->inputs[buffer->index]);
    case REGION_OUTPUT:
        return gpu_address(running->run->outputs[buffer->index]);
    case REGION_SCRATCH:
        return gpu_address(running->run->scratch);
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
    return gpu_address(running->run->scratch) + running->loaded->recipe->plan->scratch_bytes;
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
        return running->gpu->rally + GRID_REDUCTION_BYTES;
    default:
        return running->gpu->rally;
    }
}

static void *resolve(const void *running, struct address address)
{
    return driver_pointer(space_start(running, address) + address.offset);
}

static void fill_in_parameters(const struct running *running)
{
    const struct recipe *recipe = running->loaded->recipe;
    for (int i = 0; i < recipe->actions.count; i++) {
        if (recipe->actions.items[i].kind != ACTION_LAUNCH)
            continue;
        struct launch *launch = recipe->actions.items[i].launch;
        for (int j = 0; j < launch->pointers.count; j++) {
            const struct pointer *slot = &launch->pointers.items[j];
            void *pointer = resolve(running, slot->address);
            memcpy(launch->parameters.items + slot->at, &pointer, sizeof pointer);
        }
        for (int j = 0; j < launch->scalars.count; j++) {
            const struct scalar_field *field = &launch->scalars.items[j];
            memcpy(launch->parameters.items + field->at, &running->run->scalars[field->scalar],
                   field->size);
        }
    }
}

static bool queue_launch(const CUDA_KERNEL_NODE_PARAMS *launch, bool early, CUstream stream,
                         struct error *error)
{
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {launch->gridDimX,
                             launch->gridDimY,
                             launch->gridDimZ,
                             launch->blockDimX,
                             launch->blockDimY,
                             launch->blockDimZ,
                             launch->sharedMemBytes,
                             stream,
                             &overlap,
                             early};
    return driver_check(cuLaunchKernelEx(&config, launch->func, launch->kernelParams, NULL),
                        "launch a kernel", error);
}

static bool queue_action(const struct running *running, int index, struct error *error)
{
    const struct action *action = &running->loaded->recipe->actions.items[index];
    const struct action_handles *handles = &running->loaded->handles[index];
    CUstream stream = running->gpu->streams[STREAM_COMPUTE].handle;
    switch (action->kind) {
    case ACTION_LAUNCH:
        return queue_launch(&running->loaded->launches[index],
                            index == 0 && running->independent && action->launch->dependent_launch,
                            stream, error);
    case ACTION_FFT:
        return cufft_run(handles->transform, action->fft.inverse,
                         locate_buffer(running, action->fft.input),
                         locate_buffer(running, action->fft.output), locate_workspace(running),
                         stream, error) ||
               driver_check_lost(stream, error);
    default:
        return cuda_linalg_run(&running->gpu->linalg, action->linalg,
                               (struct linalg_resolver){resolve, running}, error) ||
               driver_check_lost(stream, error);
    }
}

static bool queue_actions(const struct running *running, struct error *error)
{
    struct gpu_executable *loaded = running->loaded;
    fill_in_parameters(running);
    if (cuda_graph_is_worthwhile(&loaded->graphs, loaded->recipe))
        return cuda_graph_launch(&loaded->graphs, loaded->recipe, loaded->launches,
                                 running->gpu->streams[STREAM_COMPUTE].handle, error);
    for (int i = 0; i < loaded->recipe->actions.count; i++)
        if (!queue_action(running, i, error))
            return false;
    return true;
}

bool gpu_run(struct device *device, struct executable *executable, const struct run_arguments *run,
             struct error *error)
{
    struct running running = {gpu_enter(device), (struct gpu_executable *)executable, run, 0,
                              false};
    struct reports *reports = &running.gpu->reports;
    struct pending_report *report = NULL;
    if (executable->plan->report_words) {
        report = reports_take(reports, executable->plan->report_words, error);
        if (!report)
            return false;
        running.report = reports->block + report->first_word * sizeof(int64_t);
    }
    struct footprint footprint = footprint_of(executable->plan->program, run);
    running.independent = device->target.architecture >= 90 &&
                          footprints_are_independent(&running.gpu->latest, &footprint);
    running.gpu->latest = (struct footprint){0};
    if (!queue_actions(&running, error))
        return false;
    if (running.loaded->recipe->actions.count)
        running.gpu->latest = footprint;
    if (report)
        report->destination = run->report;
    return true;
}
