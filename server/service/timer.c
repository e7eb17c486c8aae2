#include "server/service/timer.h"

#include <errno.h>
#include <signal.h>

#include "server/base/log.h"
#include "server/service/job.h"

enum { TIMER_MS = 100 };

/* A local client may be silent for any time, as under a debugger. Its connection closes when it
 * dies, unless a child that it forked still has the descriptor. */
static bool is_known_alive(const struct peer *peer)
{
    return peer && peer->origin.local &&
           (!peer->origin.process || kill(peer->origin.process, 0) == 0 || errno != ESRCH);
}

static void end_silent_leases(struct service *service, uint64_t now)
{
    for (struct lease *lease = TAILQ_FIRST(&service->leases), *next; lease; lease = next) {
        next = TAILQ_NEXT(lease, link);
        if (lease->expires_ms > now)
            continue;
        if (is_known_alive(lease->peer)) {
            lease_renew(lease, lease->peer);
            continue;
        }
        log_event(LOG_INFO, 0, "the lease of '%s' has ended, as the client %s", lease->client,
                  lease->peer ? "went silent" : "has gone");
        lease_end(lease);
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct service *service = timer->data;
    uint64_t now = uv_now(service->loop), next = now + TIMER_MS;
    service->timer_ran_at = uv_hrtime();
    end_silent_leases(service, now);
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link)) {
        if (!job->lease->anonymous && !job->lease->active && job->lease->expires_ms <= now)
            job_cancel(job, STATUS_CANCELLED);
        else if (job->deadline_ms && job->deadline_ms <= now)
            job_cancel(job, STATUS_TIMEOUT);
        else if (job->deadline_ms && job->deadline_ms < next)
            next = job->deadline_ms;
    }
    uv_timer_start(timer, on_timer, next - now, 0);
}

void expiry_timer_start(struct service *service)
{
    uv_timer_init(service->loop, &service->timer);
    service->timer.data = service;
    on_timer(&service->timer);
}

void expiry_timer_run_by(struct service *service, uint64_t time)
{
    uint64_t wait = time - uv_now(service->loop);
    if (wait < uv_timer_get_due_in(&service->timer))
        uv_timer_start(&service->timer, on_timer, wait, 0);
}
