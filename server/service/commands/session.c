/* The commands that start and end a lease, and free its handles. */
#include "server/service/commands/commands.h"

static C32__V1__Limits *limits(struct job *job)
{
    const struct service_options *options = &job->service->options;
    C32__V1__Limits *wire = job_message(job, C32__V1__Limits, c32__v1__limits__descriptor);
    wire->frame_bytes = FRAME_MAX_BYTES;
    wire->chunk_bytes = FRAME_CHUNK_BYTES;
    wire->commands = MAX_COMMANDS;
    wire->nodes = GRAPH_MAX_NODES;
    wire->requests_in_flight = MAX_REQUESTS_IN_FLIGHT;
    wire->handles = MAX_HANDLES;
    wire->quota_bytes = options->quota;
    wire->lease_ms = (uint32_t)options->lease_ms;
    wire->reconnect_ms = (uint32_t)options->reconnect_ms;
    return wire;
}

static void add_gpu_ids(struct job *job, C32__V1__Welcome *welcome)
{
    const struct scheduler *scheduler = job->service->scheduler;
    welcome->gpu_ids = job_new(job, ProtobufCBinaryData, scheduler->count);
    for (int i = 0; i < scheduler->count; i++) {
        struct device *device = scheduler->workers[i]->device;
        welcome->gpu_ids[welcome->n_gpu_ids++] =
            (ProtobufCBinaryData){device->host_memory ? 0 : GPU_ID_BYTES, device->gpu_id};
    }
}

static bool issue_hello(struct job *job)
{
    struct service *service = job->service;
    const struct peer *peer = job->exchange->peer;
    C32__V1__Welcome *welcome = job_message(job, C32__V1__Welcome, c32__v1__welcome__descriptor);
    welcome->protocol = PROTOCOL_VERSION;
    welcome->version = C32D_VERSION;
    welcome->limits = limits(job);
    welcome->devices = job_new(job, char *, service->scheduler->count);
    for (int i = 0; i < service->scheduler->count; i++)
        welcome->devices[welcome->n_devices++] = service->scheduler->workers[i]->name;
    if (peer->origin.unix_socket && service->memory_socket) {
        welcome->memory_socket = (char *)service->options.memory_socket;
        add_gpu_ids(job, welcome);
    }

    if (job->lease->anonymous) {
        const char *client = job->command->wire->hello->client;
        struct lease *lease = lease_start(service, peer, client, &job->error);
        if (!lease)
            job_fail_with_error(job);
        refcount_release(job->lease);
        job->lease = lease;
        job_charge_lease(job);
    }
    welcome->lease = (ProtobufCBinaryData){sizeof job->lease->id, (uint8_t *)&job->lease->id};
    job_result(job, WELCOME)->welcome = welcome;
    return true;
}

static bool issue_goodbye(struct job *job)
{
    lease_end(job->lease);
    return true;
}

static bool issue_free(struct job *job)
{
    const C32__V1__Free *wire = job->command->wire->free;
    for (size_t i = 0; i < wire->n_objects; i++)
        if (!job_free_handle(job, wire->objects[i]))
            job_fail(job, STATUS_INVALID, "only a handle can be freed, and item %zu has none", i);
    return true;
}

const struct command_kind hello_command = {"hello", issue_hello, .barrier = true};
const struct command_kind goodbye_command = {"goodbye", issue_goodbye, .purpose = PURPOSE_CLEANUP,
                                             .barrier = true};
const struct command_kind free_command = {"free", issue_free, .purpose = PURPOSE_CLEANUP};
