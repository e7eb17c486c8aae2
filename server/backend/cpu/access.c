/* Elements that lie side by side are converted in place. All others pass through the staging
 * area, so that conversions know nothing of strides, and copies nothing of dtypes. */
#include "server/backend/cpu/access.h"

#include <string.h>

#include "server/backend/cpu/index.h"
#include "server/backend/cpu/report.h"

/* Where a block's elements are. */
struct location {
    char *buffer;
    size_t size; /* of an element */
    bool strided;
    struct affine affine; /* all of the index if it is strided */
};

static void locate(const struct frame *frame, const struct operation *operation,
                   const struct slot *values, struct location *location)
{
    int buffer = operation->access.buffer;
    location->size = dtypes[operation->access.dtype].size;
    location->strided = index_resolve(frame, &operation->index, values, &location->affine);
    if (buffer >= 0) {
        location->buffer = frame->buffers[buffer];
    } else {
        location->buffer = buffer == BUFFER_FEED ? frame->feed : frame->spectrum;
        location->affine.base -= frame->panel_start;
    }
}

static char *first_element(const struct location *location)
{
    return location->buffer + location->affine.base * (int64_t)location->size;
}

static void load_dense(const struct frame *frame, const struct operation *operation,
                       const struct location *location, const struct lanes *result)
{
    decode_loop *decode = frame->isa->decode[operation->access.dtype];
    const char *elements = first_element(location);
    int whole = frame->count & -GROUP;
    decode(result, elements, whole, operation->access.ahead);
    if (whole < frame->count) {
        struct lanes rest = lanes_from(result, operation->type, whole);
        memcpy(frame->staging, elements + whole * location->size,
               (size_t)(frame->count - whole) * location->size);
        decode(&rest, frame->staging, GROUP, 0);
    }
}

void access_load(const struct frame *frame, const struct operation *operation, struct slot *values)
{
    const struct box *box = &frame->block.box;
    decode_loop *decode = frame->isa->decode[operation->access.dtype];
    struct lanes *result = &values[operation->value].lanes;
    struct location at;
    locate(frame, operation, values, &at);
    if (!at.strided) {
        index_expand(frame, &operation->index, values, &at.affine, frame->places);
        gather_elements(at.size, frame->staging, at.buffer, frame->places, frame->count);
    } else if (affine_is_uniform(&at.affine, box)) {
        gather_elements(at.size, frame->staging, first_element(&at), (int64_t[GROUP]){0}, GROUP);
        result->uniform = true;
    } else if (box_is_dense(box, at.affine.stride)) {
        load_dense(frame, operation, &at, result);
        return;
    } else {
        int64_t dense[MAX_RANK];
        box_dense_strides(box, dense);
        box_copy(box, &(struct box_copy){at.size, frame->staging, dense, first_element(&at),
                                         at.affine.stride, .ahead = operation->access.ahead});
    }
    decode(result, frame->staging, result->uniform ? GROUP : whole_groups(frame->count), 0);
}

static void write_elements(const struct frame *frame, const struct operation *operation,
                           const struct slot *values, const int32_t *guard)
{
    const struct box *box = &frame->block.box;
    encode_loop *encode = frame->isa->encode[operation->access.dtype][operation->type];
    struct lanes value = values[operation->value].lanes;
    struct location at;
    locate(frame, operation, values, &at);
    bool streamed = operation->access.streamed;
    if (at.strided && !guard && !streamed && box_is_dense(box, at.affine.stride)) {
        int whole = frame->count & -GROUP;
        encode(first_element(&at), &value, whole);
        if (whole < frame->count) {
            struct lanes rest = lanes_from(&value, operation->type, whole);
            encode(frame->staging, &rest, GROUP);
            memcpy(first_element(&at) + whole * at.size, frame->staging,
                   (size_t)(frame->count - whole) * at.size);
        }
        return;
    }
    encode(frame->staging, &value, whole_groups(frame->count));
    if (at.strided && !guard) {
        int64_t dense[MAX_RANK];
        box_dense_strides(box, dense);
        box_copy(box,
                 &(struct box_copy){at.size, first_element(&at), at.affine.stride, frame->staging,
                                    dense, .copy_row = streamed ? frame->isa->stream : NULL});
    } else {
        index_expand(frame, &operation->index, values, &at.affine, frame->places);
        scatter_elements(at.size, at.buffer, frame->staging, frame->places, guard, frame->count);
    }
}

void access_store(const struct frame *frame, const struct operation *operation,
                  const struct slot *values)
{
    const int32_t *guard = NULL;
    if (operation->guard != NONE) {
        const struct lanes *flags = &values[operation->guard].lanes;
        if (flags->uniform && !lanes_get(flags, SCALAR_BOOL, 0).b)
            return;
        guard = flags->uniform ? NULL : (const int32_t *)flags->part[0];
    }
    write_elements(frame, operation, values, guard);
    if (operation->access.report != NONE)
        report_store(frame, operation, &values[operation->value].lanes, guard);
}
