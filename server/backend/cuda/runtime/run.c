/* Queues the actions of one run on the compute stream, with the recipe's addresses resolved to the
 * run's buffers. For the worker's thread alone. */
#include "server/backend/cuda/runtime/gpu.h"

struct run_context {
    struct gpu *gpu;
    struct gpu_executable *loaded;
    const struct run_arguments *run;
    CUdeviceptr report;
    bool independent; /* of the previous run, on a GPU with programmatic dependent launch */
};

static CUdeviceptr region_start(const struct run_context *context, const struct buffer *buffer)
{
    switch (buffer->region) {
    case REGION_INPUT:
        return gpu_address(context->run->inputs[buffer->index]);
    case REGION_OUTPUT:
        return gpu_address(context->run->outputs[buffer->index]);
    case REGION_SCRATCH:
        return gpu_address(context->run->scratch);
    case REGION_TABLES:
        return context->loaded->constants;
    default:
        return context->report;
    }
}

static CUdeviceptr locate_buffer(const struct run_context *context, int id)
{
    const struct buffer *buffer = &context->loaded->recipe->plan->buffers.items[id];
    return region_start(context, buffer) + buffer->offset;
}

static CUdeviceptr locate_workspace(const struct run_context *context)
{
    return gpu_address(context->run->scratch) + context->loaded->recipe->plan->scratch_bytes;
}

static CUdeviceptr space_start(const struct run_context *context, struct address address)
{
    switch (address.space) {
    case ADDRESS_BUFFER:
        return locate_buffer(context, address.index);
    case ADDRESS_REPORT:
        return context->report;
    case ADDRESS_WORKSPACE:
        return locate_workspace(context);
    case ADDRESS_CONSTANTS:
        return context->loaded->constants + context->loaded->constant_offsets[address.index];
    case ADDRESS_COUNTERS:
        return context->gpu->grid_reduction + GRID_REDUCTION_BYTES;
    default:
        return context->gpu->grid_reduction;
    }
}

static void *resolve(const void *context, struct address address)
{
    return driver_pointer(space_start(context, address) + address.offset);
}

/* A matrix library's own workspace follows the recipe's, which holds its operands. */
static void *locate_library_scratch(const struct run_context *context)
{
    return driver_pointer(locate_workspace(context) + context->loaded->recipe->workspace_bytes);
}

static void fill_in_parameters(const struct run_context *context)
{
    const struct recipe *recipe = context->loaded->recipe;
    for (int i = 0; i < recipe->actions.count; i++) {
        if (recipe->actions.items[i].kind != ACTION_LAUNCH)
            continue;
        struct launch *launch = recipe->actions.items[i].launch;
        for (int j = 0; j < launch->pointers.count; j++) {
            const struct pointer *slot = &launch->pointers.items[j];
            void *pointer = resolve(context, slot->address);
            memcpy(launch->parameters.items + slot->at, &pointer, sizeof pointer);
        }
        for (int j = 0; j < launch->scalars.count; j++) {
            const struct scalar_field *field = &launch->scalars.items[j];
            memcpy(launch->parameters.items + field->at, &context->run->scalars[field->scalar],
                   field->size);
        }
    }
}

/* With `early` it is a programmatic dependent launch: it may start before the previous kernel ends.
 */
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

static bool queue_action(const struct run_context *context, int index, struct error *error)
{
    const struct action *action = &context->loaded->recipe->actions.items[index];
    const struct action_handles *handles = &context->loaded->handles[index];
    CUstream stream = context->gpu->streams[STREAM_COMPUTE].handle;
    switch (action->kind) {
    case ACTION_LAUNCH:
        return queue_launch(&context->loaded->launches[index],
                            index == 0 && context->independent && action->launch->dependent_launch,
                            stream, error);
    case ACTION_FFT:
        return cufft_run(handles->transform, action->fft.inverse,
                         locate_buffer(context, action->fft.input),
                         locate_buffer(context, action->fft.output), locate_workspace(context),
                         stream, error) ||
               driver_check_lost(stream, error);
    default:
        return cuda_linalg_run(
                   &context->gpu->linalg, action->linalg, handles->needs,
                   (struct linalg_resolver){resolve, context, locate_library_scratch(context)},
                   error) ||
               driver_check_lost(stream, error);
    }
}

static bool queue_actions(const struct run_context *context, struct error *error)
{
    struct gpu_executable *loaded = context->loaded;
    fill_in_parameters(context);
    if (cuda_graph_is_worthwhile(&loaded->graphs, loaded->recipe))
        return cuda_graph_launch(&loaded->graphs, loaded->recipe, loaded->launches,
                                 context->gpu->streams[STREAM_COMPUTE].handle, error);
    for (int i = 0; i < loaded->recipe->actions.count; i++)
        if (!queue_action(context, i, error))
            return false;
    return true;
}

bool gpu_run(struct device *device, struct executable *executable, const struct run_arguments *run,
             struct error *error)
{
    struct run_context context = {gpu_enter(device), (struct gpu_executable *)executable, run, 0,
                                  false};
    struct reports *reports = &context.gpu->reports;
    struct pending_report *report = NULL;
    if (executable->plan->report_words) {
        report = reports_take(reports, executable->plan->report_words, error);
        if (!report)
            return false;
        context.report = reports->block + report->first_word * sizeof(int64_t);
    }
    struct footprint footprint = footprint_of(executable->plan->program, run);
    context.independent = device->target.architecture >= 90 &&
                          footprints_are_independent(&context.gpu->latest, &footprint);
    context.gpu->latest = (struct footprint){0};
    if (!queue_actions(&context, error))
        return false;
    if (context.loaded->recipe->actions.count)
        context.gpu->latest = footprint;
    if (report)
        report->destination = run->report;
    return true;
}
