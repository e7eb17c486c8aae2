#include "server/backend/cuda/runtime/lanes.h"

#include <string.h>

bool lane_open(struct cuda_lane *lane, struct error *error)
{
    CUresult result = cuStreamCreate(&lane->stream, CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < LANE_EVENTS && result == CUDA_SUCCESS; i++)
        result = cuEventCreate(&lane->events[i], CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS)
        result = cuMemAllocHost((void **)&lane->staging, STAGING_BYTES);
    return driver_check(result, "create a stream", error);
}

void lane_close(struct cuda_lane *lane)
{
    for (int i = 0; i < LANE_EVENTS && lane->events[i]; i++)
        cuEventDestroy(lane->events[i]);
    if (lane->staging)
        cuMemFreeHost(lane->staging);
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

static void pass(struct cuda_lane *lane, uint64_t serial)
{
    lane->passed = serial;
    for (; lane->delivered < lane->staged_count; lane->delivered++) {
        const struct staged *staged = &lane->staged[lane->delivered];
        if (staged->serial > serial)
            return;
        memcpy(staged->destination, staged->data, staged->bytes);
    }
    lane->delivered = lane->staged_count = 0;
    lane->staging_used = 0;
}

bool lane_reach(struct cuda_lane *lane, uint64_t serial, bool wait, struct error *error)
{
    if (serial <= lane->passed)
        return true;
    CUevent event = lane->events[serial % LANE_EVENTS];
    CUresult result = wait ? cuEventSynchronize(event) : cuEventQuery(event);
    if (result == CUDA_SUCCESS)
        pass(lane, serial);
    return result == CUDA_ERROR_NOT_READY || driver_check(result, "finish the GPU's work", error);
}

bool lane_download(struct cuda_lane *lane, void *host, CUdeviceptr from, size_t bytes,
                   struct error *error)
{
    bool staged = bytes <= STAGED_BYTES && lane->staging_used + bytes <= STAGING_BYTES &&
                  lane->staged_count < MAX_STAGED;
    char *to = staged ? lane->staging + lane->staging_used : host;
    if (!driver_check(cuMemcpyDtoHAsync(to, from, bytes, lane->stream), "copy from the GPU", error))
        return false;
    if (staged) {
        lane->staged[lane->staged_count++] = (struct staged){lane->marked + 1, host, to, bytes};
        lane->staging_used += array_padded(bytes);
    }
    return true;
}
