/* Version 7.3: an HDF5 file in which an array is a dataset with its axes reversed, a structure is a
 * group, and a cell array, or a field of a structure array, is a dataset of references. */
#include <stdlib.h>
#include <string.h>

#include "client/cli/formats/core/samples.h"
#include "client/cli/modules/hdf5/elements.h"
#include "client/cli/modules/hdf5/library.h"
#include "client/cli/modules/mat/variables.h"

enum { CLASS_BYTES = 32, MOST_OBJECTS = 1 << 20 };
static const char CLASS[] = "MATLAB_class", EMPTY[] = "MATLAB_empty";

/* ---- Reading ---- */

struct search {
    struct mat_array *array;
    struct walk *walk;
    size_t visited; /* visited so far: references can form cycles */
};

/* "" if the object has no class. */
static void read_class(hid_t object, char class[CLASS_BYTES])
{
    hid_t attribute = H5Aopen(object, CLASS, H5P_DEFAULT), stored = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    memset(class, 0, CLASS_BYTES);
    if (H5Tget_class(stored) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1) {
        char *text = NULL;
        if (H5Tis_variable_str(stored) > 0 && H5Aread(attribute, stored, (void *)&text) >= 0)
            snprintf(class, CLASS_BYTES, "%s", text ? text : "");
        else if (H5Tis_variable_str(stored) == 0 && H5Tget_size(stored) < CLASS_BYTES)
            H5Aread(attribute, stored, class);
        H5free_memory(text);
    }
    H5Sclose(space);
    H5Tclose(stored);
    H5Aclose(attribute);
}

/* An empty array is stored as the list of its extents. */
static bool describe_empty(hid_t dataset, c32_type *type)
{
    if (type->rank != 1 || type->shape[0] > C32_MAX_RANK)
        return false;
    type->rank = (int)type->shape[0];
    bool empty = false;
    if (H5Dread(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, type->shape) >= 0)
        for (int axis = 0; axis < type->rank; axis++)
            empty |= !type->shape[axis];
    return empty;
}

static bool describe(hid_t dataset, const struct element *element, bool logical, c32_type *type)
{
    c32_type stored;
    if (!hdf5_describe(dataset, &stored, NULL))
        return false;
    *type = stored;
    type->dtype = sample_is_complex(stored.dtype) ? element->complex
                  : logical                       ? C32_BOOL
                                                  : element->real;
    if (H5Aexists(dataset, EMPTY) > 0)
        return describe_empty(dataset, type);
    for (int axis = 0; axis < type->rank; axis++)
        type->shape[axis] = stored.shape[type->rank - 1 - axis];
    return true;
}

static void visit(struct search *search, hid_t object);

/* The paths are NAME{i} in a cell array, and NAME(i).FIELD in a structure array. */
static void visit_references(struct search *search, hid_t dataset, const char *field)
{
    struct walk *walk = search->walk;
    hid_t space = H5Dget_space(dataset);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
    hobj_ref_t *references = count <= MOST_OBJECTS ? calloc(count + 1, sizeof *references) : NULL;
    if (!references ||
        H5Dread(dataset, H5T_STD_REF_OBJ, H5S_ALL, H5S_ALL, H5P_DEFAULT, references) < 0) {
        walk_list(walk, NULL);
        count = 0;
    }
    for (size_t i = 0, length = strlen(walk->name); i < (size_t)count; i++) {
        if (field ? walk_enter(walk, "(%zu).%s", i + 1, field) : walk_enter(walk, "{%zu}", i + 1))
            visit(search, H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, &references[i]));
        walk_leave(walk, length);
    }
    free(references);
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)link;
    struct search *search = context;
    struct walk *walk = search->walk;
    if (*name == '#') /* MATLAB's own groups, such as #refs# */
        return 0;
    size_t length = strlen(walk->name);
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    if (walk->depth && H5Iget_type(object) == H5I_DATASET && H5Aexists(object, CLASS) == 0) {
        visit_references(search, object, name);
        H5Oclose(object);
        return walk->found;
    }
    if (walk_enter(walk, walk->depth ? ".%s" : "%s", name))
        visit(search, object);
    else
        H5Oclose(object);
    walk_leave(walk, length);
    return walk->found;
}

/* Closes the object, which may have failed to open, unless it is the wanted one. */
static void visit(struct search *search, hid_t object)
{
    struct walk *walk = search->walk;
    char class[CLASS_BYTES];
    read_class(object, class);
    bool logical = strcmp(class, "logical") == 0, is_group = H5Iget_type(object) == H5I_GROUP;
    const struct element *element = elements;
    while (element->name && strcmp(element->name, logical ? "uint8" : class) != 0)
        element++;
    c32_type type;
    bool readable = element->name && !is_group && describe(object, element, logical, &type);
    if (walk_arrives(walk)) {
        search->array->type = readable ? type : (c32_type){0};
        search->array->dataset = object;
        return;
    }
    if (element->name || !*class || ++search->visited > MOST_OBJECTS)
        walk_list(walk, readable ? &type : NULL);
    else if (is_group && strcmp(class, "struct") == 0) {
        if (H5Literate(object, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_link, search) < 0)
            walk_list(walk, NULL);
    } else if (strcmp(class, "cell") == 0 && H5Aexists(object, EMPTY) == 0)
        visit_references(search, object, NULL);
    H5Oclose(object);
}

static bool open_file(const struct location *location, struct mat_array *array)
{
    return (array->hdf5_file = hdf5_open_file(location)) >= 0;
}

static bool walk_file(const struct location *location, struct mat_array *array, struct walk *walk)
{
    return H5Literate(array->hdf5_file, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_link,
                      &(struct search){array, walk, 0}) >= 0 ||
           hdf5_failed(location, "it is damaged");
}

static hid_t matlab_datatype(c32_dtype dtype)
{
    return sample_is_complex(dtype) ? pair_datatype(dtype, "real", "imag")
                                    : element_datatype(dtype == C32_BOOL ? C32_UINT8 : dtype);
}

static bool load(const struct location *location, struct mat_array *array)
{
    c32_dtype dtype = array->type.dtype;
    hid_t transfer = hdf5_prepare_read(location, array->dataset, dtype);
    if (transfer < 0)
        return false;
    /* The library matches parts by name, and would leave unmatched ones as they are. */
    hid_t stored = H5Dget_type(array->dataset), memory = H5I_INVALID_HID;
    if (!sample_is_complex(dtype) || H5Tget_member_index(stored, "real") >= 0)
        memory = matlab_datatype(dtype);
    else if (element_dtype(stored, NULL) == dtype)
        element_dtype(stored, &memory);
    char *data = array->parts[0].data = calloc(total_samples(&array->type), c32_dtype_size(dtype));
    bool good = (data || complain(location, "the array does not fit in memory")) &&
                (H5Dread(array->dataset, memory, H5S_ALL, H5S_ALL, transfer, data) >= 0 ||
                 hdf5_failed(location, "cannot read its samples"));
    H5Tclose(memory);
    H5Tclose(stored);
    H5Pclose(transfer);
    return good;
}

static void close_file(struct mat_array *array)
{
    free(array->parts[0].data);
    H5Oclose(array->dataset);
    H5Fclose(array->hdf5_file);
}

/* ---- Writing ---- */

static bool set_attribute(hid_t dataset, const char *name, hid_t datatype, const void *value)
{
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(dataset, name, datatype, space, H5P_DEFAULT, H5P_DEFAULT);
    bool good = H5Awrite(attribute, datatype, value) >= 0;
    H5Aclose(attribute);
    H5Sclose(space);
    return good;
}

static bool write_variable(hid_t file, const char *name, const struct mat_array *array)
{
    c32_type type = matlab_shape(&array->type);
    bool empty = !total_samples(&type), logical = type.dtype == C32_BOOL;
    hsize_t extents[C32_MAX_RANK] = {type.rank};
    for (int axis = 0; !empty && axis < type.rank; axis++)
        extents[axis] = type.shape[type.rank - 1 - axis];
    hid_t space = H5Screate_simple(empty ? 1 : type.rank, extents, NULL);
    hid_t datatype = empty ? H5Tcopy(H5T_STD_U64LE) : matlab_datatype(type.dtype);
    hid_t dataset = H5Dcreate2(file, name, datatype, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    const char *class = logical ? "logical" : element_of(type.dtype)->name;
    hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, strlen(class));
    bool good =
        H5Dwrite(dataset, datatype, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                 empty ? (const void *)type.shape : array->parts[0].data) >= 0 &&
        set_attribute(dataset, CLASS, text, class) &&
        (!empty || set_attribute(dataset, EMPTY, H5T_NATIVE_UINT8, &(uint8_t){1})) &&
        (!logical || set_attribute(dataset, "MATLAB_int_decode", H5T_NATIVE_INT, &(int){1}));
    H5Tclose(text);
    H5Tclose(datatype);
    H5Sclose(space);
    return H5Dclose(dataset) >= 0 && good;
}

/* The attributes in which MATLAB and hdf5storage describe the old value would now be false. */
static herr_t copy_own_attribute(hid_t old, const char *name, const H5A_info_t *info, void *dataset)
{
    bool describes = !strncmp(name, "MATLAB_", strlen("MATLAB_")) ||
                     !strncmp(name, "Python.", strlen("Python."));
    return describes ? 0 : hdf5_copy_attribute(old, name, info, dataset);
}

static bool keep_attributes(const struct location *location, hid_t file, const char *name)
{
    hid_t original = hdf5_open_file(location), old = H5Oopen(original, name, H5P_DEFAULT);
    hid_t dataset = H5Oopen(file, name, H5P_DEFAULT);
    bool good =
        H5Aiterate2(old, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, copy_own_attribute, &dataset) >= 0;
    H5Oclose(dataset);
    H5Oclose(old);
    H5Fclose(original);
    return good ||
           complain(location, "cannot keep the attributes of '%s': choose a new name", name);
}

static hid_t create_file(const struct writer *writer)
{
    /* matio writes MATLAB's header, in the block that HDF5 leaves to its users. */
    mat_t *blank = Mat_CreateVer(writer->path, NULL, MAT_FT_MAT73);
    hid_t file = blank && Mat_Close(blank) == 0 ? H5Fopen(writer->path, H5F_ACC_RDWR, H5P_DEFAULT)
                                                : H5I_INVALID_HID;
    if (file < 0)
        location_say(writer->location, "cannot write a file of version 7.3");
    return file;
}

static bool store(struct writer *writer, const struct update *update, const char *name,
                  const struct mat_array *array)
{
    hid_t file = update->old < 0 ? create_file(writer) : hdf5_open_copy(update, writer);
    if (file < 0)
        return false;
    bool replaces = H5Lexists(file, name, H5P_DEFAULT) != 0;
    bool good =
        (!replaces || H5Ldelete(file, name, H5P_DEFAULT) >= 0) && write_variable(file, name, array);
    if (good && replaces && !keep_attributes(writer->location, file, name))
        return false;
    return (H5Fclose(file) >= 0 && good) ||
           complain(writer->location, "cannot write it whole: is the disk full?");
}

const struct version version73 = {open_file, walk_file, load, close_file, store};
