/* A reply under construction: it keeps the reply within the size of a frame, collects the array
 * data for its payload, and in the end packs and sends it. Each job has one, and uses it on the
 * loop's thread. */
#pragma once

#include "server/service/state.h"

/* Initialize the three pointers, and the rest to zero. */
struct reply {
    struct service *service;
    struct exchange *exchange;
    struct arena *arena;

    /* The payload: a buffer from malloc for each download. */
    LIST(struct segment {
        void *data;
        size_t bytes;
    })
    segments;
    size_t head_bytes, payload_bytes;
};

/* Whether the payload can take that many more bytes. */
bool reply_has_room(const struct reply *reply, size_t bytes);

/* Only inside the arena's guard. These fail if the frame would become too large. */

/* Appends a segment to the payload, and returns its buffer for a download to fill. */
void *reply_add_segment(struct reply *reply, size_t bytes);
/* Counts a command's result toward the size of the frame. */
void reply_add_result(struct reply *reply, const C32__V1__Result *result);

/* Adds the error to `message`, and sends it with the first `segment_count` segments. Frees all the
 * segments. Invalid UTF-8 in the error is replaced. */
void reply_send(struct reply *reply, C32__V1__Reply *message, int segment_count,
                struct error *error);
/* Answers a request for which no job could be allocated. */
void reply_send_no_memory(struct service *service, struct exchange *exchange);
