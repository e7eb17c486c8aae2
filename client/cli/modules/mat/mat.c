/* MATLAB's .mat, in every version. An array is column-major and may be compressed, so it is held in
 * memory, once. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/formats/core/module.h"
#include "client/cli/formats/core/samples.h"
#include "client/cli/modules/hdf5/library.h"
#include "client/cli/modules/mat/variables.h"

static const char DEFAULT_NAME[] = "data";
enum { LONGEST_NAME = 63 };
static const size_t LARGEST_VERSION_5 = INT32_MAX - (1 << 20); /* bytes in a variable */

struct mat_state {
    const struct version *version;
    struct mat_array array;
    struct update update;
};

static struct mat_state *start(const struct location *location)
{
    hdf5_start();
    struct mat_state *state = location_is_standard(location) ? NULL : calloc(1, sizeof *state);
    if (!state)
        location_say(location, location_is_standard(location) ? "a .mat file cannot go down a pipe"
                                                              : "out of memory");
    return state;
}

/* Tells the version from the end of the header. NULL for version 4, a big-endian file, or one
 * that is not MATLAB's. */
static const struct version *version_of(int fd)
{
    char mark[4] = "";
    if (pread(fd, mark, sizeof mark, MAT_HEADER_BYTES - sizeof mark) != sizeof mark)
        return NULL;
    return !memcmp(mark, "\0\1IM", sizeof mark)   ? &version5
           : !memcmp(mark, "\0\2IM", sizeof mark) ? &version73
                                                  : NULL;
}

static void lay_out(struct mat_array *array)
{
    size_t size =
        array->element ? Mat_SizeOfClass(array->element->class) : c32_dtype_size(array->type.dtype);
    array->parts[0] = array->parts[1] = (struct column_major){array->type, NULL, size, 0};
}

/* ---- Reading ---- */

static bool find_array(const struct location *location, struct mat_state *state)
{
    struct walk search = {.wanted = location->member}, listing = {0};
    if (search.wanted && !state->version->walk(location, &state->array, &search))
        return false;
    if (!search.found) {
        if (!state->version->walk(location, &state->array, &listing))
            return false;
        /* The only numeric variable is the default, beside structures that hold nothing larger. */
        bool lone = !location->member && listing.variables.count == 1 &&
                    listing.variables.kept[0].samples >= listing.all.kept[0].samples;
        search.wanted = catalog_choose(lone ? &listing.variables : &listing.all, location);
        if (!search.wanted || !state->version->walk(location, &state->array, &search))
            return false;
    }
    return state->array.type.dtype ||
           complain(location,
                    "'%s' is not a full array of numbers, in at most %d axes: a field or a cell is "
                    "named as in s.field, s(2).field or c{1}",
                    search.wanted, C32_MAX_RANK);
}

static bool mat_open(struct reader *reader)
{
    const struct location *location = reader->location;
    struct mat_state *state = reader->state = start(location);
    if (!state)
        return false;
    int fd = open(location->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return complain(location, "cannot read: %s", strerror(errno));
    state->version = version_of(fd) == &version73 ? &version73 : &version5;
    close(fd);
    if (!state->version->open(location, &state->array) || !find_array(location, state))
        return false;
    reader->type = state->array.type;
    lay_out(&state->array);
    return true;
}

/* Widens complex integers to floats, in place. Each part lies at the start of its wider one. */
static void widen(struct reader *reader, char *samples, size_t count)
{
    const struct mat_array *array = &((const struct mat_state *)reader->state)->array;
    size_t size = c32_dtype_size(reader->type.dtype) / 2;
    for (size_t i = 0; i < 2 * count; i++)
        sample_put(size == sizeof(float) ? C32_FLOAT32 : C32_FLOAT64, samples, i,
                   sample_get(array->element->real, samples + i * size, 0, 0));
}

static bool mat_read(struct reader *reader, void *samples, size_t count, size_t *got)
{
    struct mat_state *state = reader->state;
    struct mat_array *array = &state->array;
    /* Not before the first read, since some commands need only the shape. */
    if (!array->parts[0].data && !state->version->load(reader->location, array))
        return false;
    size_t size = c32_dtype_size(reader->type.dtype);
    *got = column_major_read(&array->parts[0], samples, size, count);
    if (array->parts[1].data)
        column_major_read(&array->parts[1], (char *)samples + size / 2, size, count);
    if (array->element && sample_is_whole(array->element->real) &&
        !sample_is_whole(reader->type.dtype))
        widen(reader, samples, *got);
    return true;
}

static bool mat_skip(struct reader *reader, int64_t count)
{
    struct mat_array *array = &((struct mat_state *)reader->state)->array;
    array->parts[1].position = array->parts[0].position += count;
    return true;
}

static void mat_close(struct reader *reader)
{
    struct mat_state *state = reader->state;
    if (state && state->version)
        state->version->close(&state->array);
    free(state);
}

/* ---- Writing ---- */

static c32_dtype mat_holds(const struct writer *writer, c32_dtype dtype)
{
    return sample_is_whole(dtype) && !sample_is_complex(dtype) ? dtype
                                                               : writer_holds_floats(writer, dtype);
}

static bool check_name(const struct location *location)
{
    const char *name = location->member ? location->member : "";
    size_t length = 0;
    while (isalpha((unsigned char)name[length]) ||
           (length && (isdigit((unsigned char)name[length]) || name[length] == '_')))
        length++;
    return (!name[length] && length <= LONGEST_NAME) ||
           complain(location, "'%s' cannot be the name of a MATLAB variable", name);
}

/* An existing file keeps its version. */
static bool choose_version(const struct writer *writer, struct mat_state *state)
{
    bool large =
        total_samples(&writer->type) * c32_dtype_size(writer->type.dtype) > LARGEST_VERSION_5;
    state->version = state->update.old >= 0 ? version_of(state->update.old)
                     : large                ? &version73
                                            : &version5;
    if (!state->version)
        return complain(writer->location, "it is not a little-endian MATLAB file of version 5 or "
                                          "later, so it is left as it is: write a new file");
    return !large || state->version == &version73 ||
           complain(writer->location, "2 GB or more needs version 7.3, and this file is older: "
                                      "write a new file");
}

static bool mat_begin(struct writer *writer)
{
    const struct location *location = writer->location;
    int64_t count = total_samples(&writer->type);
    if (count == UNKNOWN_EXTENT)
        return complain(location, "a .mat file cannot grow with a stream: write .h5 or .npy");
    struct mat_state *state = writer->state = start(location);
    if (!state || !check_name(location) || !update_begin(&state->update, writer) ||
        !choose_version(writer, state))
        return false;
    struct mat_array *array = &state->array;
    array->type = writer->type;
    array->element = state->version == &version5 ? element_of(array->type.dtype) : NULL;
    lay_out(array);
    int parts = array->element && sample_is_complex(array->type.dtype) ? 2 : 1;
    for (int part = 0; part < parts; part++)
        if (!(array->parts[part].data = calloc(count + 1, array->parts[part].size)))
            return complain(location, "the variable does not fit in memory: write .h5 or .npy");
    return true;
}

static bool mat_write(struct writer *writer, const void *samples, size_t count)
{
    struct mat_array *array = &((struct mat_state *)writer->state)->array;
    size_t size = c32_dtype_size(writer->type.dtype);
    for (int part = 0; part < 2 && array->parts[part].data; part++)
        column_major_write(&array->parts[part], (const char *)samples + part * size / 2, size,
                           count);
    return true;
}

static bool mat_finish(struct writer *writer)
{
    struct mat_state *state = writer->state;
    const char *name = writer->location->member ? writer->location->member : DEFAULT_NAME;
    bool good = state->version->store(writer, &state->update, name, &state->array) &&
                update_finish(&state->update, writer);
    free(state->array.parts[0].data);
    free(state->array.parts[1].data);
    free(state);
    return good;
}

const struct codec module_codec = {mat_open,  mat_read,  mat_skip,  mat_close,
                                   mat_holds, mat_begin, mat_write, mat_finish};
