/* The part of reading that all formats share: the location's options, and truncated files. */
#include <inttypes.h>

#include "client/cli/formats/core/samples.h"
#include "client/cli/formats/format.h"
#include "client/cli/formats/reader.h"

static bool pass_over(struct reader *reader, int64_t count)
{
    const struct codec *codec = reader->codec;
    if (codec->skip && reader->type.shape[0] != UNKNOWN_EXTENT)
        return codec->skip(reader, count);
    _Alignas(16) char scrap[1 << 16];
    size_t most = sizeof scrap / c32_dtype_size(reader->type.dtype);
    for (size_t got = 0; count > 0; count -= (int64_t)got) {
        size_t wanted = (uint64_t)count < most ? (size_t)count : most;
        if (!codec->read(reader, scrap, wanted, &got))
            return false;
        if (got < wanted)
            return complain(reader->location, "it ends before offset=%" PRId64,
                            reader->location->offset);
    }
    return true;
}

static bool select_rows(struct reader *reader)
{
    const struct location *location = reader->location;
    int64_t *rows = &reader->type.shape[0], offset = location->offset, count = location->count;
    if (!offset && count == UNKNOWN_EXTENT)
        return true;
    if (reader->type.rank == 0)
        return complain(location, "a 0-d array has no axis for offset= and count=");
    if (*rows != UNKNOWN_EXTENT && offset + (count > 0 ? count : 0) > *rows)
        return complain(
            location, "offset= and count= reach to %" PRId64 ", but axis 0 has only %" PRId64 "%s",
            offset + (count > 0 ? count : 0), *rows,
            shape_is_row(&reader->type)
                ? ": it is a row, so slice it in the program, as in x[0, :100]"
                : "");
    int64_t skipped;
    if (__builtin_mul_overflow(offset, row_samples(&reader->type), &skipped))
        return complain(location, "offset= is too large");
    if (!pass_over(reader, skipped))
        return false;
    *rows = count != UNKNOWN_EXTENT ? count : *rows != UNKNOWN_EXTENT ? *rows - offset : *rows;
    return true;
}

static bool check_type(const struct reader *reader)
{
    c32_type type = reader->type;
    if (type.rank && type.shape[0] == UNKNOWN_EXTENT)
        type.shape[0] = 1;
    return c32_type_bytes(&type, &(size_t){0}) == C32_OK ||
           complain(reader->location, "%s", c32_error());
}

bool reader_open(struct reader *reader, const struct location *location)
{
    *reader = (struct reader){.location = location};
    if (location->format->is_picture)
        return complain(location, "a picture can only be written");
    if (location->header && location->format->codec != &raw_codec)
        return complain(location, "header= is for raw samples only");
    reader->codec = format_codec(location);
    if (!reader->codec || !reader->codec->open(reader) || !check_type(reader)) {
        if (reader->wrong_format && !location->quiet)
            formats_list();
        return false;
    }
    if (location->integers &&
        (!sample_is_whole(reader->type.dtype) || sample_is_complex(reader->type.dtype)))
        return complain(location, "samples=integers is for real samples in whole counts");
    reader->file_length = reader->type.shape[0];
    if (!select_rows(reader) || !check_type(reader))
        return false;
    const c32_type stored = reader->type;
    if (!location_reshape(location, &reader->type))
        return false;
    /* A file's own rate is that of its own axis 0. Otherwise rate= is that of the new shape. */
    const c32_type *timed = reader->sigmf || reader->metadata.sample_rate ? &stored : &reader->type;
    reader->channels = shape_is_row(timed) ? 1 : row_samples(timed);
    reader->left = total_samples(&reader->type);
    reader->metadata = location_metadata(location, reader->metadata);
    return true;
}

c32_type reader_sent_type(const struct reader *reader)
{
    c32_type type = reader->type;
    if (reader->is_capture && !reader->location->integers)
        type.dtype = sample_as_capture(type.dtype);
    return type;
}

bool reader_read(struct reader *reader, void *samples, size_t count, size_t *got)
{
    bool known = reader->left != UNKNOWN_EXTENT;
    if (known && count > (uint64_t)reader->left)
        count = (size_t)reader->left;
    *got = 0;
    if (count && !reader->codec->read(reader, samples, count, got))
        return false;
    reader->position += (int64_t)*got;
    if (*got == count) {
        reader->left -= known ? (int64_t)count : 0;
        return true;
    }
    reader->left = 0;
    if (known || reader->position % row_samples(&reader->type))
        return complain(reader->location,
                        "it is truncated: it ends after %" PRId64 " samples, within shape %s",
                        reader->position, shape_string(&reader->type).text);
    return true;
}

void reader_close(struct reader *reader)
{
    if (reader->codec)
        reader->codec->close(reader);
    reader->codec = NULL;
}
