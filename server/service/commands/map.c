/* The map command: gives a handle to a client's shared memory, and pins that for the GPU. */
#include <inttypes.h>
#include <unistd.h>

#include "server/service/clients/shared_memory.h"
#include "server/service/commands/commands.h"

struct map_state {
    struct shared_memory *memory;
    const struct task *pin;
};

static bool issue_map(struct job *job)
{
    const struct scheduler *scheduler = job->service->scheduler;
    struct worker *gpu = scheduler_first_gpu(scheduler);
    struct map_state *state = job_command_data(job, sizeof *state);
    struct shared_memory *memory = refcount_new(&shared_memory_class, sizeof *memory);
    if (memory)
        memory->worker = gpu ? gpu : scheduler->workers[0];
    memory = state->memory = job_own(job, memory);

    uint64_t key = job->command->wire->map->key;
    int fd = memory_socket_take(job->lease, key);
    if (fd < 0)
        job_fail(job, STATUS_NOT_FOUND,
                 "no descriptor with key %" PRIu64 " has come from this client", key);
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
    return true;
}

static void clean_up_map(struct command_state *command, bool committed)
{
    (void)committed;
    const struct map_state *state = command->data;
    if (state->pin)
        state->memory->pinned = state->pin->finished;
}

const struct command_kind map_command = {"map", issue_map, .purpose = PURPOSE_COLLECT,
                                         .clean_up = clean_up_map, .barrier = true};
