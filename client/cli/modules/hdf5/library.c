#include "client/cli/modules/hdf5/library.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/modules/hdf5/elements.h"

static herr_t say_innermost(unsigned depth, const H5E_error2_t *error, void *text)
{
    if (!depth)
        snprintf(text, BUFSIZ, "%s", error->desc);
    return 0;
}

bool hdf5_failed(const struct location *location, const char *what)
{
    char text[BUFSIZ] = "";
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, say_innermost, text);
    if (strstr(text, "conversion exception")) /* the library's words for refuse_overflow */
        return complain(location, "%s: it has a uint64 that does not fit int64", what);
    return complain(location, "%s: %s", what, text);
}

void hdf5_start(void)
{
    /* At exit the library would flush, and can crash on, a file that it had failed to write. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

hid_t hdf5_open_file(const struct location *location)
{
    if (access(location->path, R_OK) != 0) {
        location_say(location, "cannot read: %s", strerror(errno));
        return H5I_INVALID_HID;
    }
    errno = 0;
    hid_t file = H5Fopen(location->path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0 && errno == EWOULDBLOCK)
        location_say(location, "another program has it open for writing: close it there");
    else if (file < 0)
        hdf5_failed(location, "it is not an HDF5 file, or is damaged");
    return file;
}

hid_t hdf5_open_copy(const struct update *update, struct writer *writer)
{
    hid_t old = hdf5_open_file(writer->location);
    if (old < 0 || H5Fclose(old) < 0 || !update_copy(update, writer, 0, update->status.st_size))
        return H5I_INVALID_HID;
    hid_t copy = H5Fopen(writer->path, H5F_ACC_RDWR, H5P_DEFAULT);
    if (copy < 0)
        hdf5_failed(writer->location, "cannot add to it");
    return copy;
}

bool hdf5_describe(hid_t dataset, c32_type *type, hid_t *memory)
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

hid_t hdf5_prepare_read(const struct location *location, hid_t dataset, c32_dtype dtype)
{
    if (!has_filters(location, dataset))
        return H5I_INVALID_HID;
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    if (dtype == C32_INT64 || dtype == C32_UINT64)
        H5Pset_type_conv_cb(transfer, refuse_overflow, NULL);
    return transfer;
}

herr_t hdf5_copy_attribute(hid_t old, const char *name, const H5A_info_t *info, void *dataset)
{
    (void)info;
    hid_t from = H5Aopen(old, name, H5P_DEFAULT), space = H5Aget_space(from);
    hid_t stored = H5Aget_type(from), datatype = H5Tcopy(stored),
          naming = H5Aget_create_plist(from);
    hid_t to = H5Acreate2(*(hid_t *)dataset, name, datatype, space, naming, H5P_DEFAULT);
    void *values =
        to < 0 ? NULL : calloc(H5Sget_simple_extent_npoints(space) + 1, H5Tget_size(datatype));
    bool read = values && H5Aread(from, datatype, values) >= 0;
    bool good = read && H5Awrite(to, datatype, values) >= 0;
    if (read)
        H5Dvlen_reclaim(datatype, space, H5P_DEFAULT, values);
    free(values);
    H5Aclose(to);
    H5Pclose(naming);
    H5Tclose(datatype);
    H5Tclose(stored);
    H5Sclose(space);
    H5Aclose(from);
    return good ? 0 : -1;
}
