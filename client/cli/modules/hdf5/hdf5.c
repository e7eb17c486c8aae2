/* The HDF5 codec. It reads and writes a dataset one hyperslab at a time. */
#include <stdlib.h>
#include <string.h>

#include "client/cli/formats/containers/catalog.h"
#include "client/cli/formats/core/module.h"
#include "client/cli/formats/core/samples.h"
#include "client/cli/modules/hdf5/elements.h"
#include "client/cli/modules/hdf5/replace.h"

static const char DEFAULT_NAME[] = "/data";
enum {
    /* Of compressed chunks, so that a row of them is unpacked once and not for every piece. */
    CACHE_BYTES = 256 << 20,
    CACHE_SLOTS = 65521,
    STREAM_CHUNK_SAMPLES = 1 << 14,
};

struct hdf5_state {
    hid_t file, dataset, memory, transfer;
    c32_type type; /* of the whole dataset */
    int64_t position;
    struct update update;
};

static struct hdf5_state *start(const struct location *location)
{
    hdf5_start();
    struct hdf5_state *state = calloc(1, sizeof *state);
    if (!state)
        location_say(location, "out of memory");
    return state;
}

static bool stop(struct hdf5_state *state)
{
    H5Pclose(state->transfer);
    H5Tclose(state->memory);
    bool good = H5Dclose(state->dataset) >= 0;
    good &= H5Fclose(state->file) >= 0;
    return good;
}

/* Selects the largest hyperslab that starts at the current position and has at most `count`
 * samples. Returns its memory dataspace, which the caller closes. */
static hid_t select_hyperslab(const struct hdf5_state *state, hid_t space, int64_t count)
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

static bool move(const struct location *location, struct hdf5_state *state, char *samples,
                 int64_t count, bool writing)
{
    hid_t space = H5Dget_space(state->dataset);
    bool good = true;
    while (good && count > 0) {
        hid_t box = select_hyperslab(state, space, count);
        herr_t status =
            writing ? H5Dwrite(state->dataset, state->memory, box, space, H5P_DEFAULT, samples)
                    : H5Dread(state->dataset, state->memory, box, space, state->transfer, samples);
        good = status >= 0 ||
               hdf5_failed(location, writing ? "cannot write" : "cannot read its samples");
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

/* Whether a dataset that c32 cannot read is clearly not the array that a user has in mind. */
static bool is_annotation(hid_t dataset)
{
    hid_t stored = H5Dget_type(dataset), space = H5Dget_space(dataset);
    H5T_class_t class = H5Tget_class(stored);
    bool annotation = class == H5T_STRING || class == H5T_REFERENCE ||
                      H5Sget_simple_extent_type(space) != H5S_SIMPLE;
    H5Sclose(space);
    H5Tclose(stored);
    return annotation;
}

static herr_t list_link(hid_t file, const char *name, const H5L_info_t *link, void *catalog)
{
    char path[CATALOG_NAME_BYTES];
    snprintf(path, sizeof path, "/%s", name);
    hid_t object = H5Oopen(file, name, H5P_DEFAULT);
    /* What a soft link leads to is listed under its own name. A group in another file is not. */
    bool is_dataset = link->type != H5L_TYPE_SOFT && H5Iget_type(object) == H5I_DATASET;
    c32_type type;
    if (is_dataset && hdf5_describe(object, &type, NULL))
        catalog_add(catalog, path, &type);
    else if (is_dataset ? !is_annotation(object) : object < 0 || link->type == H5L_TYPE_EXTERNAL)
        catalog_add_unreadable(catalog, path);
    H5Oclose(object);
    return 0;
}

static bool open_dataset(const struct location *location, struct hdf5_state *state,
                         const char *name)
{
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, CACHE_SLOTS, CACHE_BYTES, 1);
    state->dataset = H5Dopen2(state->file, name, access);
    char what[CATALOG_NAME_BYTES + 16];
    snprintf(what, sizeof what, "cannot open '%s'", name);
    bool good = state->dataset >= 0 || hdf5_failed(location, what);
    H5Pclose(access);
    return good && (hdf5_describe(state->dataset, &state->type, &state->memory) ||
                    complain(location, "'%s' is not real or complex numbers, in at most %d axes",
                             name, C32_MAX_RANK));
}

/* Whether there is something of that name, other than a group. */
static bool names_dataset(hid_t file, const char *name)
{
    hid_t group = H5Gopen2(file, name, H5P_DEFAULT);
    H5Gclose(group);
    return group < 0 && H5Lexists(file, name, H5P_DEFAULT) > 0;
}

static bool hdf5_open(struct reader *reader)
{
    const struct location *location = reader->location;
    struct hdf5_state *state = reader->state = start(location);
    if (!state || (state->file = hdf5_open_file(location)) < 0)
        return false;
    const char *name = location->member;
    struct catalog catalog = {0};
    if (!name || !names_dataset(state->file, name)) {
        if (H5Lvisit(state->file, H5_INDEX_NAME, H5_ITER_INC, list_link, &catalog) < 0)
            return hdf5_failed(location, "it is damaged");
        name = catalog_choose(&catalog, location);
    }
    if (!name || !open_dataset(location, state, name))
        return false;
    reader->type = state->type;
    state->transfer = hdf5_prepare_read(location, state->dataset, state->type.dtype);
    return state->transfer >= 0;
}

static bool hdf5_read(struct reader *reader, void *samples, size_t count, size_t *got)
{
    *got = count;
    return move(reader->location, reader->state, samples, (int64_t)count, false);
}

static bool hdf5_skip(struct reader *reader, int64_t count)
{
    ((struct hdf5_state *)reader->state)->position += count;
    return true;
}

static void hdf5_close(struct reader *reader)
{
    if (reader->state)
        stop(reader->state);
    free(reader->state);
}

/* ---- Writing ---- */

static c32_dtype hdf5_holds(const struct writer *writer, c32_dtype dtype)
{
    return sample_is_complex(dtype) && dtype != C32_COMPLEX32 ? writer_holds_floats(writer, dtype)
                                                              : dtype;
}

/* A stream's dataset starts empty, and grows by chunks. */
static bool create_dataset(const struct location *location, struct hdf5_state *state,
                           const char *name)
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
    state->dataset =
        H5Dcreate2(state->file, name, state->memory, space, links, layout, H5P_DEFAULT);
    bool good = state->dataset >= 0 || hdf5_failed(location, "cannot make the dataset");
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
    struct hdf5_state *state = writer->state = start(location);
    if (!state || !update_begin(&state->update, writer))
        return false;
    if (state->update.old >= 0)
        state->file = hdf5_open_copy(&state->update, writer);
    else if ((state->file = H5Fcreate(writer->path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)) < 0)
        hdf5_failed(location, "cannot write");
    state->type = writer->type;
    state->memory = element_datatype(state->type.dtype);
    const char *name = location->member ? location->member : DEFAULT_NAME;
    struct replacement replacement = {0};
    if (state->file < 0 ||
        !replacement_begin(&replacement, location, state->file, name, &state->type, state->memory))
        return false;
    state->dataset = replacement.reused;
    return state->dataset || (create_dataset(location, state, name) &&
                              replacement_finish(&replacement, location, state->dataset));
}

static bool hdf5_write(struct writer *writer, const void *samples, size_t count)
{
    struct hdf5_state *state = writer->state;
    if (total_samples(&writer->type) == UNKNOWN_EXTENT) {
        int64_t row = row_samples(&state->type);
        state->type.shape[0] = (state->position + (int64_t)count + row - 1) / row;
        if (H5Dset_extent(state->dataset, (const hsize_t *)state->type.shape) < 0)
            return hdf5_failed(writer->location, "cannot write");
    }
    return move(writer->location, state, (char *)samples, (int64_t)count, true);
}

static bool hdf5_finish(struct writer *writer)
{
    struct hdf5_state *state = writer->state;
    bool good = stop(state) ? update_finish(&state->update, writer)
                            : complain(writer->location, "cannot write the end of the file");
    free(state);
    return good;
}

const struct codec module_codec = {hdf5_open,  hdf5_read,  hdf5_skip,  hdf5_close,
                                   hdf5_holds, hdf5_begin, hdf5_write, hdf5_finish};
