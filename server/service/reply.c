#include "server/service/reply.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "server/service/budget.h"

enum {
    /* The rest of a frame is left for the results. */
    MAX_PAYLOAD_BYTES = FRAME_MAX_BYTES - (1 << 20),
    /* For the reply's own fields, and for each result's tag and length. */
    REPLY_OVERHEAD_BYTES = ERROR_TEXT_SIZE + 64,
    RESULT_OVERHEAD_BYTES = 8,
};

/* ---- Filling ---- */

bool reply_has_room(const struct job *job, size_t bytes)
{
    return bytes <= MAX_PAYLOAD_BYTES - job->payload_bytes;
}

void *reply_add_piece(struct job *job, size_t bytes)
{
    struct error error;
    if (!reply_has_room(job, bytes))
        job_fail(job, STATUS_LIMIT,
                 "%zu bytes do not fit in the reply, which may have %d: read them in pieces", bytes,
                 MAX_PAYLOAD_BYTES);
    if (!budget_allows_in_flight(job->service, job->exchange->peer, bytes, &error))
        job_fail(job, error.status, "%s", error.text);
    list_push(&job->arena, &job->pieces, (struct piece){.bytes = bytes});
    void *data = job->pieces.items[job->pieces.count - 1].data = malloc(bytes + 1);
    if (!data)
        job_fail(job, STATUS_NO_MEMORY, "out of host memory");
    job->payload_bytes += bytes;
    return data;
}

void reply_add_result(struct job *job, const C32__V1__Result *result)
{
    job->head_bytes += protobuf_c_message_get_packed_size(&result->base) + RESULT_OVERHEAD_BYTES;
    if (job->head_bytes + job->payload_bytes > FRAME_MAX_BYTES - REPLY_OVERHEAD_BYTES)
        job_fail(job, STATUS_LIMIT, "the reply would be over the limit of %d bytes",
                 FRAME_MAX_BYTES);
}

/* ---- Sending ---- */

static bool pack_reply(struct service *service, struct exchange *exchange,
                       const C32__V1__Reply *reply, const struct piece *pieces, int count)
{
    size_t size = frame_head_bytes(&reply->base);
    for (int i = 0; i < count; i++)
        size += pieces[i].bytes;
    /* The client may have the reply, and send again, before the transport says that it has gone. */
    budget_charge(service, exchange, size);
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

void reply_send(struct job *job)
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
    job->exchange->finish(
        job->exchange, pack_reply(job->service, job->exchange, &reply, job->pieces.items, pieces));
    for (int i = 0; i < job->pieces.count; i++)
        free(job->pieces.items[i].data);
}

void reply_send_error(struct service *service, struct exchange *exchange, const struct error *error)
{
    C32__V1__Reply reply = reply_with(error);
    exchange->finish(exchange, pack_reply(service, exchange, &reply, NULL, 0));
}
