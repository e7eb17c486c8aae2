/* A lane is a stream, and its fences are a ring of events. For the worker thread alone. */
#pragma once

#include "server/backend/cuda/driver.h"
#include "server/backend/device.h"

enum { LANE_EVENTS = 256 };

struct cuda_lane {
    CUstream stream;
    CUevent events[LANE_EVENTS];
    uint64_t marked, passed; /* serials */
};

/* On a zeroed lane, which needs closing even if this fails. */
bool lane_open(struct cuda_lane *lane, struct error *error);
void lane_close(struct cuda_lane *lane);

/* Its serial is the new lane->marked. */
bool lane_mark(struct cuda_lane *lane, struct error *error);
/* Raises lane->passed to the serial if the device is that far, or has been waited for. */
bool lane_reach(struct cuda_lane *lane, uint64_t serial, bool wait, struct error *error);
bool lane_follow(struct cuda_lane *lane, const struct cuda_lane *leader, uint64_t serial,
                 struct error *error);
