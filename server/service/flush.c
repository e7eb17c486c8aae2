/* When the daemon stops, it saves each name that is newer than its file, so that a restart finds
 * the latest value. It does so by sending itself ordinary save commands. */
#include <stdlib.h>

#include "server/base/log.h"
#include "server/service/job.h"
#include "server/service/service.h"

enum { SAVES_AT_ONCE = 8, SAVE_FRAME_BYTES = NAME_MAX_LENGTH + 32 };

struct own_request {
    struct exchange exchange;
    struct service *service;
    char frame[SAVE_FRAME_BYTES];
};

/* No reply is needed: the job logs a failure, and after a success the name is no longer dirty. */
static void *drop_reply(struct exchange *exchange, size_t bytes)
{
    (void)exchange;
    (void)bytes;
    return NULL;
}

static void on_finished(struct exchange *exchange, bool has_reply)
{
    (void)has_reply;
    struct own_request *own = (struct own_request *)exchange;
    service_end_exchange(own->service, exchange);
    free(own);
}

static void send_save(struct service *service, struct name *name)
{
    C32__V1__Save save = C32__V1__SAVE__INIT;
    C32__V1__Command command = C32__V1__COMMAND__INIT;
    C32__V1__Request request = C32__V1__REQUEST__INIT;
    save.name = name->text;
    command.kind_case = C32__V1__COMMAND__KIND_SAVE;
    command.save = &save;
    request.commands = (C32__V1__Command *[]){&command};
    request.n_commands = 1;

    struct own_request *own = malloc(sizeof *own);
    if (!own)
        return;
    own->service = service;
    own->exchange = (struct exchange){.peer = service->self,
                                      .request = own->frame,
                                      .request_bytes = frame_head_bytes(&request.base),
                                      .reserve = drop_reply,
                                      .finish = on_finished};
    frame_pack(&request.base, own->frame);
    log_event(LOG_INFO, 0, "saving '%s', which was bound anew after its last save", name->text);
    service_receive(service, &own->exchange);
}

bool service_flush(struct service *service)
{
    for (struct name *name = TAILQ_FIRST(&service->names); name; name = TAILQ_NEXT(name, link)) {
        if (!name_is_dirty(name) || name->flushed_serial == name->array->serial)
            continue;
        if (service->self->requests >= SAVES_AT_ONCE || name->file_busy)
            return false;
        name->flushed_serial = name->array->serial;
        send_save(service, name);
    }
    return !service->self->requests;
}

bool service_flush_is_writing(const struct service *service)
{
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link))
        if (job->exchange->peer == service->self && job->offloading)
            return true;
    return false;
}

bool service_check_flushed(const struct service *service)
{
    bool all = true;
    for (struct name *name = TAILQ_FIRST(&service->names); name; name = TAILQ_NEXT(name, link))
        if (name_is_dirty(name)) {
            log_event(LOG_ERROR, 0, "the latest value of '%s' could not be saved, and is lost",
                      name->text);
            all = false;
        }
    return all;
}
