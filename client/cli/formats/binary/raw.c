/* Raw samples: little-endian unless endian= says otherwise, I before Q, and with no header that we
 * can read. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/formats/binary/dense.h"
#include "client/cli/formats/core/samples.h"

enum { LOOKED_AT_BYTES = 512, LEAST_TEXT_BYTES = 64 };

static const struct file_signature {
    size_t at;
    const char *bytes, *what;
} signatures[] = {
    {0, "\x93NUMPY", "a .npy file"},           {8, "WAVE", "a .wav file"},
    {0, "\x89HDF\r\n", "a .h5 file"},          {0, "MATLAB ", "a .mat file"},
    {0, "PK\x03\x04", "a zip archive"},        {0, "\x1f\x8b\x08", "a gzip archive"},
    {0, "\x28\xb5\x2f\xfd", "a zstd archive"}, {0},
};

/* Any bytes are valid samples, so only a magic number or plain text can reveal a wrong
 * extension. Returns what the file starts as, or NULL. */
static const char *recognise(FILE *file)
{
    char start[LOOKED_AT_BYTES] = {0};
    ssize_t size = pread(fileno(file), start, sizeof start, 0), plain = 0;
    for (const struct file_signature *each = signatures; each->bytes; each++)
        if (memcmp(start + each->at, each->bytes, strlen(each->bytes)) == 0)
            return each->what;
    while (plain < size &&
           (isprint((unsigned char)start[plain]) || isspace((unsigned char)start[plain])))
        plain++;
    return plain == size && size >= LEAST_TEXT_BYTES && memchr(start, '\n', size) ? "text" : NULL;
}

static bool raw_open(struct reader *reader)
{
    const struct location *location = reader->location;
    struct dense *dense = dense_open(reader, location->path);
    if (!dense)
        return false;
    const char *other = location->format_named || location->header ? NULL : recognise(dense->file);
    if (other)
        return complain(location,
                        "it begins as %s does, and not as raw samples: rename or unpack it, or say "
                        "what it is with ,format=NAME",
                        other);
    int64_t bytes = dense_bytes_left(dense);
    if (bytes != UNKNOWN_EXTENT && bytes < location->header)
        return complain(location, "it has %" PRId64 " bytes, fewer than header=", bytes);
    if (!dense_skip_bytes(reader, location->header))
        return false;

    reader->type = (c32_type){location->format->dtype, 1, {UNKNOWN_EXTENT}};
    reader->is_capture = true;
    int widened_bits = location->format->unsigned_bits;
    dense->big_endian = location->big_endian;
    dense->widen = widened_bits ? dense_widen_unsigned : NULL;
    dense->sample_size =
        widened_bits ? 2 * (size_t)widened_bits / 8 : c32_dtype_size(reader->type.dtype);
    if (bytes != UNKNOWN_EXTENT) {
        int64_t size = (int64_t)dense->sample_size;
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
    if (writer->location->format->unsigned_bits) {
        location_say(writer->location, "this format can only be read: write .cs16");
        return 0;
    }
    if (!sample_is_complex(dtype) || sample_is_complex(held))
        return held;
    location_say(writer->location, "the result is complex, and %s is real: take real() or abs()",
                 c32_dtype_name(held));
    return 0;
}

static bool raw_write(struct writer *writer, const void *samples, size_t count)
{
    if (!writer->location->big_endian)
        return dense_write(writer, samples, count);
    c32_dtype dtype = writer->type.dtype;
    char swapped[1 << 16];
    for (size_t done = 0, total = count * c32_dtype_size(dtype), now; done < total; done += now) {
        now = total - done < sizeof swapped ? total - done : sizeof swapped;
        memcpy(swapped, (const char *)samples + done, now);
        dense_swap_bytes(swapped, now, c32_dtype_size(dtype) >> sample_is_complex(dtype));
        if (!dense_write_bytes(writer, swapped, now))
            return false;
    }
    return true;
}

const struct codec raw_codec = {.open = raw_open,
                                .read = dense_read,
                                .skip = dense_skip,
                                .close = dense_close,
                                .holds = raw_holds,
                                .write = raw_write};
