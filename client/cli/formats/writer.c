/* What writing has in common for every format: the file, the options, and changes of dtype. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/formats/counts.h"
#include "client/cli/formats/format.h"
#include "client/cli/formats/output.h"
#include "client/cli/formats/reshape.h"
#include "client/cli/formats/samples.h"

/* Scaled values with an exponent in this range are all exact in complex64. */
enum { LEAST_FLOAT_EXPONENT = -125, MOST_FLOAT_EXPONENT = 112 };

/* Ctrl-C needs no message, and neither does a reader of our output that has had enough. */
bool writer_failed(const struct writer *writer)
{
    return errno != EINTR && errno != EPIPE &&
           complain(writer->location, "cannot write: %s", strerror(errno));
}

c32_dtype writer_holds_floats(const struct writer *writer, c32_dtype dtype)
{
    (void)writer;
    if (sample_is_complex(dtype))
        return dtype == C32_COMPLEX128 ? dtype : C32_COMPLEX64;
    return dtype == C32_FLOAT64 || dtype == C32_INT32 || dtype == C32_INT64 ? C32_FLOAT64
                                                                            : C32_FLOAT32;
}

bool writer_open(struct writer *writer, const struct location *location)
{
    *writer = (struct writer){.location = location};
    if (location->format_guessed && location->companion)
        return complain(location, "to replace it, give its name with the extension");
    if (location->columns || location->decimal)
        return complain(location, "columns= and decimal= are for sources");
    if (!location->format->is_picture && !format_codec(location))
        return false;
    if (location->header || location->offset || location->count != UNKNOWN_EXTENT)
        return complain(location, "header=, offset= and count= are for sources: slice the result");
    const char *dot = strrchr(location->path, '.');
    if (location->format_guessed && dot && !strchr(dot, '/')) {
        location_say(location, "no format has the extension '%s': add ,format=NAME", dot);
        formats_list();
        return false;
    }
    if (location_is_standard(location) && isatty(STDOUT_FILENO))
        return complain(location,
                        "standard output is a terminal: leave out -o to print the result");
    if (location->companion &&
        !(writer->companion = output_create(location->companion, &writer->path)))
        return writer_failed(writer);
    writer->file = output_create(location->path, &writer->path);
    return writer->file || writer_failed(writer);
}

bool writer_begin(struct writer *writer, const c32_type *type, const int *exponent,
                  struct metadata metadata)
{
    const struct location *location = writer->location;
    const struct codec *codec = writer->codec = format_codec(location);
    if (!codec)
        return complain(location, "a stream cannot be drawn: write it to a file, and plot that");
    writer->given = type->dtype;
    writer->type = *type;
    writer->metadata = location_metadata(location, metadata);
    if (exponent)
        writer->type.dtype = *exponent >= LEAST_FLOAT_EXPONENT && *exponent <= MOST_FLOAT_EXPONENT
                                 ? C32_COMPLEX64
                                 : C32_COMPLEX128;
    if (!reshape_apply(location, &writer->type))
        return false;
    writer->type.dtype = codec->holds(writer, writer->type.dtype);
    return writer->type.dtype && (!codec->begin || codec->begin(writer));
}

static bool pass_on(struct writer *writer, const void *samples, size_t count)
{
    bool good = writer->codec->write(writer, samples, count);
    writer->written += (int64_t)count;
    return good;
}

bool writer_write(struct writer *writer, const void *samples, size_t count, int exponent)
{
    int64_t total = total_samples(&writer->type);
    if (total != UNKNOWN_EXTENT && (int64_t)count > total - writer->written)
        return complain(writer->location, "there are more samples than shape %s holds",
                        shape_string(&writer->type).text);
    if (writer->given == writer->type.dtype)
        return !count || pass_on(writer, samples, count);
    _Alignas(16) char converted[1 << 16];
    size_t most = sizeof converted / c32_dtype_size(writer->type.dtype);
    for (size_t done = 0; done < count; done += most) {
        size_t now = count - done < most ? count - done : most;
        for (size_t i = 0; i < now; i++)
            counts_put(writer, converted, i,
                       sample_get(writer->given, samples, done + i, exponent));
        if (!pass_on(writer, converted, now))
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
    if (writer->codec->finish && !writer->codec->finish(writer))
        return false;
    if (fflush(writer->file) != 0)
        return writer_failed(writer);
    return counts_report(writer);
}
