#include "server/service/service.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/log.h"
#include "server/service/job.h"
#include "server/service/saved.h"
#include "server/service/shared.h"
#include "server/service/store.h"

enum {
    JOB_ARENA_BYTES = 2 * FRAME_ARENA_BYTES,
    /* One connection may have this share of the host memory, and always a few whole frames. */
    PEER_SHARE = 4,
    PEER_LEAST_BYTES = 8 * FRAME_MAX_BYTES,
    /* This much is let through regardless, so that a client can always free and cancel. */
    SMALL_BYTES = 1024,
    MAX_CACHED_GRAPHS = 1024,
    MAX_CACHED_GRAPH_BYTES = 64 << 20,
    WATCH_MS = 100,
    STUCK_SECONDS = 10,
    /* A stopping daemon waits this long for a client to ask for the next piece of a result. */
    COLLECT_MS = 2000,
};

/* ---- What a stopping daemon still does ---- */

enum purpose { TIDYING, COLLECTING, NEW_WORK };

static enum purpose purpose_of_command(const C32__V1__Command *command)
{
    switch (command->kind_case) {
    case C32__V1__COMMAND__KIND_FREE:
    case C32__V1__COMMAND__KIND_GOODBYE:
    case C32__V1__COMMAND__KIND_JOBS:
    case C32__V1__COMMAND__KIND_CANCEL:
        return TIDYING;
    case C32__V1__COMMAND__KIND_OPEN:
    case C32__V1__COMMAND__KIND_MAP:
    case C32__V1__COMMAND__KIND_READ:
    case C32__V1__COMMAND__KIND_BIND:
    case C32__V1__COMMAND__KIND_SAVE:
        return COLLECTING;
    default:
        return NEW_WORK;
    }
}

static enum purpose purpose_of(const struct job *job)
{
    const C32__V1__Request *request = (const C32__V1__Request *)job->frame.message;
    enum purpose most = TIDYING;
    for (size_t i = 0; i < request->n_commands && most != NEW_WORK; i++) {
        enum purpose purpose = purpose_of_command(request->commands[i]);
        most = purpose > most ? purpose : most;
    }
    return most;
}

/* ---- Replies ---- */

static bool pack_reply(struct exchange *exchange, const C32__V1__Reply *reply,
                       const struct piece *pieces, int count)
{
    size_t size = frame_head_bytes(&reply->base);
    for (int i = 0; i < count; i++)
        size += pieces[i].bytes;
    void *frame = exchange->reserve(exchange, size);
    if (!frame)
        return false;
    void *payload = frame_pack(&reply->base, frame);
    for (int i = 0; i < count; i++)
        payload = mempcpy(payload, pieces[i].data, pieces[i].bytes);
    return true;
}

static C32__V1__Reply reply_with(const struct error *error)
{
    C32__V1__Reply reply = C32__V1__REPLY__INIT;
    reply.status = (C32__V1__Status)error->status;
    reply.error = (char *)error->text;
    return reply;
}

/* A client's text may have been cut in the middle of a character, and some protobuf libraries
 * refuse a whole message for that. */
static void make_utf8(char *text)
{
    json_t *checked = json_string(text);
    for (char *c = text; !checked && *c; c++)
        if ((unsigned char)*c > 127)
            *c = '?';
    json_decref(checked);
}

static bool pack_results(struct job *job)
{
    C32__V1__Result *results[MAX_COMMANDS];
    for (int i = 0; i < job->committed; i++)
        results[i] = &job->orders[i].result;
    if (job->error.status)
        make_utf8(job->error.text);
    C32__V1__Reply reply = reply_with(&job->error);
    reply.job = job->id;
    reply.results = results;
    reply.n_results = (size_t)job->committed;
    int pieces = job->committed ? job->orders[job->committed - 1].pieces : 0;
    return pack_reply(job->exchange, &reply, job->pieces.items, pieces);
}

static void log_job(const struct job *job, uint64_t nanoseconds)
{
    enum status status = job->error.status;
    bool our_fault = status == STATUS_INTERNAL || status == STATUS_IO;
    if (status == STATUS_OK)
        log_event(LOG_DEBUG, job->id, "ok: %d commands in %.3f ms", job->committed,
                  nanoseconds * 1e-6);
    else
        log_event(our_fault ? LOG_ERROR : LOG_INFO, job->id, "%s: %s", status_name(status),
                  job->error.text);
}

void job_answer(struct job *job)
{
    struct service *service = job->service;
    struct exchange *exchange = job->exchange;
    uint64_t nanoseconds = uv_hrtime() - job->arrived;
    metrics_count_request(&service->metrics, job->error.status, nanoseconds);
    log_job(job, nanoseconds);
    if (job->error.status == STATUS_OK && purpose_of(job) != TIDYING)
        job->lease->awaited_until_ms = uv_now(service->loop) + COLLECT_MS;
    TAILQ_REMOVE(&service->jobs, job, link);
    service->metrics.jobs--;
    exchange->finish(exchange, pack_results(job));

    for (int i = 0; i < job->pieces.count; i++)
        free(job->pieces.items[i].data);
    object_release(job->lease);
    arena_free(&job->arena);
    free(job);
}

/* ---- Requests ---- */

bool service_has_host_memory(const struct service *service, size_t bytes, struct error *error)
{
    size_t used = service->metrics.host_bytes, limit = service->options.host_memory;
    if (bytes > limit || used > limit - bytes)
        return error_set(error, STATUS_NO_MEMORY,
                         "out of host memory: %zu bytes are needed, and %zu of %zu are free", bytes,
                         used < limit ? limit - used : 0, limit);
    return true;
}

bool service_has_room_in_flight(const struct service *service, const struct peer *peer,
                                size_t bytes, struct error *error)
{
    size_t share = service->options.host_memory / PEER_SHARE;
    if (share < PEER_LEAST_BYTES)
        share = PEER_LEAST_BYTES;
    if (bytes <= SMALL_BYTES)
        return true;
    if (peer->bytes + bytes > share)
        return error_set(error, STATUS_LIMIT, "a connection may have %zu bytes in flight", share);
    return service_has_host_memory(service, bytes, error);
}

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
    job->lease = object_retain(lease);
    return true;
}

static bool let_in(struct job *job)
{
    struct service *service = job->service;
    struct exchange *exchange = job->exchange;
    if (exchange->peer->requests > MAX_REQUESTS_IN_FLIGHT)
        return error_set(&job->error, STATUS_LIMIT, "a connection may have %d requests in flight",
                         MAX_REQUESTS_IN_FLIGHT);
    if (!service_has_room_in_flight(service, exchange->peer, exchange->request_bytes,
                                    &job->error) ||
        !frame_unpack(&job->arena, &c32__v1__request__descriptor, exchange->request,
                      exchange->request_bytes, &job->frame, &job->error))
        return false;
    const C32__V1__Request *request = (const C32__V1__Request *)job->frame.message;
    job->arena.limit = JOB_ARENA_BYTES;
    job->access = tokens_check(&service->tokens, request->token);
    if (job->access == ACCESS_NONE)
        return error_set(&job->error, STATUS_DENIED, "%s",
                         *request->token ? "the token is wrong" : "this server needs a token");
    if (!find_lease(job, request))
        return false;
    if (service->draining && purpose_of(job) > (job->lease->anonymous ? TIDYING : COLLECTING))
        return error_set(&job->error, STATUS_UNAVAILABLE, "the server is stopping");
    job->tag = request->tag;
    if (request->deadline_ms) {
        job->deadline_ms = uv_now(service->loop) + request->deadline_ms;
        service_watch_by(service, job->deadline_ms);
    }
    return true;
}

void service_receive(struct service *service, struct exchange *exchange)
{
    object_retain(exchange->peer);
    exchange->peer->requests++;
    exchange->charged = 0;
    struct job *job = calloc(1, sizeof *job);
    if (!job) {
        static const struct error no_memory = {STATUS_NO_MEMORY, "out of host memory"};
        C32__V1__Reply reply = reply_with(&no_memory);
        exchange->finish(exchange, pack_reply(exchange, &reply, NULL, 0));
        return;
    }
    job->service = service;
    job->exchange = exchange;
    job->id = ++service->last_job;
    job->arrived = uv_hrtime();
    job->arena.limit = FRAME_ARENA_BYTES;
    TAILQ_INSERT_TAIL(&service->jobs, job, link);
    service->metrics.jobs++;
    if (let_in(job))
        job_start(job);
    else
        job_answer(job);
}

void service_forget(struct service *service, struct exchange *exchange)
{
    service->metrics.host_bytes -= exchange->charged;
    exchange->peer->bytes -= exchange->charged;
    exchange->peer->requests--;
    object_release(exchange->peer);
}

/* ---- Connections ---- */

static void destroy_peer(struct object *object)
{
    object_release(((struct peer *)object)->anonymous);
    free(object);
}

struct peer *service_connect(struct service *service, bool local)
{
    static const struct object_class class = {"a connection", destroy_peer};
    struct peer *peer = object_new(&class, sizeof *peer);
    if (!peer || !(peer->anonymous = lease_anonymous(service))) {
        object_release(peer);
        return NULL;
    }
    peer->local = local;
    service->metrics.connections++;
    return peer;
}

void service_disconnect(struct service *service, struct peer *peer)
{
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link))
        if (job->exchange->peer == peer)
            job_cancel(job, STATUS_CANCELLED);
    for (struct lease *l = TAILQ_FIRST(&service->leases); l; l = TAILQ_NEXT(l, link))
        if (l->peer == peer) {
            l->peer = NULL;
            l->expires_ms = uv_now(service->loop) + service->options.reconnect_ms;
        }
    service->metrics.connections--;
    object_release(peer);
}

/* ---- The watch ---- */

static void end_silent_leases(struct service *service, uint64_t now)
{
    for (struct lease *lease = TAILQ_FIRST(&service->leases), *next; lease; lease = next) {
        next = TAILQ_NEXT(lease, link);
        if (lease->expires_ms > now)
            continue;
        log_event(LOG_INFO, 0, "the lease of '%s' has ended, as the client %s", lease->client,
                  lease->peer ? "went silent" : "has gone");
        lease_end(lease);
    }
}

static void on_watch(uv_timer_t *timer)
{
    struct service *service = timer->data;
    uint64_t now = uv_now(service->loop), next = now + WATCH_MS;
    service->watched_at = uv_hrtime();
    end_silent_leases(service, now);
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link)) {
        if (!job->lease->anonymous && !job->lease->listed && job->lease->expires_ms <= now)
            job_cancel(job, STATUS_CANCELLED);
        else if (job->deadline_ms && job->deadline_ms <= now)
            job_cancel(job, STATUS_TIMEOUT);
        else if (job->deadline_ms && job->deadline_ms < next)
            next = job->deadline_ms;
    }
    uv_timer_start(timer, on_watch, next - now, 0);
}

void service_watch_by(struct service *service, uint64_t time)
{
    uint64_t wait = time - uv_now(service->loop);
    if (wait < uv_timer_get_due_in(&service->watch))
        uv_timer_start(&service->watch, on_watch, wait, 0);
}

/* ---- Life ---- */

static bool open_parts(struct service *service, struct error *error)
{
    const struct service_options *options = &service->options;
    if (uv_random(NULL, NULL, &service->instance, sizeof service->instance, 0, NULL) != 0)
        return error_set(error, STATUS_INTERNAL, "the system gives no random numbers");
    return (!options->token_file || tokens_load(&service->tokens, options->token_file, error)) &&
           (!options->data_dir || saved_open(service, error)) &&
           (!options->memory_socket || memory_socket_open(service, error));
}

struct service *service_open(uv_loop_t *loop, struct mailbox *mailbox, struct sched *sched,
                             const struct service_options *options, struct error *error)
{
    struct service *service = calloc(1, sizeof *service);
    if (!service) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    service->loop = loop;
    service->mailbox = mailbox;
    service->sched = sched;
    service->options = *options;
    uv_update_time(loop);
    service->started_ms = uv_now(loop);
    TAILQ_INIT(&service->leases);
    TAILQ_INIT(&service->names);
    TAILQ_INIT(&service->jobs);
    TAILQ_INIT(&service->parked);
    cache_init(&service->graphs, MAX_CACHED_GRAPHS, MAX_CACHED_GRAPH_BYTES);
    uv_timer_init(loop, &service->watch);
    service->watch.data = service;
    on_watch(&service->watch);
    if (open_parts(service, error))
        return service;
    service_close(service);
    return NULL;
}

static void on_closed(uv_handle_t *watch)
{
    free(watch->data);
}

void service_close(struct service *service)
{
    while (!TAILQ_EMPTY(&service->leases))
        lease_end(TAILQ_FIRST(&service->leases));
    table_free(&service->leases_by_id);
    name_forget_all(service);
    cache_free(&service->graphs);
    store_close(service->store);
    memory_socket_close(service->memory_socket);
    uv_close((uv_handle_t *)&service->watch, on_closed);
}

void service_drain(struct service *service)
{
    service->draining = true;
}

void service_cancel_all(struct service *service)
{
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link))
        job_cancel(job, STATUS_UNAVAILABLE);
}

bool service_is_idle(const struct service *service)
{
    return TAILQ_EMPTY(&service->jobs);
}

bool service_awaits_a_client(const struct service *service)
{
    for (struct lease *l = TAILQ_FIRST(&service->leases); l; l = TAILQ_NEXT(l, link))
        if (l->peer && l->awaited_until_ms > uv_now(service->loop))
            return true;
    return false;
}

bool service_is_alive(const struct service *service)
{
    uint64_t watched_at = service->watched_at;
    return (uv_hrtime() - watched_at) * 1e-9 < STUCK_SECONDS;
}

bool service_is_ready(const struct service *service)
{
    return !service->draining && !sched_has_lost_a_device(service->sched);
}
