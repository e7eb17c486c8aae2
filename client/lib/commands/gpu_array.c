/* Moves arrays in from, and out to, the program's GPU memory. Each transfer takes the best of three
 * ways: the daemon maps that memory, or it is staged in memory from c32_gpu_alloc, or it goes
 * through the host.
 *
 * The two processes are kept in order by waiting on the host. An event between them would cost two
 * changes of context on the GPU, and would never come if one of them died. */
#include <stdlib.h>

#include "client/lib/base/type.h"
#include "client/lib/connection/call.h"
#include "client/lib/gpu/mappings.h"

enum { HOST_PIECE_BYTES = 32 << 20 };

/* As gpu_range_acquire, and waits for the stream. */
static c32_status acquire_after(c32_conn *conn, const void *data, size_t size, void *stream,
                                struct gpu_range *range)
{
    c32_status status =
        gpu_range_acquire(conn, data, size, range) ?: cuda_wait(range->ordinal, stream);
    if (status)
        gpu_range_release(range, true);
    return status;
}

/* Frees it during a clean-up, and leaves c32_error() unchanged. */
static void drop_staging(void *staging)
{
    struct error kept = *failure_last();
    c32_gpu_free(staging);
    *failure_last() = kept;
}

static c32_status through_host(c32_conn *conn, c32_array array, bool reading, size_t offset,
                               int ordinal, char *data, size_t size, void *stream)
{
    void *host = malloc(size < HOST_PIECE_BYTES ? size : HOST_PIECE_BYTES);
    c32_status status = host ? C32_OK : fail_no_memory();
    for (size_t done = 0, piece; done < size && !status; done += piece) {
        piece = size - done < HOST_PIECE_BYTES ? size - done : HOST_PIECE_BYTES;
        if (reading)
            status = c32_array_read(conn, array, offset + done, host, piece)
                         ?: cuda_copy(ordinal, data + done, host, piece, stream);
        else
            status = cuda_copy(ordinal, host, data + done, piece, stream)
                         ?: c32_array_write(conn, array, offset + done, host, piece);
    }
    free(host);
    return status;
}

/* ---- In ---- */

static c32_status stage(c32_conn *conn, int ordinal, const void *data, size_t size, void *stream,
                        void **copy)
{
    c32_status status =
        c32_gpu_alloc(conn, ordinal, size, copy) ?: cuda_copy(ordinal, *copy, data, size, stream);
    if (status) {
        drop_staging(*copy);
        *copy = NULL;
    }
    return status;
}

c32_status c32_gpu_stage(c32_conn *conn, const void *data, size_t size, void *stream, void **copy)
{
    *copy = NULL;
    struct gpu_range range;
    c32_status status = gpu_range_acquire(conn, data, size, &range);
    if (!status && !range.mapping)
        return stage(conn, range.ordinal, data, size, stream, copy);
    gpu_range_release(&range, true);
    return status;
}

/* Releases the range. */
static c32_status create(c32_conn *conn, const c32_type *type, struct gpu_range *range, bool borrow,
                         c32_array *array)
{
    C32__V1__ArrayType wire = type_to_wire(type);
    C32__V1__Create create = MESSAGE(Create, create, .type = &wire, .data = &range->span,
                                     .keep = true, .borrow = borrow);
    struct remote_call *call;
    c32_status status = call_once(conn, &COMMAND(CREATE, .create = &create), &call);
    gpu_range_release(range, true); /* the daemon only reads it, for an array that nobody gets */
    if (status)
        return status;
    const C32__V1__Array *made = RESULT(call, 0, ARRAY, array);
    array->id = made ? made->handle : 0;
    call_free(call);
    return array->id ? C32_OK : fail_bad_reply();
}

c32_status c32_gpu_borrow(c32_conn *conn, const c32_type *type, const void *data, void *stream,
                          c32_array *array)
{
    array->id = 0;
    size_t size;
    c32_status status = c32_type_bytes(type, &size);
    if (status || !size)
        return status ?: c32_array_create(conn, type, array);
    struct gpu_range range;
    if ((status = acquire_after(conn, data, size, stream, &range)) || !range.mapping)
        return status
                   ?: fail(C32_UNSUPPORTED, "%s cannot map the GPU memory at %p", conn->url, data);
    return create(conn, type, &range, true, array);
}

c32_status c32_gpu_upload(c32_conn *conn, const c32_type *type, const void *data, void *stream,
                          c32_array *array)
{
    array->id = 0;
    size_t size;
    c32_status status = c32_type_bytes(type, &size);
    if (status || !size)
        return status ?: c32_array_create(conn, type, array);
    struct gpu_range range;
    if ((status = acquire_after(conn, data, size, stream, &range)) || range.mapping)
        return status ?: create(conn, type, &range, false, array);
    if (gpu_device_name(conn, range.ordinal)) {
        void *copy;
        status = stage(conn, range.ordinal, data, size, stream, &copy) ?: gpu_range_acquire(conn, copy, size, &range) ?: create(conn, type, &range, false, array);
        drop_staging(copy);
        return status;
    }
    status = c32_array_create(conn, type, array)
                 ?: through_host(conn, *array, false, 0, range.ordinal, (char *)data, size, stream);
    if (status) {
        call_drop_handle(conn, array->id);
        array->id = 0;
    }
    return status;
}

/* ---- Out ---- */

/* Releases the range. */
static c32_status read_into(c32_conn *conn, c32_array array, size_t offset, struct gpu_range *range)
{
    C32__V1__Read read = MESSAGE(Read, read, .array = &BY_HANDLE(array.id), .offset = offset,
                                 .length = range->span.length, .into = &range->span);
    c32_status status = call_once(conn, &COMMAND(READ, .read = &read), NULL);
    gpu_range_release(range, status == C32_OK);
    return status;
}

c32_status c32_gpu_read(c32_conn *conn, c32_array array, size_t offset, void *data, size_t size,
                        void *stream)
{
    if (!size)
        return conn_check(conn);
    struct gpu_range range;
    c32_status status = acquire_after(conn, data, size, stream, &range);
    if (status || range.mapping)
        return status ?: read_into(conn, array, offset, &range);
    int ordinal = range.ordinal;
    if (!gpu_device_name(conn, ordinal))
        return through_host(conn, array, true, offset, ordinal, data, size, stream);
    void *staging;
    status = c32_gpu_alloc(conn, ordinal, size, &staging) ?: gpu_range_acquire(conn, staging, size, &range) ?: read_into(conn, array, offset, &range) ?: cuda_copy(ordinal, data, staging, size, stream);
    drop_staging(staging);
    return status;
}
