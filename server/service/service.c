#include "server/service/service.h"

#include <stdlib.h>

#include "server/runtime/memory/plan_memory.h"
#include "server/service/clients/shared_memory.h"
#include "server/service/job.h"
#include "server/service/storage/datadir.h"
#include "server/service/timer.h"

enum { MAX_CACHED_GRAPHS = 1024, MAX_CACHED_GRAPH_BYTES = 64 << 20, GRAPH_CACHE_SHARE = 8 };

/* ---- Connections ---- */

static void destroy_peer(struct refcounted *object)
{
    refcount_release(((struct peer *)object)->anonymous);
    free(object);
}

static struct peer *new_peer(struct service *service)
{
    static const struct refcount_class class = {"a connection", destroy_peer};
    struct peer *peer = refcount_new(&class, sizeof *peer);
    if (!peer || !(peer->anonymous = lease_anonymous(service))) {
        refcount_release(peer);
        return NULL;
    }
    return peer;
}

struct peer *service_connect(struct service *service, struct peer_origin origin)
{
    struct peer *peer = new_peer(service);
    if (!peer)
        return NULL;
    peer->origin = origin;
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
    refcount_release(peer);
}

/* ---- Opening and closing ---- */

static void set_unloader(struct service *service, bool (*unload)(void *, struct worker *, size_t))
{
    for (int i = 0; i < service->scheduler->count; i++) {
        service->scheduler->workers[i]->unload_saved = unload;
        service->scheduler->workers[i]->unload_context = service;
    }
}

static bool open_parts(struct service *service, struct error *error)
{
    const struct service_options *options = &service->options;
    if (uv_random(NULL, NULL, &service->instance, sizeof service->instance, 0, NULL) != 0)
        return error_set(error, STATUS_INTERNAL, "the system gives no random numbers");
    if (!(service->ownerless_quota = quota_new(options->quota)) ||
        !(service->self = new_peer(service)))
        return error_set(error, STATUS_NO_MEMORY, "out of host memory");
    return (!options->token_file ||
            tokens_load(&service->tokens, options->token_file, options->quota, error)) &&
           (!options->data_dir || name_restore_saved(service, error)) &&
           (!options->memory_socket || memory_socket_open(service, error));
}

struct service *service_open(uv_loop_t *loop, struct mailbox *mailbox, struct scheduler *scheduler,
                             const struct service_options *options, struct error *error)
{
    struct service *service = calloc(1, sizeof *service);
    if (!service) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    service->loop = loop;
    service->mailbox = mailbox;
    service->scheduler = scheduler;
    service->options = *options;
    uv_update_time(loop);
    service->started_ms = uv_now(loop);
    TAILQ_INIT(&service->leases);
    TAILQ_INIT(&service->names);
    TAILQ_INIT(&service->jobs);
    TAILQ_INIT(&service->parked);
    cache_init(&service->graphs, MAX_CACHED_GRAPHS,
               plan_memory_share(GRAPH_CACHE_SHARE, MAX_CACHED_GRAPH_BYTES), 0);
    set_unloader(service, name_unload_saved);
    expiry_timer_start(service);
    if (open_parts(service, error))
        return service;
    service_close(service);
    return NULL;
}

static void on_closed(uv_handle_t *timer)
{
    free(timer->data);
}

void service_close(struct service *service)
{
    while (!TAILQ_EMPTY(&service->leases))
        lease_end(TAILQ_FIRST(&service->leases));
    table_free(&service->leases_by_id);
    refcount_release(service->self);
    set_unloader(service, NULL);
    name_forget_all(service);
    refcount_release(service->ownerless_quota);
    tokens_free(&service->tokens);
    cache_free(&service->graphs);
    datadir_close(service->datadir);
    memory_socket_close(service->memory_socket);
    uv_close((uv_handle_t *)&service->timer, on_closed);
}

/* ---- Stopping ---- */

void service_drain(struct service *service)
{
    service->draining = true;
}

void service_cancel_all(struct service *service)
{
    service->names_are_final = true;
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link))
        if (job->exchange->peer != service->self)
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

enum { STUCK_SECONDS = 10 };

bool service_is_alive(const struct service *service)
{
    uint64_t timer_ran_at = service->timer_ran_at;
    return (uv_hrtime() - timer_ran_at) * 1e-9 < STUCK_SECONDS;
}

const char *service_why_not_ready(const struct service *service)
{
    if (service->draining || scheduler_has_lost_a_device(service->scheduler))
        return "stopping\n";
    for (int i = 0; i < service->scheduler->count; i++)
        if (worker_is_stalled(service->scheduler->workers[i]))
            return "a device makes no progress\n";
    return NULL;
}

void service_write_metrics(const struct service *service, FILE *out)
{
    metrics_write(&service->metrics, service->scheduler, !service_why_not_ready(service), out);
}
