/* Puts a dataset into a copy of an HDF5 file, and leaves everything else in it unchanged. The
 * codec owns the struct, and uses it on the writer's thread. */
#pragma once

#include "client/cli/modules/hdf5/library.h"

struct replacement {
    hid_t old_file, old_dataset; /* in the original; 0 if there was no such dataset */
    hid_t reused;                /* the dataset in the copy, if the samples can go straight in */
};

/* Makes room for a dataset of this type and element datatype. Refuses to remove a group or a link,
 * or to leave a reference dangling. */
bool replacement_begin(struct replacement *replacement, const struct location *location, hid_t copy,
                       const char *name, const c32_type *type, hid_t datatype);
/* Gives a new dataset the attributes of the one that it replaces, and closes the original. */
bool replacement_finish(struct replacement *replacement, const struct location *location,
                        hid_t dataset);
