/* A probe lowers an op for a very long stream, to learn how it reaches along time. The values that
 * it builds are never computed. It lives in the lowering's arena. */
#pragma once

#include "server/compiler/stream/flow.h"
#include "server/compiler/stream/reach.h"

/* A value of the probe that has a reach. */
struct probed {
    struct reach reach;
    int64_t extent;   /* along its time axis, if it is local */
    int64_t size;     /* all its elements */
    bool is_long;     /* it grows with the stream, even if it is not local */
    bool only_counts; /* it is a recurrence that counts, and so can be told to go back */
};

struct probe {
    bool lowered;   /* if not, the op takes only chunks of some lengths, and the rest is not set */
    int64_t length; /* of the operands */
    struct term_tree results;
    struct probed *of_results; /* one for each leaf */
    /* The operand of each recurrence that the op has, in order. It is local if the recurrence runs
     * along the stream. */
    LIST(struct probed) recurrences;
    bool needs_state; /* one of those is a filter, for which no tail is long enough */

    /* What the local results need together. */
    bool has_local;
    bool has_ends;   /* some have a head or a tail */
    int64_t period;  /* their operands' elements, after which they all are in phase again */
    int64_t span;    /* see struct reach */
    int64_t overlap; /* whole periods that a window must share with the last, to go on from it */

    struct reach_table table;
};

struct probe probe_call(struct lowering *g, const struct stream_call *call);

/* The extent of a local value for operands of that length, which is whole periods. It is negative
 * if they are too short to give any elements. */
int64_t probed_extent(const struct probe *probe, const struct probed *value, int64_t length);
/* An array that stands for the stream, while a probe is being lowered. */
struct value *probe_placeholder(struct lowering *g, enum scalar type, const struct shape *shape,
                                struct reach reach);
