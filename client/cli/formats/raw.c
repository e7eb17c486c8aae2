/* Raw samples: little-endian, I before Q, and with no header that we can read. */
#include <inttypes.h>

#include "client/cli/formats/dense.h"
#include "client/cli/formats/samples.h"

static bool raw_open(struct reader *reader)
{
    const struct location *location = reader->location;
    struct dense *dense = dense_open(reader, location->path);
    if (!dense)
        return false;
    int64_t bytes = dense_bytes_left(dense);
    if (bytes != UNKNOWN_EXTENT && bytes < location->header)
        return complain(location, "it has %" PRId64 " bytes, fewer than header=", bytes);
    dense->sample_size = 1;
    if (!dense_skip(reader, location->header))
        return false;

    reader->type = (c32_type){location->format->dtype, 1, {UNKNOWN_EXTENT}};
    if (bytes != UNKNOWN_EXTENT) {
        int64_t size = (int64_t)c32_dtype_size(reader->type.dtype);
        bytes -= location->header;
        reader->type.shape[0] = bytes / size;
        if (bytes % size && location->count == UNKNOWN_EXTENT)
            dense_warn_of_rest(reader, (size_t)(bytes % size));
    }
    return dense_start(reader);
}

static c32_dtype raw_holds(const struct writer *writer, c32_dtype dtype)
{
    c32_dtype held = writer->location->format->dtype;
    if (!sample_is_complex(dtype) || sample_is_complex(held))
        return held;
    location_say(writer->location, "the result is complex, and %s is real: take real() or abs()",
                 c32_dtype_name(held));
    return 0;
}

const struct codec raw_codec = {.open = raw_open,
                                .read = dense_read,
                                .skip = dense_skip,
                                .close = dense_close,
                                .holds = raw_holds,
                                .write = dense_write};
