/* A lane is a stream, and its fences are a ring of events. For the worker thread alone. */
#pragma once

#include "server/backend/cuda/runtime/driver.h"
#include "server/backend/device.h"

enum { LANE_EVENTS = 256, STAGED_BYTES = 64 << 10, STAGING_BYTES = 1 << 20, MAX_STAGED = 1024 };

struct cuda_lane {
    CUstream stream;
    CUevent events[LANE_EVENTS];
    uint64_t marked, passed; /* serials */

    /* A copy to pageable memory would block until the stream has drained. So small ones go to
     * pinned memory, and from there to their place when the next fence is passed. */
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

/* On a zeroed lane, which needs closing even if this fails. */
bool lane_open(struct cuda_lane *lane, struct error *error);
void lane_close(struct cuda_lane *lane);

/* Its serial is the new lane->marked. */
bool lane_mark(struct cuda_lane *lane, struct error *error);
/* Raises lane->passed to the serial if the device is that far, or has been waited for. */
bool lane_reach(struct cuda_lane *lane, uint64_t serial, bool wait, struct error *error);

bool lane_download(struct cuda_lane *lane, void *host, CUdeviceptr from, size_t bytes,
                   struct error *error);
