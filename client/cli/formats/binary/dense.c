#include "client/cli/formats/binary/dense.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "client/cli/formats/core/samples.h"

/* Ctrl-C needs no message. */
static bool cannot_read(const struct reader *reader)
{
    return errno != EINTR && complain(reader->location, "cannot read: %s", strerror(errno));
}

struct dense *dense_open(struct reader *reader, const char *path)
{
    struct dense *dense = reader->state = calloc(1, sizeof *dense);
    if (dense)
        *dense = (struct dense){strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe"),
                                .member_size = UNKNOWN_EXTENT};
    struct stat status;
    if (dense && dense->file && fstat(fileno(dense->file), &status) == 0) {
        if (!S_ISDIR(status.st_mode))
            return dense;
        errno = EISDIR;
    }
    if (errno != EINTR)
        location_say(FILE_AT(path), "cannot read: %s", strerror(errno));
    return NULL;
}

struct dense *dense_open_member(struct reader *reader, struct member member)
{
    struct dense *dense = reader->state = calloc(1, sizeof *dense);
    if (dense) {
        *dense = (struct dense){member.file, .member_size = member.size};
    } else {
        fclose(member.file);
        location_say(reader->location, "out of memory");
    }
    return dense;
}

void dense_close(struct reader *reader)
{
    struct dense *dense = reader->state;
    if (dense && dense->file && dense->file != stdin)
        fclose(dense->file);
    if (dense && dense->mapping)
        munmap(dense->mapping, dense->mapped_bytes);
    if (dense)
        free(dense->own);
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
    if (dense->member_size != UNKNOWN_EXTENT)
        return dense->member_size - ftello(dense->file);
    struct stat status;
    if (fstat(fileno(dense->file), &status) != 0 || !S_ISREG(status.st_mode))
        return UNKNOWN_EXTENT;
    off_t at = ftello(dense->file);
    return status.st_size > at ? status.st_size - at : 0;
}

/* A file is mapped. A pipe or a member is read whole, into pages that exist only once data comes.
 */
static bool map_columns(struct reader *reader, size_t size)
{
    struct dense *dense = reader->state;
    bool pipe = dense->member_size != UNKNOWN_EXTENT || dense_bytes_left(dense) == UNKNOWN_EXTENT;
    size_t start = pipe ? 0 : (size_t)ftello(dense->file);
    char *mapping =
        pipe ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
             : mmap(NULL, start + size, PROT_READ, MAP_PRIVATE, fileno(dense->file), 0);
    if (mapping == MAP_FAILED)
        return cannot_read(reader);
    dense->mapping = mapping;
    dense->mapped_bytes = start + size;
    dense->columns = (struct column_major){reader->type, mapping + start, dense->sample_size, 0};
    return !pipe || dense_read_exactly(reader, mapping, size, "its data");
}

/* Undoes a codec's choice of floats for real counts that are too wide for a sample format. */
static void keep_integers(struct reader *reader)
{
    struct dense *dense = reader->state;
    if (dense->widen == dense_widen_signed) {
        reader->type.dtype = C32_INT32;
    } else if (dense->widen == dense_widen_unsigned) {
        reader->type.dtype = dense->sample_size == sizeof(uint16_t) ? C32_UINT16 : C32_UINT32;
        dense->widen = NULL;
    }
}

bool dense_start(struct reader *reader)
{
    struct dense *dense = reader->state;
    c32_type *type = &reader->type;
    if (reader->location->integers && reader->location->units == UNITS_FULL_SCALE)
        return complain(reader->location,
                        "samples=integers are counts, and cannot be at full scale");
    if (reader->location->integers && !sample_is_complex(type->dtype))
        keep_integers(reader);
    if (!dense->widen)
        dense->sample_size = c32_dtype_size(type->dtype);
    dense->full_scale |= reader->location->units == UNITS_FULL_SCALE;
    if (dense->full_scale && sample_is_whole(type->dtype)) {
        dense->widen = sample_is_unsigned(type->dtype) ? dense_widen_unsigned : dense_widen_signed;
        type->dtype = sample_is_complex(type->dtype) ? C32_COMPLEX64 : C32_FLOAT32;
    }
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

void dense_swap_bytes(char *parts, size_t total, size_t size)
{
    for (char *part = parts; part < parts + total; part += size)
        for (size_t i = 0; i < size / 2; i++) {
            char byte = part[i];
            part[i] = part[size - 1 - i];
            part[size - 1 - i] = byte;
        }
}

static bool widen_counts(struct reader *reader, void *samples, size_t count, bool is_signed)
{
    const struct dense *dense = reader->state;
    size_t parts = sample_is_complex(reader->type.dtype) ? 2 : 1, size = dense->sample_size / parts;
    bool to_double = c32_dtype_size(reader->type.dtype) == parts * sizeof(double);
    uint32_t half = UINT32_C(1) << (8 * size - 1), flip = is_signed ? half : 0;
    double zero = !is_signed && parts == 2 ? half - 0.5 : is_signed || dense->full_scale ? half : 0;
    double gain = dense->full_scale ? 1.0 / half : 1;
    /* From the end, since each part grows in place. A part's room has at least four bytes. */
    for (size_t i = count * parts; i-- > 0;) {
        uint32_t bits;
        memcpy(&bits, (char *)samples + i * size, sizeof bits);
        double value = (((bits & (2 * half - 1)) ^ flip) - zero) * gain;
        if (reader->type.dtype == C32_INT32)
            ((int32_t *)samples)[i] = (int32_t)value;
        else if (to_double)
            ((double *)samples)[i] = value;
        else
            ((float *)samples)[i] = (float)value;
    }
    return true;
}

bool dense_widen_signed(struct reader *reader, void *samples, size_t count)
{
    return widen_counts(reader, samples, count, true);
}

bool dense_widen_unsigned(struct reader *reader, void *samples, size_t count)
{
    return widen_counts(reader, samples, count, false);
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
    if (dense->columns.data) {
        *got = column_major_read(&dense->columns, samples, size, count);
    } else {
        size_t bytes = fread(samples, 1, count * size, dense->file);
        if (ferror(dense->file))
            return cannot_read(reader);
        if (bytes % size && reader->left == UNKNOWN_EXTENT)
            dense_warn_of_rest(reader, bytes % size);
        *got = bytes / size;
    }
    if (dense->big_endian)
        dense_swap_bytes(samples, *got * size,
                         sample_is_complex(reader->type.dtype) ? size / 2 : size);
    return !dense->widen || dense->widen(reader, samples, *got);
}

bool dense_skip_bytes(struct reader *reader, int64_t size)
{
    struct dense *dense = reader->state;
    if (dense->member_size == UNKNOWN_EXTENT && fseeko(dense->file, size, SEEK_CUR) == 0)
        return true;
    for (char scrap[1 << 16]; size > 0; size -= sizeof scrap)
        if (!dense_read_exactly(reader, scrap,
                                (size_t)size < sizeof scrap ? (size_t)size : sizeof scrap,
                                "the part to skip"))
            return false;
    return true;
}

bool dense_skip(struct reader *reader, int64_t count)
{
    struct dense *dense = reader->state;
    dense->columns.position += count;
    return dense->columns.data || dense_skip_bytes(reader, count * (int64_t)dense->sample_size);
}

bool dense_write_bytes(struct writer *writer, const void *bytes, size_t size)
{
    return fwrite(bytes, 1, size, writer->file) == size || writer_failed(writer);
}

bool dense_write(struct writer *writer, const void *samples, size_t count)
{
    return dense_write_bytes(writer, samples, count * c32_dtype_size(writer->type.dtype));
}
