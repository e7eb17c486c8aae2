/* A stream is a stream, and its events are a ring of events. For the worker thread alone. */
#pragma once

#include "server/backend/cuda/runtime/driver.h"
#include "server/backend/device.h"

enum { STREAM_EVENTS = 256, STAGED_BYTES = 64 << 10, STAGING_BYTES = 1 << 20, MAX_STAGED = 1024 };

struct cuda_stream {
    CUstream handle;
    CUevent events[STREAM_EVENTS];
    uint64_t recorded, passed; /* serials */

    /* A copy to pageable memory would block until the stream has drained. So small ones go to
     * pinned memory, and from there to their place when the next event is passed. */
    char *staging;
    size_t staging_used;
    struct staged {
        uint64_t serial;
        void *destination;
        const char *data;
        size_t bytes;
    } staged[MAX_STAGED];
    int delivered, staged_count;
};

/* On a zeroed stream, which needs closing even if this fails. */
bool stream_open(struct cuda_stream *stream, struct error *error);
void stream_close(struct cuda_stream *stream);

/* Its serial is the new stream->recorded. */
bool stream_record(struct cuda_stream *stream, struct error *error);
/* Raises stream->passed to the serial if the device is that far, or has been waited for. */
bool stream_query(struct cuda_stream *stream, uint64_t serial, bool wait, struct error *error);

bool stream_download(struct cuda_stream *stream, void *host, CUdeviceptr from, size_t bytes,
                     struct error *error);
