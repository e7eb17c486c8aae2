/* The arrays of a MATLAB file. Versions 4 to 7 go through matio (version5.c). Version 7.3 is HDF5,
 * and goes through that library (version73.c), since matio refuses what hdf5storage writes. */
#pragma once

#include <hdf5.h>
#include <matio.h>

#include "client/cli/formats/binary/column_major.h"
#include "client/cli/formats/containers/catalog.h"
#include "client/cli/formats/containers/update.h"

enum { MAT_HEADER_BYTES = 128, DEEPEST_NESTING = 32 };

/* A numeric class of MATLAB. Complex ones that c32 has no dtype for are widened. */
struct element {
    const char *name;
    enum matio_classes class;
    enum matio_types type;
    c32_dtype real, complex;
};

extern const struct element elements[]; /* ends with a row of zeros */

/* A walk through the variables, and the fields and cells within them, that either looks for one
 * array or lists them all. */
struct walk {
    const char *wanted; /* NULL to list */
    bool found;
    struct catalog all, variables; /* the second has no fields or cells */
    char name[CATALOG_NAME_BYTES]; /* the current path, in MATLAB's syntax: s(2).f{1} */
    int depth;
};

/* Appends to the current name. False if what is wanted cannot be there. Either way, `walk_leave`
 * follows, with the length that the name had before. */
__attribute__((format(printf, 2, 3))) bool walk_enter(struct walk *walk, const char *format, ...);
void walk_leave(struct walk *walk, size_t length);
/* Lists a numeric array at the current path. `type` is NULL if c32 cannot read it. */
void walk_list(struct walk *walk, const c32_type *type);
/* Whether the current path is the wanted one, which ends the walk. */
bool walk_arrives(struct walk *walk);

/* One array, column-major in memory. */
struct mat_array {
    c32_type type;                 /* its dtype is 0 if what was found is no array of numbers */
    const struct element *element; /* NULL if parts[0] has whole samples, in the type's dtype */
    struct column_major parts[2];  /* real and imaginary */

    mat_t *file;
    matvar_t *variable, *field; /* `field` is within `variable`, or is it */
    hid_t hdf5_file, dataset;
};

/* These are false after an error message. */
struct version {
    bool (*open)(const struct location *location, struct mat_array *array);
    bool (*walk)(const struct location *location, struct mat_array *array, struct walk *walk);
    /* Reads the samples of the array that the walk found. */
    bool (*load)(const struct location *location, struct mat_array *array);
    void (*close)(struct mat_array *array);
    /* Writes the array, and all other variables of the old file. */
    bool (*store)(struct writer *writer, const struct update *update, const char *name,
                  const struct mat_array *array);
};

extern const struct version version5, version73;

/* The class in which a dtype is written. */
const struct element *element_of(c32_dtype dtype);
/* As MATLAB has it: at least two axes, and a vector is a row, as in SciPy. */
c32_type matlab_shape(const c32_type *type);
