/* What writing has in common for every format: the file, the options, and changes of dtype. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/formats/format.h"
#include "client/cli/formats/output.h"
#include "client/cli/formats/reshape.h"
#include "client/cli/formats/samples.h"

/* Scaled values with an exponent in this range are all exact in complex64. */
enum { LEAST_FLOAT_EXPONENT = -125, MOST_FLOAT_EXPONENT = 112 };

bool writer_open(struct writer *writer, const struct location *location)
{
    *writer = (struct writer){.location = location};
    if (!location->format->codec->write)
        return complain(location, "this format can only be read");
    if (location->header || location->offset || location->count != UNKNOWN_EXTENT)
        return complain(location, "header=, offset= and count= are for sources: slice the result");
    const char *dot = strrchr(location->path, '.');
    if (location->format_guessed && dot && !strchr(dot, '/'))
        return complain(location,
                        "no format has the extension '%s': add ,format=npy or another "
                        "that 'c32ctl --help' lists",
                        dot);
    if (location_is_standard(location) && isatty(STDOUT_FILENO))
        return complain(location,
                        "standard output is a terminal: leave out -o to print the result");
    writer->file = output_create(location->path, &writer->path);
    return writer->file || complain(location, "cannot write: %s", strerror(errno));
}

bool writer_begin(struct writer *writer, const c32_type *type, const int *exponent,
                  struct metadata metadata)
{
    const struct location *location = writer->location;
    const struct codec *codec = location->format->codec;
    writer->given = type->dtype;
    writer->type = *type;
    writer->metadata.sample_rate =
        location->sample_rate ? location->sample_rate : metadata.sample_rate;
    writer->metadata.frequency = location->frequency ? location->frequency : metadata.frequency;
    if (exponent)
        writer->type.dtype = *exponent >= LEAST_FLOAT_EXPONENT && *exponent <= MOST_FLOAT_EXPONENT
                                 ? C32_COMPLEX64
                                 : C32_COMPLEX128;
    if (!reshape_apply(location, &writer->type))
        return false;
    writer->type.dtype = codec->holds(writer, writer->type.dtype);
    return writer->type.dtype && (!codec->begin || codec->begin(writer));
}

bool writer_write(struct writer *writer, const void *samples, size_t count, int exponent)
{
    const struct codec *codec = writer->location->format->codec;
    writer->written += (int64_t)count;
    if (writer->given == writer->type.dtype)
        return !count || codec->write(writer, samples, count);
    _Alignas(16) char converted[1 << 16];
    size_t most = sizeof converted / c32_dtype_size(writer->type.dtype);
    for (size_t done = 0; done < count; done += most) {
        size_t now = count - done < most ? count - done : most;
        for (size_t i = 0; i < now; i++)
            writer->saturated +=
                !sample_put(writer->type.dtype, converted, i,
                            sample_get(writer->given, samples, done + i, exponent));
        if (!codec->write(writer, converted, now))
            return false;
    }
    return true;
}

bool writer_finish(struct writer *writer)
{
    const struct location *location = writer->location;
    int64_t row = row_samples(&writer->type);
    if (total_samples(&writer->type) == UNKNOWN_EXTENT)
        writer->type.shape[0] = row ? writer->written / row : 0;
    if (total_samples(&writer->type) != writer->written)
        return complain(location, "%" PRId64 " samples do not make shape %s", writer->written,
                        shape_string(&location->shape).text);
    if (location->format->codec->finish && !location->format->codec->finish(writer))
        return false;
    if (fflush(writer->file) != 0)
        return complain(location, "cannot write: %s", strerror(errno));

    const char *name = c32_dtype_name(writer->type.dtype);
    if (writer->saturated)
        location_say(location, "warning: %" PRId64 " samples did not fit %s: scale the result down",
                     writer->saturated, name);
    else if (sample_is_whole(writer->type.dtype) && !sample_is_whole(writer->given))
        location_say(location, "warning: samples were rounded to the whole counts of %s", name);
    return true;
}
