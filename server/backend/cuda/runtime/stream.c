#include "server/backend/cuda/runtime/stream.h"

#include <string.h>

enum { COPY_THREADS = 256, KERNEL_COPY_BYTES = 16 << 10 };

struct source stream_copy_kernel(int architecture)
{
    static const char text[] =
        "extern \"C\" __global__ void copy_words(int *to, const int *from, unsigned count)\n"
        "{\n"
        "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
        "    if (i < count)\n"
        "        to[i] = from[i];\n"
        "}\n";
    return (struct source){text, "copy_words", .architecture = architecture};
}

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

static CUresult copy_to_staging(struct cuda_stream *stream, char *to, CUdeviceptr from,
                                size_t bytes)
{
    if (!stream->copy_words || !bytes || bytes > KERNEL_COPY_BYTES || (from | bytes) % 4)
        return cuMemcpyDtoHAsync(to, from, bytes, stream->handle);
    unsigned words = (unsigned)bytes / 4;
    return cuLaunchKernel(stream->copy_words, (words + COPY_THREADS - 1) / COPY_THREADS, 1, 1,
                          COPY_THREADS, 1, 1, 0, stream->handle, (void *[]){&to, &from, &words},
                          NULL);
}

bool stream_download(struct cuda_stream *stream, void *host, CUdeviceptr from, size_t bytes,
                     struct error *error)
{
    bool staged = bytes <= STAGED_BYTES && stream->staging_used + bytes <= STAGING_BYTES &&
                  stream->staged_count < MAX_STAGED;
    char *to = staged ? stream->staging + stream->staging_used : host;
    CUresult result = staged ? copy_to_staging(stream, to, from, bytes)
                             : cuMemcpyDtoHAsync(to, from, bytes, stream->handle);
    if (!driver_check(result, "copy from the GPU", error))
        return false;
    if (staged) {
        stream->staged[stream->staged_count++] =
            (struct staged){stream->recorded + 1, host, to, bytes};
        stream->staging_used += array_padded(bytes);
    }
    return true;
}
