/* The part of writing that all formats share: the file, the options, and dtype conversion. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/formats/core/samples.h"
#include "client/cli/formats/counts.h"
#include "client/cli/formats/format.h"
#include "client/cli/formats/output.h"
#include "client/cli/formats/writer.h"

/* Scaled values with an exponent in this range are all exact in complex64. */
enum { LEAST_FLOAT_EXPONENT = -125, MOST_FLOAT_EXPONENT = 112 };

/* The libraries of modules write a file from its start, and go back to its header. */
static bool check_appending(const struct writer *writer)
{
    const struct format *format = writer->location->format;
    int fd = fileno(writer->file);
    struct stat status;
    if (!format->module || format->is_picture || fstat(fd, &status) != 0 ||
        !S_ISREG(status.st_mode) || (!status.st_size && !(fcntl(fd, F_GETFL) & O_APPEND)))
        return true;
    return complain(writer->location, "this format cannot be appended to a file: give it a name");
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
    if (location->is_archive)
        return complain(location, "an archive can only be read: write NAME.%s",
                        location->format->header_extension);
    if (location->companion &&
        !(writer->companion = output_create(location->companion, &writer->path)))
        return writer_failed(writer);
    writer->file = output_create(location->path, &writer->path);
    return writer->file ? check_appending(writer) : writer_failed(writer);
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
    if (!location_reshape(location, &writer->type))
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

bool writer_checkpoint(struct writer *writer)
{
    if (fflush(writer->file) != 0)
        return writer_failed(writer);
    writer->checkpoint_samples = writer->written;
    writer->checkpoint_bytes = ftello(writer->file);
    return true;
}

bool writer_roll_back(struct writer *writer)
{
    __fpurge(writer->file);
    clearerr(writer->file);
    writer->written = writer->checkpoint_samples;
    if (output_is_direct(writer->file) || !writer->written)
        return false;
    /* A module's library keeps its own count of what reached the file. */
    return writer->location->format->module ||
           (ftruncate(fileno(writer->file), writer->checkpoint_bytes) == 0 &&
            fseeko(writer->file, writer->checkpoint_bytes, SEEK_SET) == 0);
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
