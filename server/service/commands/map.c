/* The map command: gives a handle to a client's host memory, which it pins for the GPU, or to its
 * GPU memory. */
#include <inttypes.h>
#include <unistd.h>

#include "server/service/clients/shared_memory.h"
#include "server/service/commands/commands.h"

struct map_state {
    struct shared_memory *memory;
    const struct task *pin;
    struct import *import; /* has a descriptor to close, or is NULL */
};

static int take_descriptor(struct job *job)
{
    uint64_t key = job->command->wire->map->key;
    int fd = memory_socket_take(job->lease, key);
    if (fd < 0)
        job_fail(job, STATUS_NOT_FOUND,
                 "no descriptor with key %" PRIu64 " has come from this client", key);
    return fd;
}

static void map_gpu_memory(struct job *job, const C32__V1__Map *wire)
{
    struct map_state *state = job_command_data(job, sizeof *state);
    struct worker *worker = job_choose_worker(job, wire->device, NULL);
    struct import *import = job_new(job, struct import, 1);
    if (!wire->ipc_handle.len) {
        *import = (struct import){.fd = take_descriptor(job), .bytes = wire->bytes};
        state->import = import;
    } else if (!job->exchange->peer->origin.same_user) {
        /* Unlike a descriptor, a handle is no proof that its sender may use the memory. */
        job_fail(job, STATUS_DENIED, "only the server's own user may send an IPC handle");
    } else if (wire->ipc_handle.len != IPC_HANDLE_BYTES) {
        job_fail(job, STATUS_INVALID, "an IPC handle has %d bytes, not %zu", IPC_HANDLE_BYTES,
                 wire->ipc_handle.len);
    } else {
        import->ipc_handle = wire->ipc_handle.data;
    }
    if (worker->device->host_memory)
        job_fail(job, STATUS_INVALID, "%s is not a GPU", worker->name);

    struct gpu_mapping *mapping = refcount_new(&gpu_mapping_class, sizeof *mapping);
    if (mapping)
        mapping->worker = worker;
    mapping = job_own(job, mapping);
    import->memory = &mapping->memory;
    job_result(job, HANDLE)->handle = job_add_handle(job, job_add_output(job, mapping), 0);
    struct task *task = task_transfer(&job->arena, TASK_IMPORT, (struct transfer){0});
    task->import = import;
    job_submit(job, worker, task);
}

static void map_host_memory(struct job *job)
{
    const struct scheduler *scheduler = job->service->scheduler;
    struct worker *gpu = scheduler_first_gpu(scheduler);
    struct map_state *state = job_command_data(job, sizeof *state);
    struct shared_memory *memory = refcount_new(&shared_memory_class, sizeof *memory);
    if (memory)
        memory->worker = gpu ? gpu : scheduler->workers[0];
    memory = state->memory = job_own(job, memory);

    int fd = take_descriptor(job);
    bool mapped = shared_memory_map(job->service, memory, fd, &job->error);
    close(fd);
    if (!mapped)
        job_fail_with_error(job);
    job_result(job, HANDLE)->handle =
        job_add_handle(job, job_add_output(job, memory), memory->size);
    if (gpu) {
        struct transfer all = {.bytes = memory->size, .host = memory->bytes};
        struct task *pin = task_transfer(&job->arena, TASK_PIN, all);
        job_submit(job, gpu, pin);
        state->pin = pin;
    }
}

static bool issue_map(struct job *job)
{
    const C32__V1__Map *wire = job->command->wire->map;
    if (*wire->device)
        map_gpu_memory(job, wire);
    else
        map_host_memory(job);
    return true;
}

static void clean_up_map(struct command_state *command, bool committed)
{
    (void)committed;
    const struct map_state *state = command->data;
    if (state->import)
        close(state->import->fd);
    if (state->pin)
        state->memory->pinned = state->pin->started && !state->pin->failed;
}

const struct command_kind map_command = {"map", issue_map, .purpose = PURPOSE_COLLECT,
                                         .clean_up = clean_up_map, .barrier = true};
