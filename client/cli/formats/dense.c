#include "client/cli/formats/dense.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "client/cli/formats/reshape.h"
#include "client/cli/formats/samples.h"

enum { TILE_ROWS = 32 }; /* of a column-major array, gathered together to use whole cache lines */

/* Ctrl-C needs no message, and neither does a reader of our output that has had enough. */
static bool cannot_read(const struct reader *reader)
{
    return errno != EINTR && complain(reader->location, "cannot read: %s", strerror(errno));
}

struct dense *dense_open(struct reader *reader, const char *path)
{
    struct dense *dense = reader->state = calloc(1, sizeof *dense);
    if (dense)
        dense->file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    struct stat status;
    if (dense && dense->file && fstat(fileno(dense->file), &status) == 0) {
        if (!S_ISDIR(status.st_mode))
            return dense;
        errno = EISDIR;
    }
    cannot_read(reader);
    return NULL;
}

void dense_close(struct reader *reader)
{
    struct dense *dense = reader->state;
    if (dense && dense->file && dense->file != stdin)
        fclose(dense->file);
    if (dense && dense->mapping)
        munmap(dense->mapping, dense->mapped_bytes);
    free(dense);
}

bool dense_read_exactly(struct reader *reader, void *bytes, size_t size, const char *what)
{
    FILE *file = ((struct dense *)reader->state)->file;
    if (fread(bytes, 1, size, file) == size)
        return true;
    return ferror(file) ? cannot_read(reader)
                        : complain(reader->location, "it is truncated: it ends within %s", what);
}

int64_t dense_bytes_left(const struct dense *dense)
{
    struct stat status;
    if (fstat(fileno(dense->file), &status) != 0 || !S_ISREG(status.st_mode))
        return UNKNOWN_EXTENT;
    off_t at = ftello(dense->file);
    return status.st_size > at ? status.st_size - at : 0;
}

/* A file is mapped. A pipe has to be read whole, into pages that exist only once data comes. */
static bool map_columns(struct reader *reader, size_t size)
{
    struct dense *dense = reader->state;
    bool pipe = dense_bytes_left(dense) == UNKNOWN_EXTENT;
    size_t start = pipe ? 0 : (size_t)ftello(dense->file);
    char *mapping =
        pipe ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
             : mmap(NULL, start + size, PROT_READ, MAP_PRIVATE, fileno(dense->file), 0);
    if (mapping == MAP_FAILED)
        return cannot_read(reader);
    dense->type = reader->type;
    dense->mapping = mapping;
    dense->mapped_bytes = start + size;
    dense->columns = mapping + start;
    return !pipe || dense_read_exactly(reader, mapping, size, "its data");
}

bool dense_start(struct reader *reader)
{
    struct dense *dense = reader->state;
    const c32_type *type = &reader->type;
    if (!dense->widen)
        dense->sample_size = c32_dtype_size(type->dtype);
    if (type->rank && type->shape[0] == UNKNOWN_EXTENT)
        return true;
    if (c32_type_bytes(type, &(size_t){0}) != C32_OK)
        return complain(reader->location, "%s", c32_error());
    int64_t size = total_samples(type) * (int64_t)dense->sample_size,
            left = dense_bytes_left(dense);
    if (left != UNKNOWN_EXTENT && left < size)
        return complain(reader->location,
                        "it is truncated: shape %s takes %" PRId64 " bytes, and there are %" PRId64,
                        shape_string(type).text, size, left);
    return !dense->column_major || type->rank < 2 || !size || map_columns(reader, (size_t)size);
}

/* Copies `width` samples, from place `first` on, of each of `rows` rows. */
static void gather_tile(const struct dense *dense, char *out, int64_t first, int64_t width,
                        int64_t rows)
{
    const c32_type *type = &dense->type;
    size_t size = dense->sample_size;
    int64_t index[C32_MAX_RANK] = {0}, stride[C32_MAX_RANK] = {0}, at = 0;
    for (int axis = 0; axis < type->rank; axis++)
        stride[axis] = axis ? stride[axis - 1] * type->shape[axis - 1] : 1;
    for (int axis = type->rank; axis-- > 0; first /= type->shape[axis]) {
        index[axis] = first % type->shape[axis];
        at += index[axis] * stride[axis];
    }
    for (int64_t i = 0; i < width; i++) {
        for (int64_t row = 0; row < rows; row++)
            memcpy(out + (row * width + i) * size, dense->columns + (at + row) * size, size);
        for (int axis = type->rank - 1; axis > 0; axis--) {
            at += stride[axis];
            if (++index[axis] < type->shape[axis])
                break;
            at -= index[axis] * stride[axis];
            index[axis] = 0;
        }
    }
}

static size_t gather(struct dense *dense, char *out, size_t count)
{
    int64_t row = row_samples(&dense->type), left = total_samples(&dense->type) - dense->position;
    size_t got = (uint64_t)left < count ? (size_t)left : count;
    for (left = (int64_t)got; left > 0;) {
        int64_t rest_of_row = row - dense->position % row;
        int64_t width = left < rest_of_row ? left : rest_of_row;
        int64_t rows = width < row ? 1 : left / row < TILE_ROWS ? left / row : TILE_ROWS;
        gather_tile(dense, out, dense->position, width, rows);
        out += rows * width * dense->sample_size;
        dense->position += rows * width;
        left -= rows * width;
    }
    return got;
}

static void swap_bytes(char *parts, size_t total, size_t size)
{
    for (char *part = parts; part < parts + total; part += size)
        for (size_t i = 0; i < size / 2; i++) {
            char byte = part[i];
            part[i] = part[size - 1 - i];
            part[size - 1 - i] = byte;
        }
}

void dense_warn_of_rest(const struct reader *reader, size_t bytes)
{
    location_say(reader->location, "warning: left out a partial sample of %zu bytes at the end",
                 bytes);
}

bool dense_read(struct reader *reader, void *samples, size_t count, size_t *got)
{
    struct dense *dense = reader->state;
    size_t size = dense->sample_size;
    if (dense->columns) {
        *got = gather(dense, samples, count);
    } else {
        size_t bytes = fread(samples, 1, count * size, dense->file);
        if (ferror(dense->file))
            return cannot_read(reader);
        if (bytes % size && reader->left == UNKNOWN_EXTENT)
            dense_warn_of_rest(reader, bytes % size);
        *got = bytes / size;
    }
    if (dense->big_endian)
        swap_bytes(samples, *got * size, sample_is_complex(reader->type.dtype) ? size / 2 : size);
    return !dense->widen || dense->widen(reader, samples, *got);
}

bool dense_skip(struct reader *reader, int64_t count)
{
    struct dense *dense = reader->state;
    dense->position += count;
    int64_t size = count * (int64_t)dense->sample_size;
    if (dense->columns || fseeko(dense->file, size, SEEK_CUR) == 0)
        return true;
    for (char scrap[1 << 16]; size > 0; size -= sizeof scrap)
        if (!dense_read_exactly(reader, scrap,
                                (size_t)size < sizeof scrap ? (size_t)size : sizeof scrap,
                                "the part to skip"))
            return false;
    return true;
}

bool dense_write_bytes(struct writer *writer, const void *bytes, size_t size)
{
    return fwrite(bytes, 1, size, writer->file) == size ||
           (errno != EINTR && errno != EPIPE &&
            complain(writer->location, "cannot write: %s", strerror(errno)));
}

bool dense_write(struct writer *writer, const void *samples, size_t count)
{
    return dense_write_bytes(writer, samples, count * c32_dtype_size(writer->type.dtype));
}
