/* Turns a request frame into a job: unpacks it, checks its token, lease and limits, and starts
 * it. */
#include <stdlib.h>
#include <string.h>

#include "server/service/clients/budget.h"
#include "server/service/commands/commands.h"
#include "server/service/reply.h"
#include "server/service/service.h"
#include "server/service/timer.h"

enum { JOB_ARENA_BYTES = 2 * FRAME_ARENA_BYTES };

/* ---- Commands ---- */

static const struct command_kind *kind_of(const C32__V1__Command *wire)
{
    switch (wire->kind_case) {
#define X(name, field)                                                                             \
    case C32__V1__COMMAND__KIND_##field:                                                           \
        return &name##_command;
        COMMAND_TABLE(X)
#undef X
    default:
        return NULL;
    }
}

/* Walks the message, and records `user` as the last user of each earlier command it refers to. */
static void note_uses(struct job *job, int user, const ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    if (descriptor == &c32__v1__earlier__descriptor) {
        uint32_t producer = ((const C32__V1__Earlier *)message)->command;
        if (producer < (uint32_t)user)
            job->commands[producer].last_user = user;
    }
    for (unsigned f = 0; f < descriptor->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &descriptor->fields[f];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE ||
            field->descriptor == &c32__v1__graph__descriptor)
            continue;
        const void *quantifier = (const char *)message + field->quantifier_offset;
        if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF &&
            *(const uint32_t *)quantifier != field->id)
            continue;
        const void *member = (const char *)message + field->offset;
        bool repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
        ProtobufCMessage *const *items = repeated ? *(ProtobufCMessage * *const *)member : member;
        for (size_t i = 0; i < (repeated ? *(const size_t *)quantifier : 1); i++)
            if (items[i])
                note_uses(job, user, items[i]);
    }
}

static void read_commands(void *context)
{
    struct job *job = context;
    const C32__V1__Request *request = (const C32__V1__Request *)job->frame.message;
    if (request->n_commands > MAX_COMMANDS)
        job_fail(job, STATUS_LIMIT, "the request has %zu commands, and the limit is %d",
                 request->n_commands, MAX_COMMANDS);
    job->commands = job_new(job, struct command_state, request->n_commands);
    job->command_count = (int)request->n_commands;
    job->purpose = PURPOSE_CLEANUP;
    for (int i = 0; i < job->command_count; i++) {
        struct command_state *command = &job->commands[i];
        command->job = job;
        command->wire = request->commands[i];
        command->kind = kind_of(command->wire);
        enum purpose purpose = command->kind ? command->kind->purpose : PURPOSE_NEW_WORK;
        job->purpose = purpose < job->purpose ? purpose : job->purpose;
        command->last_user = i;
        c32__v1__result__init(&command->result);
        note_uses(job, i, &command->wire->base);
    }
    for (int i = 0; i < job->command_count; i++) {
        struct command_state *user = &job->commands[job->commands[i].last_user];
        job->commands[i].next_last_use = user->last_use_of;
        user->last_use_of = &job->commands[i];
    }
}

/* ---- Names ---- */

/* The i-th name that a command binds: "" for an unnamed output of a run, and NULL past the last. */
static const char *bound_name(const C32__V1__Command *wire, size_t i)
{
    if (wire->kind_case == C32__V1__COMMAND__KIND_BIND)
        return i == 0 ? wire->bind->name : NULL;
    if (wire->kind_case == C32__V1__COMMAND__KIND_RUN && i < wire->run->n_destinations)
        return wire->run->destinations[i]->name;
    return NULL;
}

struct wanted_name {
    struct command_state *command;
    const char *text;
};

static int compare_wanted(const void *left, const void *right)
{
    const struct wanted_name *a = left, *b = right;
    return a->command != b->command ? (a->command < b->command ? -1 : 1) : strcmp(a->text, b->text);
}

/* Refuses a command that binds one name twice. If several commands bind names, reserves them all,
 * so that a bad name or the limit on names cannot stop the list when half of them are bound. */
static void reserve_names(void *context)
{
    struct job *job = context;
    LIST(struct wanted_name) names = {0};
    for (struct command_state *command = job->commands;
         command < job->commands + job->command_count; command++) {
        const char *text;
        for (size_t i = 0; (text = bound_name(command->wire, i)); i++)
            if (*text || command->kind == &bind_command)
                list_push(&job->arena, &names, (struct wanted_name){command, text});
    }
    if (names.count < 2)
        return;
    qsort(names.items, (size_t)names.count, sizeof *names.items, compare_wanted);
    for (int i = 1; i < names.count; i++)
        if (compare_wanted(&names.items[i - 1], &names.items[i]) == 0)
            job_fail(job, STATUS_INVALID, "two outputs cannot both be named '%.140s'",
                     names.items[i].text);
    if (names.items[0].command == names.items[names.count - 1].command)
        return;
    for (int i = 0; i < names.count; i++) {
        job->command = names.items[i].command;
        job_reserve_name(job, names.items[i].text);
    }
}

/* ---- Receiving ---- */

static bool find_lease(struct job *job, const C32__V1__Request *request)
{
    struct peer *peer = job->exchange->peer;
    struct lease *lease = peer->anonymous;
    if (request->lease.len) {
        lease = lease_find(job->service, request->lease.data, request->lease.len, &job->error);
        if (!lease)
            return false;
        lease_renew(lease, peer);
    }
    job->lease = refcount_retain(lease);
    return true;
}

/* --job-timeout spares requests that only fetch, save or free what has been computed. */
static void set_deadline(struct job *job, uint64_t asked_ms)
{
    struct service *service = job->service;
    uint64_t allowed_ms = job->purpose == PURPOSE_NEW_WORK ? service->options.job_timeout_ms : 0;
    job->deadline_is_servers = allowed_ms && (!asked_ms || allowed_ms < asked_ms);
    if (!asked_ms && !allowed_ms)
        return;
    job->deadline_ms = uv_now(service->loop) + (job->deadline_is_servers ? allowed_ms : asked_ms);
    expiry_timer_run_by(service, job->deadline_ms);
}

static bool accept_request(struct job *job)
{
    struct service *service = job->service;
    struct exchange *exchange = job->exchange;
    bool own = exchange->peer == service->self;
    job->arena.limit = FRAME_ARENA_BYTES;
    if (exchange->peer->origin.refusal)
        return error_set(&job->error, STATUS_DENIED, "%s", exchange->peer->origin.refusal);
    if (exchange->peer->requests > MAX_REQUESTS_IN_FLIGHT)
        return error_set(&job->error, STATUS_LIMIT, "a connection may have %d requests in flight",
                         MAX_REQUESTS_IN_FLIGHT);
    if (!budget_allows_in_flight(service, exchange->peer, exchange->request_bytes, &job->error) ||
        !frame_unpack(&job->arena, &c32__v1__request__descriptor, exchange->request,
                      exchange->request_bytes, &job->frame, &job->error))
        return false;
    const C32__V1__Request *request = (const C32__V1__Request *)job->frame.message;
    job->arena.limit = JOB_ARENA_BYTES;
    if (!own && service->tokens.count &&
        !(job->token = tokens_find(&service->tokens, request->token)))
        return error_set(&job->error, STATUS_DENIED, "%s",
                         *request->token ? "the token is wrong" : "this server needs a token");
    if (!find_lease(job, request) || !arena_guard(&job->arena, read_commands, job, &job->error))
        return false;
    if (service->draining && !own &&
        job->purpose < (job->lease->anonymous ? PURPOSE_CLEANUP : PURPOSE_COLLECT))
        return error_set(&job->error, STATUS_UNAVAILABLE, "the server is stopping");
    job->tag = request->tag;
    set_deadline(job, request->deadline_ms);
    return true;
}

void service_receive(struct service *service, struct exchange *exchange)
{
    refcount_retain(exchange->peer);
    exchange->peer->requests++;
    exchange->charged = 0;
    struct job *job = job_open(service, exchange);
    if (!job) {
        reply_send_no_memory(service, exchange);
    } else if (accept_request(job)) {
        bool reserved = arena_guard(&job->arena, reserve_names, job, &job->error);
        job_start(job, reserved ? job->command_count : 0);
    } else {
        job_finish(job);
    }
}

void service_end_exchange(struct service *service, struct exchange *exchange)
{
    budget_charge(service, exchange, 0);
    exchange->peer->requests--;
    refcount_release(exchange->peer);
}
