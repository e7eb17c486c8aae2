/* Helpers around the HDF5 library, shared by the HDF5 codec and by MATLAB version 7.3, which is
 * HDF5. The caller closes each identifier that it gets. */
#pragma once

#include <hdf5.h>

#include "client/cli/formats/containers/update.h"

/* Reports the library's last error, and returns false. Call it before any other HDF5 function. */
bool hdf5_failed(const struct location *location, const char *what);
/* Call before any other use of the library. */
void hdf5_start(void);
/* The location's file, for reading. Negative after an error message. */
hid_t hdf5_open_file(const struct location *location);
/* Copies the old file to the writer's, and opens that for writing. Negative after an error message.
 */
hid_t hdf5_open_copy(const struct update *update, struct writer *writer);

/* False if it is no array of numbers that c32 can hold. `memory` is as for element_dtype. */
bool hdf5_describe(hid_t dataset, c32_type *type, hid_t *memory);
/* Checks that the dataset can be decoded, and gives the transfer properties with which to read it
 * as the dtype. The caller closes them. Negative after an error message. */
hid_t hdf5_prepare_read(const struct location *location, hid_t dataset, c32_dtype dtype);

/* A callback for H5Aiterate2: copies the attribute to `dataset`, which points to an hid_t. */
herr_t hdf5_copy_attribute(hid_t old, const char *name, const H5A_info_t *info, void *dataset);
