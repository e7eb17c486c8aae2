/* BART: column-major complex64 in NAME.cfl, and its extents under "# Dimensions" in NAME.hdr. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>

#include "client/cli/formats/binary/dense.h"
#include "client/cli/formats/text/lines.h"

static const char SECTION[] = "Dimensions", BLANKS[] = " \t";

/* As BART's own Python reader does, this drops the axes of extent 1 at the end. */
static bool read_extents(const struct location *header, const char *at, int line, c32_type *type)
{
    *type = (c32_type){C32_COMPLEX64, 1, {1}};
    for (int axis = 0; *(at += strspn(at, BLANKS)) != '\n'; axis++) {
        char *end;
        errno = 0;
        int64_t extent = strtoll(at, &end, 10);
        int length = (int)strcspn(at, " \t\n");
        if (end != at + length || errno || extent < 0)
            return complain(header, "line %d: '%.*s' is no extent", line, length, at);
        if (axis < C32_MAX_RANK)
            type->shape[axis] = extent;
        else if (extent != 1)
            return complain(header, "line %d: it has more than %d axes", line, C32_MAX_RANK);
        if (extent != 1)
            type->rank = axis + 1;
        at = end;
    }
    return true;
}

static bool read_header(const struct location *header, const char *text, c32_type *type)
{
    bool within = false;
    for (int line = 1; *text; text = line_after(text), line++) {
        const char *at = text + strspn(text, BLANKS);
        if (*at == '#')
            within |= strncasecmp(at + strspn(at, "# \t"), SECTION, strlen(SECTION)) == 0;
        else if (within && *at != '\n')
            return read_extents(header, at, line, type);
    }
    return complain(header, "it is not a BART header: it has no extents under '# %s'", SECTION);
}

static bool bart_open(struct reader *reader)
{
    const struct location *location = reader->location;
    char *text = lines_load(location->companion);
    bool good = text && read_header(FILE_AT(location->companion), text, &reader->type);
    free(text);
    struct dense *dense = good ? dense_open(reader, location->path) : NULL;
    if (!dense)
        return false;
    dense->column_major = true;
    int64_t bytes = dense_bytes_left(dense);
    if (!dense_start(reader))
        return false;
    int64_t needed = total_samples(&reader->type) * (int64_t)dense->sample_size;
    return bytes <= needed ||
           complain(location, "it has %" PRId64 " bytes, but its header's shape %s takes %" PRId64,
                    bytes, shape_string(&reader->type).text, needed);
}

static c32_dtype bart_holds(const struct writer *writer, c32_dtype dtype)
{
    (void)writer;
    (void)dtype;
    return C32_COMPLEX64;
}

/* With several axes, the file is mapped, and samples are written to it in column-major order. */
static bool bart_begin(struct writer *writer)
{
    int64_t count = total_samples(&writer->type);
    if (!count || row_samples(&writer->type) == 1)
        return true;
    if (count == UNKNOWN_EXTENT)
        return complain(writer->location, "it is column-major, so a stream can have only one axis");
    size_t size = c32_dtype_size(writer->type.dtype);
    int fd = fileno(writer->file);
    /* A full disk fails here, and not as a fault in the mapping. */
    if ((errno = posix_fallocate(fd, 0, count * (off_t)size)))
        return writer_failed(writer);
    char *data = mmap(NULL, count * size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    struct column_major *columns = writer->state =
        data == MAP_FAILED ? NULL : malloc(sizeof *columns);
    if (!columns)
        return writer_failed(writer);
    *columns = (struct column_major){writer->type, data, size, 0};
    return true;
}

static bool bart_write(struct writer *writer, const void *samples, size_t count)
{
    struct column_major *columns = writer->state;
    if (!columns)
        return dense_write(writer, samples, count);
    column_major_write(columns, samples, columns->size, count);
    return true;
}

static bool bart_finish(struct writer *writer)
{
    const c32_type *type = &writer->type;
    struct column_major *columns = writer->state;
    if (columns)
        munmap(columns->data, total_samples(type) * columns->size);
    free(columns);
    FILE *header = writer->companion;
    fprintf(header, "# %s\n", SECTION);
    for (int axis = 0; axis < C32_MAX_RANK; axis++)
        fprintf(header, "%" PRId64 " ", axis < type->rank ? type->shape[axis] : 1);
    return fputc('\n', header) != EOF || writer_failed(writer);
}

const struct codec bart_codec = {bart_open,  dense_read, dense_skip, dense_close,
                                 bart_holds, bart_begin, bart_write, bart_finish};
