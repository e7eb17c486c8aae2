/* The helper process's side of the channel. It opens the GPU as the daemon does, and loads and runs
 * recipes on the two slabs, which are all the memory that it shares. It ends when the daemon closes
 * the socket or dies, and the daemon kills it to cancel a run. */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/backend/cuda/runtime/gpu.h"
#include "server/backend/cuda/runtime/helper/channel.h"

struct helper {
    struct device *device;
    struct arena arena; /* for one request */
    struct helper_channel channel;
    struct device_memory *slabs[SLAB_COUNT];
    struct gpu_executable *executables[HELPER_RECIPES];
    struct helper_reply reply;
};

static void send_reply(void *context)
{
    struct helper *helper = context;
    channel_send(&helper->channel, &helper->reply, sizeof helper->reply);
}

static bool map_slab(struct helper *helper, const struct helper_request *request)
{
    struct device_memory **slab = &helper->slabs[request->slot];
    if (*slab)
        gpu_release(helper->device, *slab);
    *slab = NULL;
    if (!request->bytes)
        return true;
    int fd = channel_receive_descriptor(&helper->channel);
    *slab = gpu_import_memory(helper->device, fd, request->bytes, request->slot == SLAB_WRITABLE,
                              &helper->reply.error);
    close(fd);
    return *slab != NULL;
}

static void receive_recipe(void *context)
{
    struct gpu_executable *loaded = context;
    loaded->recipe = channel_recipe(
        &(struct helper_channel){HELPER_SOCKET, &loaded->arena, .receiving = true}, NULL);
}

static bool load_recipe(struct helper *helper, const struct helper_request *request)
{
    struct gpu_executable **loaded = &helper->executables[request->slot];
    struct error *error = &helper->reply.error;
    if (*loaded)
        gpu_unload(helper->device, &(*loaded)->executable);
    return (*loaded = gpu_new_executable(helper->device, error)) &&
           arena_guard(&(*loaded)->arena, receive_recipe, *loaded, error) &&
           gpu_load_recipe(helper->device, *loaded, error);
}

static struct device_buffer *receive_buffers(struct helper *helper, int count)
{
    struct slab_range *ranges = arena_new(&helper->arena, struct slab_range, count);
    struct device_buffer *buffers = arena_new(&helper->arena, struct device_buffer, count);
    channel_receive(&helper->channel, ranges, count * sizeof *ranges);
    for (int i = 0; i < count; i++)
        if (ranges[i].slab != NONE)
            buffers[i] = buffer_slice(buffer_whole(helper->slabs[ranges[i].slab]), ranges[i].offset,
                                      ranges[i].bytes);
    return buffers;
}

static void run_recipe(struct helper *helper, const struct helper_request *request)
{
    struct device *device = helper->device;
    struct executable *executable = &helper->executables[request->slot]->executable;
    const struct plan *plan = executable->plan;
    int inputs = plan->program->inputs.count, outputs = plan->program->outputs.count;
    struct device_buffer *buffers = receive_buffers(helper, inputs + outputs + 1);
    union number *scalars = arena_new(&helper->arena, union number, request->scalar_count);
    channel_receive(&helper->channel, scalars, request->scalar_count * sizeof *scalars);
    struct run_arguments run = {buffers, buffers + inputs, buffers[inputs + outputs], scalars,
                                .report = arena_new(&helper->arena, int64_t, plan->report_words)};

    struct error *error = &helper->reply.error;
    struct event event;
    helper->reply.succeeded = gpu_run(device, executable, &run, error) &&
                              device->ops->record_event(device, STREAM_COMPUTE, &event, error) &&
                              device->ops->wait_event(device, event, error);
    send_reply(helper);
    if (helper->reply.succeeded)
        channel_send(&helper->channel, run.report, plan->report_words * sizeof *run.report);
}

static void serve_request(void *context)
{
    struct helper *helper = context;
    struct helper_request request;
    channel_receive(&helper->channel, &request, sizeof request);
    if (request.kind == HELPER_RUN) {
        run_recipe(helper, &request);
        return;
    }
    helper->reply.succeeded =
        (request.kind == HELPER_MAP ? map_slab : load_recipe)(helper, &request);
    send_reply(helper);
}

/* The main thread may be waiting for a kernel that never ends. */
static void *exit_with_daemon(void *unused)
{
    (void)unused;
    while (poll(&(struct pollfd){.fd = HELPER_SOCKET, .events = POLLRDHUP}, 1, -1) < 1)
        continue;
    _exit(EXIT_SUCCESS);
}

EXPORTED void c32_cuda_serve(int ordinal, const struct device_options *options)
{
    static struct helper helper = {.arena.limit = SIZE_MAX,
                                   .channel = {.socket = HELPER_SOCKET, .arena = &helper.arena}};
    closefrom(HELPER_SOCKET + 1); /* such as other helpers' memory */
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, exit_with_daemon, NULL) != 0)
        return;
    helper.device = c32_cuda_open(ordinal, options, &helper.reply.error);
    helper.reply.succeeded = helper.device != NULL;
    struct error ended;
    bool serving = arena_guard(&helper.arena, send_reply, &helper, &ended);
    while (serving && helper.reply.succeeded) {
        arena_free(&helper.arena);
        serving = arena_guard(&helper.arena, serve_request, &helper, &ended);
    }
}
