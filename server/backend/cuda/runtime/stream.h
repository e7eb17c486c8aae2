/* A CUDA stream, with a ring of CUDA events that stand behind the serials of `struct event`. The
 * GPU (gpu.h) owns its streams, and only its worker's thread uses them. */
#pragma once

#include "server/backend/cuda/runtime/driver.h"
#include "server/backend/cuda/runtime/jit/compiler.h"
#include "server/backend/device.h"

enum { STREAM_EVENTS = 256, STAGED_BYTES = 64 << 10, STAGING_BYTES = 1 << 20, MAX_STAGED = 1024 };

struct cuda_stream {
    CUstream handle;
    CUevent events[STREAM_EVENTS];
    uint64_t recorded, completed; /* serials of the latest event recorded, and seen complete */

    /* A download to pageable memory would block until the stream has drained. So small ones are
     * staged in pinned memory, and copied to their destination when the next event completes. */
    char *staging;
    size_t staging_used;
    struct staged {
        uint64_t serial; /* of the first event after it */
        void *destination;
        const char *data;
        size_t bytes;
    } staged[MAX_STAGED];
    int delivered, staged_count;

    /* A kernel that writes to the staging memory ends some microseconds sooner than a copy engine
     * would: see stream_copy_kernel. The stream's owner may set it, and keeps it loaded. */
    CUfunction copy_words;
};

/* On a zeroed stream, which needs closing even if this fails. */
bool stream_open(struct cuda_stream *stream, struct error *error);
/* The source of `copy_words`. That is only for the stream that runs kernels: on another, a copy
 * should not wait for a free multiprocessor. */
struct source stream_copy_kernel(int architecture);
void stream_close(struct cuda_stream *stream);

/* Records an event, whose serial is the new stream->recorded. */
bool stream_record(struct cuda_stream *stream, struct error *error);
/* Raises stream->completed to the serial if that event is complete. False only on an error. */
bool stream_query(struct cuda_stream *stream, uint64_t serial, struct error *error);
/* The same, but it blocks until the event is complete. */
bool stream_wait(struct cuda_stream *stream, uint64_t serial, struct error *error);

/* The data is in `host` once a later event has been seen complete. */
bool stream_download(struct cuda_stream *stream, void *host, CUdeviceptr from, size_t bytes,
                     struct error *error);
