/* HDF5 datasets, moved a box at a time. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/formats/catalog.h"
#include "client/cli/formats/module.h"
#include "client/cli/formats/samples.h"
#include "client/cli/modules/hdf5/elements.h"

static const char DEFAULT_NAME[] = "/data";
enum {
    /* Of compressed chunks, so that a row of them is unpacked once and not for every piece. */
    CACHE_BYTES = 256 << 20,
    CACHE_SLOTS = 65521,
    STREAM_CHUNK_SAMPLES = 1 << 14,
};

struct state {
    hid_t file, dataset, memory, transfer;
    c32_type type; /* of the whole dataset */
    int64_t position;
};

static herr_t say_innermost(unsigned depth, const H5E_error2_t *error, void *text)
{
    if (!depth)
        snprintf(text, BUFSIZ, "%s", error->desc);
    return 0;
}

/* Complains of the library's last error, and so comes before any other call of it. */
static bool failed(const struct location *location, const char *what)
{
    char text[BUFSIZ] = "";
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, say_innermost, text);
    return complain(location, "%s: %s", what, text);
}

static struct state *start(const struct location *location)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    struct state *state = calloc(1, sizeof *state);
    if (!state)
        location_say(location, "out of memory");
    return state;
}

static bool stop(struct state *state)
{
    H5Pclose(state->transfer);
    H5Tclose(state->memory);
    bool good = H5Dclose(state->dataset) >= 0;
    good &= H5Fclose(state->file) >= 0;
    free(state);
    return good;
}

/* Selects the largest box that starts at the position and has at most `count` samples. Gives
 * its space in memory, which the caller closes. */
static hid_t select_box(const struct state *state, hid_t space, int64_t count)
{
    const c32_type *type = &state->type;
    hsize_t first[C32_MAX_RANK], extent[C32_MAX_RANK];
    int64_t rest = state->position, size = 1;
    bool whole = true;
    for (int axis = type->rank - 1; axis >= 0; rest /= type->shape[axis--]) {
        int64_t at = rest % type->shape[axis], room = type->shape[axis] - at;
        int64_t taken = !whole ? 1 : count / size < room ? count / size : room;
        first[axis] = at;
        extent[axis] = taken;
        whole &= taken == type->shape[axis];
        size *= taken;
    }
    if (type->rank)
        H5Sselect_hyperslab(space, H5S_SELECT_SET, first, NULL, extent, NULL);
    /* In the same shape, the library copies whole runs and not single elements. */
    return H5Screate_simple(type->rank, extent, NULL);
}

static bool move(const struct location *location, struct state *state, char *samples, int64_t count,
                 bool writing)
{
    hid_t space = H5Dget_space(state->dataset);
    bool good = true;
    while (good && count > 0) {
        hid_t box = select_box(state, space, count);
        herr_t status =
            writing ? H5Dwrite(state->dataset, state->memory, box, space, H5P_DEFAULT, samples)
                    : H5Dread(state->dataset, state->memory, box, space, state->transfer, samples);
        good =
            status >= 0 || failed(location, writing ? "cannot write" : "cannot read its samples");
        int64_t size = H5Sget_simple_extent_npoints(box);
        H5Sclose(box);
        samples += size * c32_dtype_size(state->type.dtype);
        state->position += size;
        count -= size;
    }
    H5Sclose(space);
    return good;
}

/* ---- Reading ---- */

/* False if it is no array of numbers that c32 can hold. */
static bool describe(hid_t dataset, c32_type *type, hid_t *memory)
{
    hid_t space = H5Dget_space(dataset), stored = H5Dget_type(dataset);
    hsize_t extents[H5S_MAX_RANK];
    type->rank = H5Sget_simple_extent_dims(space, extents, NULL);
    bool good = type->rank >= 0 && type->rank <= C32_MAX_RANK &&
                H5Sget_simple_extent_type(space) != H5S_NULL;
    for (int axis = 0; good && axis < type->rank; axis++)
        type->shape[axis] = extents[axis] > INT64_MAX ? INT64_MAX : (int64_t)extents[axis];
    good = good && (type->dtype = element_dtype(stored, memory));
    H5Tclose(stored);
    H5Sclose(space);
    return good;
}

static herr_t list_link(hid_t file, const char *name, const H5L_info_t *link, void *catalog)
{
    hid_t dataset =
        link->type == H5L_TYPE_HARD ? H5Dopen2(file, name, H5P_DEFAULT) : H5I_INVALID_HID;
    c32_type type;
    char path[sizeof((struct listing *)0)->name];
    snprintf(path, sizeof path, "/%s", name);
    if (dataset >= 0 && describe(dataset, &type, NULL))
        catalog_add(catalog, path, &type);
    H5Dclose(dataset);
    return 0;
}

static bool open_dataset(struct state *state, const char *name)
{
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, CACHE_SLOTS, CACHE_BYTES, 1);
    state->dataset = H5Dopen2(state->file, name, access);
    H5Pclose(access);
    return state->dataset >= 0;
}

/* The library would clamp a uint64 that does not fit int64. */
static H5T_conv_ret_t refuse_overflow(H5T_conv_except_t kind, hid_t from, hid_t to, void *in,
                                      void *out, void *context)
{
    (void)from, (void)to, (void)in, (void)out, (void)context;
    return kind == H5T_CONV_EXCEPT_RANGE_HI ? H5T_CONV_ABORT : H5T_CONV_UNHANDLED;
}

/* The library's own message would be about the folder in which it looks for plugins. */
static bool has_filters(const struct location *location, hid_t dataset)
{
    hid_t layout = H5Dget_create_plist(dataset);
    bool good = true;
    for (int i = 0; good && i < H5Pget_nfilters(layout); i++) {
        char name[64] = "";
        H5Z_filter_t filter = H5Pget_filter2(layout, i, NULL, NULL, NULL, sizeof name, name, NULL);
        good =
            H5Zfilter_avail(filter) > 0 ||
            complain(
                location,
                "it needs the HDF5 filter '%s' (%d): install its plugin, and set HDF5_PLUGIN_PATH",
                name, filter);
    }
    H5Pclose(layout);
    return good;
}

static bool hdf5_open(struct reader *reader)
{
    const struct location *location = reader->location;
    struct state *state = reader->state = start(location);
    if (!state)
        return false;
    if (access(location->path, R_OK) != 0)
        return complain(location, "cannot read: %s", strerror(errno));
    if ((state->file = H5Fopen(location->path, H5F_ACC_RDONLY, H5P_DEFAULT)) < 0)
        return failed(location, "it is not an HDF5 file, or is damaged");
    if (!location->member || !open_dataset(state, location->member)) {
        struct catalog catalog = {0};
        if (H5Lvisit(state->file, H5_INDEX_NAME, H5_ITER_INC, list_link, &catalog) < 0)
            return failed(location, "it is damaged");
        const char *name = catalog_choose(&catalog, location);
        if (!name)
            return false;
        if (!open_dataset(state, name))
            return complain(location, "cannot open '%s'", name);
    }
    if (!describe(state->dataset, &state->type, &state->memory))
        return complain(location, "'%s' is not real or complex numbers, in at most %d axes",
                        location->member, C32_MAX_RANK);
    reader->type = state->type;
    state->transfer = H5Pcreate(H5P_DATASET_XFER);
    if (state->type.dtype == C32_INT64)
        H5Pset_type_conv_cb(state->transfer, refuse_overflow, NULL);
    return has_filters(location, state->dataset);
}

static bool hdf5_read(struct reader *reader, void *samples, size_t count, size_t *got)
{
    *got = count;
    return move(reader->location, reader->state, samples, (int64_t)count, false);
}

static bool hdf5_skip(struct reader *reader, int64_t count)
{
    ((struct state *)reader->state)->position += count;
    return true;
}

static void hdf5_close(struct reader *reader)
{
    if (reader->state)
        stop(reader->state);
}

/* ---- Writing ---- */

struct census {
    const char *name; /* without its first slash */
    size_t others;
};

static herr_t count_link(hid_t file, const char *name, const H5L_info_t *link, void *context)
{
    (void)link;
    struct census *census = context;
    size_t length = strlen(name);
    bool on_the_way = strncmp(name, census->name, length) == 0 && strchr("/", census->name[length]);
    /* With no name to keep, the groups on the way to the one array do not count. */
    hid_t group = *census->name ? H5I_INVALID_HID : H5Gopen2(file, name, H5P_DEFAULT);
    on_the_way |= group >= 0 && H5Gclose(group) >= 0;
    census->others += !on_the_way;
    return 0;
}

static bool may_replace(const struct location *location)
{
    const char *name = location->member ? location->member : "";
    hid_t old = H5Fopen(location->path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (old < 0)
        return true;
    struct census census = {name + (*name == '/'), 0};
    H5Lvisit(old, H5_INDEX_NAME, H5_ITER_INC, count_link, &census);
    H5Fclose(old);
    return catalog_may_replace(location, census.others);
}

static c32_dtype hdf5_holds(const struct writer *writer, c32_dtype dtype)
{
    return sample_is_complex(dtype) && dtype != C32_COMPLEX32 ? writer_holds_floats(writer, dtype)
                                                              : dtype;
}

/* A stream's dataset starts empty, and grows by chunks. */
static bool create_dataset(const struct location *location, struct state *state)
{
    const c32_type *type = &state->type;
    hsize_t extents[C32_MAX_RANK], most[C32_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++)
        extents[axis] = most[axis] = type->shape[axis];
    hid_t layout = H5Pcreate(H5P_DATASET_CREATE), links = H5Pcreate(H5P_LINK_CREATE);
    if (total_samples(type) == UNKNOWN_EXTENT) {
        extents[0] = 1 + STREAM_CHUNK_SAMPLES / (row_samples(type) + 1);
        H5Pset_chunk(layout, type->rank, extents);
        extents[0] = 0;
        most[0] = H5S_UNLIMITED;
    }
    H5Pset_create_intermediate_group(links, true);
    hid_t space = H5Screate_simple(type->rank, extents, most);
    state->memory = element_datatype(type->dtype);
    state->dataset = H5Dcreate2(state->file, location->member ? location->member : DEFAULT_NAME,
                                state->memory, space, links, layout, H5P_DEFAULT);
    bool good = state->dataset >= 0 || failed(location, "cannot make the dataset");
    H5Sclose(space);
    H5Pclose(links);
    H5Pclose(layout);
    return good;
}

static bool hdf5_begin(struct writer *writer)
{
    const struct location *location = writer->location;
    if (location_is_standard(location))
        return complain(location, "HDF5 cannot go down a pipe");
    struct state *state = writer->state = start(location);
    if (!state || !may_replace(location))
        return false;
    state->type = writer->type;
    state->file = H5Fcreate(writer->path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    return state->file >= 0 ? create_dataset(location, state) : failed(location, "cannot write");
}

static bool hdf5_write(struct writer *writer, const void *samples, size_t count)
{
    struct state *state = writer->state;
    if (total_samples(&writer->type) == UNKNOWN_EXTENT) {
        int64_t row = row_samples(&state->type);
        state->type.shape[0] = (state->position + (int64_t)count + row - 1) / row;
        if (H5Dset_extent(state->dataset, (const hsize_t *)state->type.shape) < 0)
            return failed(writer->location, "cannot write");
    }
    return move(writer->location, state, (char *)samples, (int64_t)count, true);
}

static bool hdf5_finish(struct writer *writer)
{
    return stop(writer->state) || complain(writer->location, "cannot write the end of the file");
}

const struct codec module_codec = {hdf5_open,  hdf5_read,  hdf5_skip,  hdf5_close,
                                   hdf5_holds, hdf5_begin, hdf5_write, hdf5_finish};
