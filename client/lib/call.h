/* A call: one frame to the server, and its reply. */
#pragma once

#include "client/lib/conn.h"

/* A message of c32.proto as a compound literal: MESSAGE(Open, open, .keep = true). Strings that
 * are left out are NULL, which is packed as "". */
#define MESSAGE(Type, name, ...)                                                                   \
    ((C32__V1__##Type){.base = PROTOBUF_C_MESSAGE_INIT(&c32__v1__##name##__descriptor),            \
                       __VA_ARGS__})
#define COMMAND(KIND, ...)                                                                         \
    MESSAGE(Command, command, .kind_case = C32__V1__COMMAND__KIND_##KIND, __VA_ARGS__)
#define BY_HANDLE(id)                                                                              \
    MESSAGE(Object, object, .kind_case = C32__V1__OBJECT__KIND_HANDLE, .handle = (id))
#define BY_NAME(text)                                                                              \
    MESSAGE(Object, object, .kind_case = C32__V1__OBJECT__KIND_NAME, .name = (char *)(text))

#define FREE_COMMAND(id)                                                                           \
    COMMAND(FREE, .free = &MESSAGE(Free, free, .n_objects = 1,                                     \
                                   .objects = (C32__V1__Object *[]){&BY_HANDLE(id)}))

/* That field of a command's result. 0, with c32_error() set, if the server sent something else. */
#define RESULT(call, index, KIND, field)                                                           \
    (call_has_result(call, index, C32__V1__RESULT__KIND_##KIND)                                    \
         ? (call)->reply->results[index]->field                                                    \
         : 0)

#define fail_garbled() fail(C32_INTERNAL, "the server's reply does not fit the request")

struct piece {
    const void *data;
    size_t size;
};

/* What to send. The pieces, one after another, are the payload. */
struct outgoing {
    C32__V1__Command **commands;
    size_t command_count;
    const struct piece *pieces;
    size_t piece_count;
    uint32_t deadline_ms;
    bool control; /* the library's own: it neither waits for room nor heeds the interrupt */
};

struct call {
    c32_conn *conn;
    uint64_t tag;
    bool control;
    int timeout_ms;
    nng_ctx context;
    nng_aio *sending, *receiving;
    bool done;         /* under conn->mutex: `receiving` has finished */
    bool wanted;       /* as an orphan it is left to finish */
    struct call *next; /* among the orphans */

    /* Once call_wait has read the reply. */
    struct arena arena;
    struct frame frame;
    C32__V1__Reply *reply; /* NULL if none came */
};

/* Copies all that it sends. Waits only if the server has as many requests as it takes. */
c32_status call_start(c32_conn *conn, const struct outgoing *outgoing, struct call **call);
/* True once call_wait would not wait. */
bool call_poll(struct call *call, int milliseconds);
/* Heeds the connection's timeout and interrupt. Gives the reply's status, or why there is none. */
c32_status call_wait(struct call *call);
/* Asks the server to stop it. */
c32_status call_cancel(const struct call *call);

/* Drops the reply, or the wait for it. Handles that the reply gave live on. */
void call_free(struct call *call);
/* Also frees those handles. A call still in flight is cancelled, and left to the keeper. Keeps
 * c32_error() as it is. */
void call_abandon(struct call *call);

/* One command, sent and waited for. On success *kept, unless that is NULL, is the caller's. */
c32_status call_once(c32_conn *conn, C32__V1__Command *command, struct call **kept);
/* The same for the library's own purposes. With no command it only renews the lease. */
c32_status call_control(c32_conn *conn, C32__V1__Command *command, int timeout_ms,
                        struct call **kept);
/* One command whose result is a handle. */
c32_status call_for_handle(c32_conn *conn, C32__V1__Command *command, uint64_t *handle);
c32_status call_to_free(c32_conn *conn, uint64_t handle);
/* Frees a handle of the library's own, and keeps c32_error() as it is. */
void call_to_drop(c32_conn *conn, uint64_t handle);

bool call_has_result(const struct call *call, size_t index, C32__V1__Result__KindCase kind);
/* Where the reply holds the array's data, which must be of that size. NULL if it is garbled. */
const uint8_t *call_payload(const struct call *call, const C32__V1__Array *array, size_t size);
