/* Carries the metadata of SigMF recordings over to a result that was computed from them.
 * program/timing.c makes the origins, and the session owns them. The SigMF codec reads them when
 * it finishes a file. */
#pragma once

#include <jansson.h>

#include "client/cli/formats/core/codec.h"

/* Maps a result's samples to positions in one recording, counted in samples from its start. */
struct origin {
    const struct reader *reader; /* of the recording; it outlives the writer */
    double begin, end;           /* the part that the result is made from */
    /* If `located`, the result's sample k corresponds to position first + k * step. */
    bool located;
    double first, step;
    bool keeps_frequency, mirrored; /* as in the Timing of c32.proto */
    struct origin *next;
};

/* The fields of the writer's origins that are true of its samples, which have all been written.
 * It has "global", "captures" and "annotations", even with no origin. NULL if out of memory. */
json_t *origin_carry(const struct writer *writer);
