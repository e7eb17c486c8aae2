#include "server/service/reply.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "server/service/clients/budget.h"

enum {
    /* The last MiB of a frame is kept for the commands' results. */
    MAX_PAYLOAD_BYTES = FRAME_MAX_BYTES - (1 << 20),
    /* For the reply's own fields, and for each result's tag and length. */
    REPLY_OVERHEAD_BYTES = ERROR_TEXT_SIZE + 64,
    RESULT_OVERHEAD_BYTES = 8,
};

/* ---- Filling ---- */

bool reply_has_room(const struct reply *reply, size_t bytes)
{
    return bytes <= MAX_PAYLOAD_BYTES - reply->payload_bytes;
}

void *reply_add_segment(struct reply *reply, size_t bytes)
{
    struct error error;
    if (!reply_has_room(reply, bytes))
        arena_fail(reply->arena, STATUS_LIMIT,
                   "%zu bytes do not fit in the reply, which may have %d: read them in pieces",
                   bytes, MAX_PAYLOAD_BYTES);
    if (!budget_allows_in_flight(reply->service, reply->exchange->peer, bytes, &error))
        arena_fail(reply->arena, error.status, "%s", error.text);
    list_push(reply->arena, &reply->segments, (struct segment){.bytes = bytes});
    void *data = reply->segments.items[reply->segments.count - 1].data = malloc(bytes + 1);
    if (!data)
        arena_fail(reply->arena, STATUS_NO_MEMORY, "out of host memory");
    reply->payload_bytes += bytes;
    return data;
}

void reply_add_result(struct reply *reply, const C32__V1__Result *result)
{
    reply->head_bytes += protobuf_c_message_get_packed_size(&result->base) + RESULT_OVERHEAD_BYTES;
    if (reply->head_bytes + reply->payload_bytes > FRAME_MAX_BYTES - REPLY_OVERHEAD_BYTES)
        arena_fail(reply->arena, STATUS_LIMIT, "the reply would be over the limit of %d bytes",
                   FRAME_MAX_BYTES);
}

/* ---- Sending ---- */

/* False when there is no memory for the frame. */
static bool pack(const struct reply *reply, const C32__V1__Reply *message, int segment_count)
{
    const struct segment *segments = reply->segments.items;
    size_t size = frame_head_bytes(&message->base);
    for (int i = 0; i < segment_count; i++)
        size += segments[i].bytes;
    /* The request stops counting against the budget now, since the client may get this reply and
     * send its next request before the transport reports the reply as sent. */
    budget_charge(reply->service, reply->exchange, size);
    void *frame = reply->exchange->reserve(reply->exchange, size);
    if (!frame)
        return false;
    void *payload = frame_pack(&message->base, frame);
    for (int i = 0; i < segment_count; i++)
        payload = mempcpy(payload, segments[i].data, segments[i].bytes);
    return true;
}

/* An error may quote a client's text cut off in the middle of a character, and some protobuf
 * libraries refuse a whole message that has invalid UTF-8. */
static void make_utf8(char *text)
{
    json_t *checked = json_string(text);
    for (char *c = text; !checked && *c; c++)
        if ((unsigned char)*c > 127)
            *c = '?';
    json_decref(checked);
}

void reply_send(struct reply *reply, C32__V1__Reply *message, int segment_count,
                struct error *error)
{
    if (error->status)
        make_utf8(error->text);
    message->status = (C32__V1__Status)error->status;
    message->error = error->text;
    if (error->status)
        message->error_kind = (C32__V1__ErrorKind)error->kind;
    reply->exchange->finish(reply->exchange, pack(reply, message, segment_count));
    for (int i = 0; i < reply->segments.count; i++)
        free(reply->segments.items[i].data);
}

void reply_send_no_memory(struct service *service, struct exchange *exchange)
{
    struct error error = {.status = STATUS_NO_MEMORY, .text = "out of host memory"};
    reply_send(&(struct reply){.service = service, .exchange = exchange},
               &(C32__V1__Reply)C32__V1__REPLY__INIT, 0, &error);
}
