#include "server/backend/cuda/lanes.h"

bool lane_open(struct cuda_lane *lane, struct error *error)
{
    CUresult result = cuStreamCreate(&lane->stream, CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < LANE_EVENTS && result == CUDA_SUCCESS; i++)
        result = cuEventCreate(&lane->events[i], CU_EVENT_DISABLE_TIMING);
    return driver_check(result, "create a stream", error);
}

void lane_close(struct cuda_lane *lane)
{
    for (int i = 0; i < LANE_EVENTS && lane->events[i]; i++)
        cuEventDestroy(lane->events[i]);
    if (lane->stream)
        cuStreamDestroy(lane->stream);
}

bool lane_mark(struct cuda_lane *lane, struct error *error)
{
    uint64_t serial = lane->marked + 1;
    if (serial > LANE_EVENTS && !lane_reach(lane, serial - LANE_EVENTS, true, error))
        return false;
    if (!driver_check(cuEventRecord(lane->events[serial % LANE_EVENTS], lane->stream),
                      "mark a stream", error))
        return false;
    lane->marked = serial;
    return true;
}

bool lane_reach(struct cuda_lane *lane, uint64_t serial, bool wait, struct error *error)
{
    if (serial <= lane->passed)
        return true;
    CUevent event = lane->events[serial % LANE_EVENTS];
    CUresult result = wait ? cuEventSynchronize(event) : cuEventQuery(event);
    if (result == CUDA_SUCCESS)
        lane->passed = serial;
    return result == CUDA_ERROR_NOT_READY || driver_check(result, "finish the GPU's work", error);
}

bool lane_follow(struct cuda_lane *lane, const struct cuda_lane *leader, uint64_t serial,
                 struct error *error)
{
    return serial <= leader->passed || lane == leader ||
           driver_check(cuStreamWaitEvent(lane->stream, leader->events[serial % LANE_EVENTS], 0),
                        "order two streams", error);
}
