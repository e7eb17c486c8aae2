/* Maps HDF5 datatypes to c32 dtypes and back. Used on one thread at a time, as all of HDF5 is
 * here. */
#pragma once

#include <c32.h>
#include <hdf5.h>

/* The narrowest dtype that holds the file's elements, or 0 if they are no numbers. Unless `memory`
 * is NULL, it gets the datatype to read them as, which the caller closes. */
c32_dtype element_dtype(hid_t stored, hid_t *memory);

/* As h5py writes it. The dtype is not bcomplex32, nor a pair of integers. The caller closes it. */
hid_t element_datatype(c32_dtype dtype);
/* A compound of the two parts of a complex dtype, under these names. The caller closes it. */
hid_t pair_datatype(c32_dtype dtype, const char *real, const char *imag);
