/* Creates, opens and frees arrays on the server, and transfers their bytes. */
#include <string.h>

#include "client/lib/base/info.h"
#include "client/lib/base/type.h"
#include "client/lib/connection/call.h"
#include "client/lib/connection/releases.h"
#include "client/lib/connection/shared_memory.h"

enum { WINDOW = 4 }; /* chunks in flight: enough to keep both ends and the wire busy */

/* ---- Transfers ---- */

struct transfer {
    c32_conn *conn;
    c32_array array;
    bool reading;
    size_t offset;
    uint8_t *data; /* the destination if `reading`; otherwise the source, which is not changed */
};

struct chunk {
    struct remote_call *call;
    size_t start, size;
    bool shared;
};

static c32_status start_chunk(const struct transfer *transfer, struct chunk *chunk,
                              C32__V1__Span span)
{
    C32__V1__Object array = BY_HANDLE(transfer->array.id);
    size_t offset = transfer->offset + chunk->start;
    C32__V1__Write write = MESSAGE(Write, write, .array = &array, .offset = offset, .data = &span);
    C32__V1__Read read = MESSAGE(Read, read, .array = &array, .offset = offset,
                                 .length = chunk->size, .into = chunk->shared ? &span : NULL);
    C32__V1__Command *command =
        transfer->reading ? &COMMAND(READ, .read = &read) : &COMMAND(WRITE, .write = &write);
    struct outgoing outgoing = {.commands = &command,
                                .command_count = 1,
                                .segments =
                                    &(struct segment){transfer->data + chunk->start, chunk->size},
                                .segment_count = !transfer->reading && !chunk->shared};
    return call_start(transfer->conn, &outgoing, &chunk->call);
}

static c32_status finish_chunk(const struct transfer *transfer, const struct chunk *chunk)
{
    c32_status status = call_wait(chunk->call);
    if (status || !transfer->reading || chunk->shared)
        return status;
    const C32__V1__Array *array = RESULT(chunk->call, 0, ARRAY, array);
    const uint8_t *payload = array ? call_payload(chunk->call, array, chunk->size) : NULL;
    if (!payload)
        return C32_INTERNAL;
    memcpy(transfer->data + chunk->start, payload, chunk->size);
    return C32_OK;
}

static c32_status run_transfer(const struct transfer *transfer, size_t size)
{
    c32_conn *conn = transfer->conn;
    c32_status status = conn_check(conn);
    if (status || (size && !transfer->data))
        return status ?: fail(C32_INVALID, "the data of a transfer is NULL");
    C32__V1__Span span;
    bool shared = shared_find(conn, transfer->data, size, &span);
    size_t step = shared ? size : conn->limits.chunk_bytes;

    struct chunk window[WINDOW] = {0};
    for (size_t turn = 0, sent = 0, open = 0; open || (sent < size && !status); turn++) {
        struct chunk *chunk = &window[turn % WINDOW];
        if (chunk->call) {
            status = status ?: finish_chunk(transfer, chunk);
            call_free(chunk->call);
            chunk->call = NULL;
            open--;
        }
        if (sent < size && !status) {
            *chunk = (struct chunk){NULL, sent, size - sent < step ? size - sent : step, shared};
            status = start_chunk(transfer, chunk,
                                 shared ? span : MESSAGE(Span, span, .length = chunk->size));
            sent += chunk->size;
            open += !status;
        }
    }
    return status;
}

c32_status c32_array_write(c32_conn *conn, c32_array array, size_t offset, const void *data,
                           size_t size)
{
    return run_transfer(&(struct transfer){conn, array, false, offset, (uint8_t *)data}, size);
}

c32_status c32_array_read(c32_conn *conn, c32_array array, size_t offset, void *data, size_t size)
{
    return run_transfer(&(struct transfer){conn, array, true, offset, data}, size);
}

/* ---- Handles ---- */

static c32_status call_for_array(c32_conn *conn, const struct outgoing *outgoing, c32_array *array)
{
    struct remote_call *call;
    c32_status status = call_start(conn, outgoing, &call);
    if (status)
        return status;
    C32__V1__Array *result = (status = call_wait(call)) ? NULL : RESULT(call, 0, ARRAY, array);
    if (result) {
        array->id = result->handle;
        result->handle = 0;
    }
    call_abandon(call);
    return status ?: array->id ? C32_OK : fail_bad_reply();
}

/* Sends `data` in the same request if it fits. *left is the number of bytes still to be written. */
static c32_status create(c32_conn *conn, const c32_type *type, const void *data, c32_array *array,
                         size_t *left)
{
    array->id = 0;
    c32_status status = conn_check(conn) ?: c32_type_bytes(type, left);
    if (status)
        return status;
    C32__V1__ArrayType wire = type_to_wire(type);
    C32__V1__Span span = MESSAGE(Span, span, .length = *left);
    C32__V1__Create create =
        MESSAGE(Create, create, .type = &wire, .keep = true, .device = conn_device(conn));
    if (data && (shared_find(conn, data, *left, &span) || *left <= conn->limits.chunk_bytes)) {
        create.data = &span;
        *left = 0;
    }
    C32__V1__Command *command = &COMMAND(CREATE, .create = &create);
    struct outgoing outgoing = {.commands = &command,
                                .command_count = 1,
                                .segments = &(struct segment){data, span.length},
                                .segment_count = create.data && !span.memory};
    return call_for_array(conn, &outgoing, array);
}

c32_status c32_array_create(c32_conn *conn, const c32_type *type, c32_array *array)
{
    return create(conn, type, NULL, array, &(size_t){0});
}

c32_status c32_upload(c32_conn *conn, const c32_type *type, const void *data, c32_array *array)
{
    size_t left;
    c32_status status =
        create(conn, type, data, array, &left) ?: c32_array_write(conn, *array, 0, data, left);
    if (status) {
        call_drop_handle(conn, array->id);
        array->id = 0;
    }
    return status;
}

c32_status c32_name_open(c32_conn *conn, const char *name, c32_array *array)
{
    array->id = 0;
    C32__V1__Command *command =
        &COMMAND(OPEN, .open = &MESSAGE(Open, open, .array = &BY_NAME(name), .keep = true));
    return call_for_array(conn, &(struct outgoing){.commands = &command, .command_count = 1},
                          array);
}

c32_status c32_array_describe(c32_conn *conn, c32_array array, c32_type *type, c32_info **info)
{
    if (info)
        *info = NULL;
    struct remote_call *call;
    c32_status status = call_once(
        conn, &COMMAND(OPEN, .open = &MESSAGE(Open, open, .array = &BY_HANDLE(array.id))), &call);
    if (status)
        return status;
    const C32__V1__Array *found = RESULT(call, 0, ARRAY, array);
    status = found ? type_from_wire(found->type, type ? type : &(c32_type){0}) : C32_INTERNAL;
    if (!status && info)
        status = info_from_message(found, NULL, info);
    call_free(call);
    return status;
}

c32_status c32_array_free(c32_conn *conn, c32_array array)
{
    return call_free_handle(conn, array.id);
}

void c32_array_release(c32_conn *conn, c32_array array)
{
    if (array.id && conn && !conn_forked() && conn->connected)
        releases_add(conn, array.id);
}
