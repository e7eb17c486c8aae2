/* A GPU's side device (server/backend/device.h), which runs executables in a helper process. The
 * driver shares the GPU's time between processes, a fault spoils only the process that caused it,
 * and killing a process stops its kernels. None of that can be done within one process.
 *
 * A run's buffers are staged in two *slabs*, which both processes map. So the helper sees no other
 * array, and cannot change the inputs. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/backend/cuda/runtime/gpu.h"
#include "server/backend/cuda/runtime/helper/channel.h"
#include "server/backend/cuda/runtime/helper/process.h"

enum { KEPT_SLAB_BYTES = 64 << 20 }; /* a larger one is freed after its run */

struct side_gpu {
    struct device device;
    struct gpu *gpu;
    CUstream stream; /* for copies, from the first run on */
    struct helper_process process;
    struct arena arena;
    struct helper_channel channel;
    struct device_memory *slabs[SLAB_COUNT];
    uint64_t loaded[HELPER_RECIPES]; /* the serial of the executable in each of its slots */
    unsigned loads;
};

/* ---- Talking to the helper, inside the arena's guard ---- */

_Noreturn static void fail_with(struct side_gpu *side, const struct error *error)
{
    arena_fail(&side->arena, error->status, "%s", error->text);
}

static void check(struct side_gpu *side, CUresult result, const char *doing)
{
    struct error error;
    if (!driver_check(result, doing, &error))
        fail_with(side, &error);
}

/* `kernel` is the client's kernel that may be to blame, or NULL. */
static void await_reply(struct side_gpu *side, const char *kernel)
{
    struct error error;
    if (channel_receive_reply(&side->channel, &error))
        return;
    if (error.status == STATUS_DEVICE_LOST) { /* but only to the helper */
        error.status = kernel ? STATUS_INVALID : STATUS_INTERNAL;
        if (kernel)
            error_prefix(&error, "kernel %s has faulted", kernel);
    }
    fail_with(side, &error);
}

static void send_request(struct side_gpu *side, struct helper_request request)
{
    channel_send(&side->channel, &request, sizeof request);
}

/* After any failure the helper is in an unknown state, and so is killed. */
static bool converse(struct side_gpu *side, void (*talk)(void *), void *context,
                     const atomic_bool *cancelled, struct error *error)
{
    gpu_enter(&side->gpu->device);
    side->channel = (struct helper_channel){side->process.socket, &side->arena, cancelled, false};
    bool succeeded = arena_guard(&side->arena, talk, context, error);
    arena_free(&side->arena);
    if (!succeeded)
        helper_process_kill(&side->process);
    return succeeded;
}

/* ---- Slabs ---- */

static void release_slab(struct side_gpu *side, int slab)
{
    if (side->slabs[slab])
        gpu_release(&side->gpu->device, side->slabs[slab]);
    side->slabs[slab] = NULL;
}

static void unmap_slab(struct side_gpu *side, int slab)
{
    send_request(side, (struct helper_request){HELPER_MAP, slab, .bytes = 0});
    await_reply(side, NULL);
    release_slab(side, slab);
}

static void provide_slab(struct side_gpu *side, int slab, size_t bytes)
{
    if (side->slabs[slab] && side->slabs[slab]->bytes >= bytes)
        return;
    if (side->slabs[slab])
        unmap_slab(side, slab);
    struct error error;
    struct device_memory *memory = side->slabs[slab] =
        gpu_allocate_shareable(&side->gpu->device, bytes, &error);
    if (!memory)
        fail_with(side, &error);
    /* The driver may hand out memory that held other clients' arrays. */
    check(side, cuMemsetD8Async((CUdeviceptr)memory->address, 0, memory->bytes, side->stream),
          "clear GPU memory");
    send_request(side, (struct helper_request){HELPER_MAP, slab, .bytes = memory->bytes});
    channel_send_descriptor(&side->channel, gpu_memory_descriptor(memory));
    await_reply(side, NULL);
}

/* Returns the bytes that the buffers take. With a slab, it also moves them there from `offset`. */
static size_t lay_out(struct device_buffer *buffers, int count, struct device_memory *slab,
                      size_t offset)
{
    for (int i = 0; i < count; i++) {
        if (slab && buffers[i].memory)
            buffers[i] = buffer_slice(buffer_whole(slab), offset, buffers[i].bytes);
        offset += array_padded(buffers[i].bytes);
    }
    return offset;
}

struct staging {
    struct side_gpu *side;
    struct side_buffers buffers;
};

static void stage_buffers(void *context)
{
    struct side_gpu *side = ((struct staging *)context)->side;
    struct side_buffers buffers = ((struct staging *)context)->buffers;
    if (!side->stream) {
        await_reply(side, NULL); /* it has opened the GPU */
        check(side, cuStreamCreate(&side->stream, CU_STREAM_NON_BLOCKING), "create a stream");
    }
    if (poll(&(struct pollfd){.fd = side->process.socket, .events = POLLRDHUP}, 1, 0) > 0)
        arena_fail(&side->arena, STATUS_UNAVAILABLE, "the GPU's helper process has ended");
    size_t output_bytes = lay_out(buffers.outputs, buffers.output_count, NULL, 0);
    provide_slab(side, SLAB_INPUTS, lay_out(buffers.inputs, buffers.input_count, NULL, 0));
    provide_slab(side, SLAB_WRITABLE, lay_out(buffers.scratch, 1, NULL, output_bytes));

    /* The caller's buffers change only once nothing can fail. */
    size_t list_bytes = buffers.input_count * sizeof *buffers.inputs;
    struct device_buffer *inputs = arena_copy(&side->arena, buffers.inputs, list_bytes);
    lay_out(inputs, buffers.input_count, side->slabs[SLAB_INPUTS], 0);
    for (int i = 0; i < buffers.input_count; i++)
        if (inputs[i].bytes)
            check(side,
                  cuMemcpyAsync(gpu_address(inputs[i]), gpu_address(buffers.inputs[i]),
                                inputs[i].bytes, side->stream),
                  "copy an input for the helper");
    check(side, cuStreamSynchronize(side->stream), "copy the inputs for the helper");
    lay_out(buffers.inputs, buffers.input_count, side->slabs[SLAB_INPUTS], 0);
    lay_out(buffers.outputs, buffers.output_count, side->slabs[SLAB_WRITABLE], 0);
    lay_out(buffers.scratch, 1, side->slabs[SLAB_WRITABLE], output_bytes);
}

static bool stage(struct device *device, struct side_buffers buffers, const atomic_bool *cancelled,
                  struct error *error)
{
    struct side_gpu *side = (struct side_gpu *)device;
    return converse(side, stage_buffers, &(struct staging){side, buffers}, cancelled, error);
}

static void unmap_large_slabs(void *context)
{
    struct side_gpu *side = context;
    for (int slab = 0; slab < SLAB_COUNT; slab++)
        if (side->slabs[slab]->bytes > KEPT_SLAB_BYTES)
            unmap_slab(side, slab);
}

static bool unstage(struct device *device)
{
    struct side_gpu *side = (struct side_gpu *)device;
    struct error ignored;
    return side->process.id && converse(side, unmap_large_slabs, side, NULL, &ignored);
}

/* ---- Running ---- */

static int load_recipe(struct side_gpu *side, const struct gpu_executable *executable)
{
    for (int slot = 0; slot < HELPER_RECIPES; slot++)
        if (side->loaded[slot] == executable->serial)
            return slot;
    int slot = (int)(side->loads++ % HELPER_RECIPES);
    send_request(side, (struct helper_request){HELPER_LOAD, .slot = slot});
    channel_recipe(&side->channel, executable->recipe);
    await_reply(side, NULL);
    side->loaded[slot] = executable->serial;
    return slot;
}

static void send_buffers(struct side_gpu *side, const struct device_buffer *buffers, int count)
{
    struct slab_range *ranges = arena_new(&side->arena, struct slab_range, count);
    for (int i = 0; i < count; i++) {
        ranges[i] = (struct slab_range){NONE, buffers[i].offset, buffers[i].bytes};
        for (int slab = 0; slab < SLAB_COUNT; slab++)
            if (buffers[i].memory == side->slabs[slab])
                ranges[i].slab = slab;
    }
    channel_send(&side->channel, ranges, count * sizeof *ranges);
}

struct running {
    struct side_gpu *side;
    const struct gpu_executable *executable;
    const struct run_arguments *run;
};

static void run_in_helper(void *context)
{
    const struct running *running = context;
    struct side_gpu *side = running->side;
    const struct run_arguments *run = running->run;
    const struct recipe *recipe = running->executable->recipe;
    struct helper_request request = {HELPER_RUN, .slot = load_recipe(side, running->executable)};
    const char *user_kernel = NULL;
    for (int i = 0; i < recipe->actions.count; i++) {
        if (recipe->actions.items[i].kind != ACTION_LAUNCH)
            continue;
        const struct launch *launch = recipe->actions.items[i].launch;
        if (launch->from_user)
            user_kernel = launch->function;
        for (int j = 0; j < launch->scalars.count; j++)
            if (request.scalar_count <= launch->scalars.items[j].scalar)
                request.scalar_count = launch->scalars.items[j].scalar + 1;
    }
    send_request(side, request);
    send_buffers(side, run->inputs, recipe->plan->program->inputs.count);
    send_buffers(side, run->outputs, recipe->plan->program->outputs.count);
    send_buffers(side, &run->scratch, 1);
    channel_send(&side->channel, run->scalars, request.scalar_count * sizeof *run->scalars);
    await_reply(side, user_kernel);
    channel_receive(&side->channel, run->report, recipe->plan->report_words * sizeof *run->report);
}

static bool run(struct device *device, struct executable *executable,
                const struct run_arguments *run, struct error *error)
{
    struct running running = {(struct side_gpu *)device, (struct gpu_executable *)executable, run};
    return converse(running.side, run_in_helper, &running, run->cancelled, error);
}

static bool copy_now(struct device *device, CUdeviceptr to, struct device_buffer from,
                     struct error *error)
{
    struct side_gpu *side = (struct side_gpu *)device;
    gpu_enter(&side->gpu->device);
    CUresult queued = cuMemcpyAsync(to, gpu_address(from), from.bytes, side->stream);
    return driver_check(queued == CUDA_SUCCESS ? cuStreamSynchronize(side->stream) : queued,
                        "copy from the helper's memory", error);
}

static bool copy(struct device *device, enum stream stream, struct device_buffer to,
                 struct device_buffer from, struct error *error)
{
    (void)stream;
    return copy_now(device, gpu_address(to), from, error);
}

static bool download(struct device *device, enum stream stream, void *host,
                     struct device_buffer from, struct error *error)
{
    (void)stream;
    return copy_now(device, (CUdeviceptr)host, from, error);
}

/* ---- Opening and closing ---- */

static void close_side(struct device *device)
{
    struct side_gpu *side = (struct side_gpu *)device;
    helper_process_kill(&side->process);
    gpu_enter(&side->gpu->device);
    if (side->stream) {
        cuStreamSynchronize(side->stream);
        cuStreamDestroy(side->stream);
    }
    for (int slab = 0; slab < SLAB_COUNT; slab++)
        release_slab(side, slab);
    free(side);
}

struct device *gpu_open_side(struct device *device, struct error *error)
{
    static const struct device_ops ops = {.stage = stage,
                                          .unstage = unstage,
                                          .run = run,
                                          .copy = copy,
                                          .download = download,
                                          .close = close_side};
    if (device->limitation) {
        error_format(error, STATUS_UNSUPPORTED, "%s %s", device->name, device->limitation);
        return NULL;
    }
    struct side_gpu *side = malloc(sizeof *side);
    if (!side) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    *side =
        (struct side_gpu){.device.ops = &ops, .gpu = gpu_enter(device), .arena.limit = SIZE_MAX};
    if (helper_process_start(&side->process, device->name, side->gpu->functions.folder, error))
        return &side->device;
    close_side(&side->device);
    return NULL;
}
