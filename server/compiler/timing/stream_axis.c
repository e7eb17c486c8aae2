/* Follows a stream's time axis through a graph, to learn which chunk sizes keep its hops and
 * decimations in step from one chunk to the next. */
#include <stdlib.h>

#include "server/compiler/arrays/array.h"

int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

struct stream_axis decimate_stream_axis(struct lowering *g, int axis, int64_t samples, int64_t step)
{
    if (__builtin_mul_overflow(samples, step, &samples) || samples == 0)
        return (struct stream_axis){0};
    int64_t *multiple = &g->result->chunk_multiple;
    if (__builtin_mul_overflow(*multiple, samples / common_divisor(samples, *multiple), multiple))
        *multiple = INT64_MAX;
    return (struct stream_axis){.axis = axis, .samples = samples};
}

/* The view's time axis is the one with the longest step along the source's, which for frames is the
 * hop. */
struct stream_axis view_stream_axis(struct lowering *g, struct stream_axis stream,
                                    const struct view *view)
{
    if (!stream.samples)
        return stream;
    const int64_t *step = view->axes[stream.axis].step;
    int longest = 0;
    for (int axis = 1; axis < view->shape.rank; axis++)
        longest = llabs(step[axis]) > llabs(step[longest]) ? axis : longest;
    if (stream.spectrum)
        return (struct stream_axis){longest, llabs(step[longest]) == 1 ? stream.samples : 0, true};
    return decimate_stream_axis(g, longest, stream.samples, llabs(step[longest]));
}

static int64_t count_between(const struct shape *shape, int first, int end)
{
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= shape->extent[axis];
    return count;
}

/* The new time axis is the one with as many elements before it as the old one, which may have been
 * split or merged. */
struct stream_axis reshape_stream_axis(struct lowering *g, struct array x,
                                       const struct shape *shape)
{
    if (!x.stream.samples || x.stream.spectrum || size_of(x) == 0)
        return (struct stream_axis){0};
    int64_t before = count_between(shape_of(x), 0, x.stream.axis);
    int64_t after = count_between(shape_of(x), x.stream.axis + 1, rank_of(x));
    for (int axis = 0; axis < shape->rank; axis++) {
        if (count_between(shape, 0, axis) != before || shape->extent[axis] == 1)
            continue;
        int64_t later = count_between(shape, axis + 1, shape->rank);
        if (later % after == 0)
            return decimate_stream_axis(g, axis, x.stream.samples, later / after);
        if (after % later == 0 && x.stream.samples % (after / later) == 0)
            return (struct stream_axis){.axis = axis,
                                        .samples = x.stream.samples / (after / later)};
    }
    return (struct stream_axis){0};
}
