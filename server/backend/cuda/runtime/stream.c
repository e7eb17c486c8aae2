#include "server/backend/cuda/runtime/stream.h"

#include <string.h>

bool stream_open(struct cuda_stream *stream, struct error *error)
{
    CUresult result = cuStreamCreate(&stream->handle, CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < STREAM_EVENTS && result == CUDA_SUCCESS; i++)
        result = cuEventCreate(&stream->events[i], CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS)
        result = cuMemAllocHost((void **)&stream->staging, STAGING_BYTES);
    return driver_check(result, "create a stream", error);
}

void stream_close(struct cuda_stream *stream)
{
    for (int i = 0; i < STREAM_EVENTS && stream->events[i]; i++)
        cuEventDestroy(stream->events[i]);
    if (stream->staging)
        cuMemFreeHost(stream->staging);
    if (stream->handle)
        cuStreamDestroy(stream->handle);
}

bool stream_record(struct cuda_stream *stream, struct error *error)
{
    uint64_t serial = stream->recorded + 1;
    /* The ring's slot is reused, so the event that it held must be complete. */
    if (serial > STREAM_EVENTS && !stream_wait(stream, serial - STREAM_EVENTS, error))
        return false;
    if (!driver_check(cuEventRecord(stream->events[serial % STREAM_EVENTS], stream->handle),
                      "record an event", error))
        return false;
    stream->recorded = serial;
    return true;
}

/* Notes that the event is complete, and hands over the staged downloads that came before it. */
static void complete(struct cuda_stream *stream, uint64_t serial)
{
    stream->completed = serial;
    for (; stream->delivered < stream->staged_count; stream->delivered++) {
        const struct staged *staged = &stream->staged[stream->delivered];
        if (staged->serial > serial)
            return;
        memcpy(staged->destination, staged->data, staged->bytes);
    }
    stream->delivered = stream->staged_count = 0;
    stream->staging_used = 0;
}

static bool check_event(struct cuda_stream *stream, uint64_t serial, bool wait, struct error *error)
{
    if (serial <= stream->completed)
        return true;
    CUevent event = stream->events[serial % STREAM_EVENTS];
    CUresult result = wait ? cuEventSynchronize(event) : cuEventQuery(event);
    if (result == CUDA_SUCCESS)
        complete(stream, serial);
    return result == CUDA_ERROR_NOT_READY || driver_check(result, "finish the GPU's work", error);
}

bool stream_query(struct cuda_stream *stream, uint64_t serial, struct error *error)
{
    return check_event(stream, serial, false, error);
}

bool stream_wait(struct cuda_stream *stream, uint64_t serial, struct error *error)
{
    return check_event(stream, serial, true, error);
}

bool stream_download(struct cuda_stream *stream, void *host, CUdeviceptr from, size_t bytes,
                     struct error *error)
{
    bool staged = bytes <= STAGED_BYTES && stream->staging_used + bytes <= STAGING_BYTES &&
                  stream->staged_count < MAX_STAGED;
    char *to = staged ? stream->staging + stream->staging_used : host;
    if (!driver_check(cuMemcpyDtoHAsync(to, from, bytes, stream->handle), "copy from the GPU",
                      error))
        return false;
    if (staged) {
        stream->staged[stream->staged_count++] =
            (struct staged){stream->recorded + 1, host, to, bytes};
        stream->staging_used += array_padded(bytes);
    }
    return true;
}
