#include "client/cli/modules/hdf5/replace.h"

#include <stdlib.h>
#include <string.h>

/* ---- Reusing the old dataset ---- */

/* Whether its samples are in this file, and are stored exactly. */
static bool is_stored_plainly(hid_t dataset)
{
    hid_t layout = H5Dget_create_plist(dataset);
    bool plain = H5Pget_layout(layout) != H5D_VIRTUAL && H5Pget_external_count(layout) == 0;
    for (int i = 0; plain && i < H5Pget_nfilters(layout); i++) {
        H5Z_filter_t filter = H5Pget_filter2(layout, i, NULL, NULL, NULL, 0, NULL, NULL);
        plain = filter == H5Z_FILTER_DEFLATE || filter == H5Z_FILTER_SHUFFLE ||
                filter == H5Z_FILTER_FLETCHER32;
    }
    H5Pclose(layout);
    return plain;
}

static bool has_type(hid_t dataset, const c32_type *type, hid_t datatype)
{
    c32_type old;
    hid_t stored = H5Dget_type(dataset);
    bool same = H5Tequal(stored, datatype) > 0 && hdf5_describe(dataset, &old, NULL) &&
                old.rank == type->rank &&
                memcmp(old.shape, type->shape, old.rank * sizeof *old.shape) == 0;
    H5Tclose(stored);
    return same;
}

/* ---- References, which a new dataset would leave dangling ---- */

static bool holds_references(hid_t datatype)
{
    bool holds = H5Tdetect_class(datatype, H5T_REFERENCE) != 0;
    H5Tclose(datatype);
    return holds;
}

/* A dimension scale and the datasets that use it refer to each other by these attributes. */
static const char *const SCALE_ATTRIBUTES[] = {"DIMENSION_LIST", "REFERENCE_LIST"};

static herr_t attribute_may_refer(hid_t object, const char *name, const H5A_info_t *info,
                                  void *context)
{
    (void)info, (void)context;
    if (!strcmp(name, SCALE_ATTRIBUTES[0]) || !strcmp(name, SCALE_ATTRIBUTES[1]))
        return 0;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    bool refers = holds_references(H5Aget_type(attribute));
    H5Aclose(attribute);
    return refers;
}

static herr_t object_may_refer(hid_t file, const char *name, const H5L_info_t *link, void *context)
{
    (void)context;
    if (link && link->type != H5L_TYPE_HARD)
        return 0;
    hid_t object = H5Oopen(file, name, H5P_DEFAULT);
    bool refers =
        H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, attribute_may_refer, NULL) != 0 ||
        (H5Iget_type(object) == H5I_DATASET && holds_references(H5Dget_type(object)));
    H5Oclose(object);
    return refers;
}

/* True too if some object cannot be examined. */
static bool may_be_referred_to(hid_t file, hid_t dataset)
{
    return H5Aexists(dataset, SCALE_ATTRIBUTES[0]) || H5Aexists(dataset, SCALE_ATTRIBUTES[1]) ||
           object_may_refer(file, "/", NULL, NULL) ||
           H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, object_may_refer, NULL) != 0;
}

/* ---- Replacing ---- */

/* Follows the path one link at a time. Sets `link` to the last one's kind, or to H5L_TYPE_ERROR if
 * the name is free. A path that leads out of the copy would have another file written in place. */
static bool follow_path(const struct location *location, hid_t copy, const char *name,
                        H5L_type_t *link)
{
    char *path = strdup(name);
    bool good = path || complain(location, "out of memory");
    *link = H5L_TYPE_HARD;
    for (size_t end = strspn(name, "/"); good && name[end] && *link != H5L_TYPE_ERROR;
         end += strspn(name + end, "/")) {
        end += strcspn(name + end, "/");
        path[end] = '\0';
        H5L_info_t info = {.type = H5L_TYPE_ERROR};
        htri_t exists = H5Lexists(copy, path, H5P_DEFAULT);
        if (exists < 0 || (exists && H5Lget_info(copy, path, &info, H5P_DEFAULT) < 0))
            good = hdf5_failed(location, "cannot make the dataset");
        else if (exists && info.type != H5L_TYPE_HARD)
            good = complain(location, "'%s' is a link: name what it leads to", path);
        *link = info.type;
        path[end] = name[end];
    }
    free(path);
    return good;
}

bool replacement_begin(struct replacement *replacement, const struct location *location, hid_t copy,
                       const char *name, const c32_type *type, hid_t datatype)
{
    H5L_type_t link;
    if (!follow_path(location, copy, name, &link))
        return false;
    if (link == H5L_TYPE_ERROR)
        return true;
    hid_t old = H5Oopen(copy, name, H5P_DEFAULT);
    H5O_info_t info;
#if H5_VERSION_GE(1, 12, 0)
    if (old < 0 || H5Oget_info(old, &info, H5O_INFO_BASIC) < 0)
#else
    if (old < 0 || H5Oget_info(old, &info) < 0)
#endif
        return hdf5_failed(location, "cannot open the dataset, to keep its attributes");
    if (info.type != H5O_TYPE_DATASET)
        return complain(location, "'%s' is a group or a datatype: name a dataset", name);
    /* With a second hard link, the old values stay under the other name. */
    if (info.rc == 1 && has_type(old, type, datatype) && is_stored_plainly(old)) {
        replacement->reused = old;
        return true;
    }
    if (info.rc == 1 && may_be_referred_to(copy, old))
        return complain(location,
                        "dimension scales or references may point to '%s', so it can only be "
                        "rewritten in its own shape and dtype: choose a new name",
                        name);
    H5Oclose(old);
    /* Deleted first, so that the new dataset can take its space. */
    if (H5Ldelete(copy, name, H5P_DEFAULT) < 0)
        return hdf5_failed(location, "cannot replace the dataset");
    if ((replacement->old_file = hdf5_open_file(location)) < 0)
        return false;
    replacement->old_dataset = H5Dopen2(replacement->old_file, name, H5P_DEFAULT);
    return replacement->old_dataset >= 0 || hdf5_failed(location, "cannot open the dataset");
}

bool replacement_finish(struct replacement *replacement, const struct location *location,
                        hid_t dataset)
{
    if (!replacement->old_file)
        return true;
    bool good = H5Aiterate2(replacement->old_dataset, H5_INDEX_NAME, H5_ITER_NATIVE, NULL,
                            hdf5_copy_attribute, &dataset) >= 0;
    H5Dclose(replacement->old_dataset);
    H5Fclose(replacement->old_file);
    return good || complain(location, "cannot keep the dataset's attributes: choose a new name");
}
