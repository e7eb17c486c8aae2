/* The ring command: passes a client's memory and doorbell to the transport (server/rpc/rings.h). */
#include <inttypes.h>
#include <unistd.h>

#include "server/service/clients/shared_memory.h"
#include "server/service/commands/commands.h"

static bool issue_ring(struct job *job)
{
    struct exchange *exchange = job->exchange;
    const C32__V1__Ring *wire = job->command->wire->ring;
    int memory = memory_socket_take(job->lease, wire->memory_key);
    int doorbell = memory_socket_take(job->lease, wire->doorbell_key);
    bool opened = false;
    if (!exchange->open_ring)
        error_format(&job->error, STATUS_UNSUPPORTED,
                     "a ring can only be opened once, through an ipc:// socket");
    else if (memory < 0 || doorbell < 0)
        error_format(&job->error, STATUS_NOT_FOUND,
                     "no descriptor with key %" PRIu64 " has come from this client",
                     memory < 0 ? wire->memory_key : wire->doorbell_key);
    else
        opened = exchange->open_ring(exchange, memory, doorbell, &job->error);
    if (memory >= 0)
        close(memory);
    if (doorbell >= 0)
        close(doorbell);
    if (!opened)
        job_fail_with_error(job);
    return true;
}

const struct command_kind ring_command = {"ring", issue_ring, .barrier = true};
