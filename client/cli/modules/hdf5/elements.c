#include "client/cli/modules/hdf5/elements.h"

#include "client/cli/formats/core/samples.h"

/* The datatype of one part. */
static hid_t part_datatype(c32_dtype dtype)
{
    size_t size = c32_dtype_size(dtype) >> sample_is_complex(dtype);
    hid_t type;
    if (dtype == C32_BOOL) {
        type = H5Tenum_create(H5T_STD_I8LE);
        H5Tenum_insert(type, "FALSE", &(int8_t){0});
        H5Tenum_insert(type, "TRUE", &(int8_t){1});
    } else if (sample_is_whole(dtype)) {
        type = H5Tcopy(H5T_STD_I64LE);
        H5Tset_size(type, size);
        H5Tset_sign(type, sample_is_unsigned(dtype) ? H5T_SGN_NONE : H5T_SGN_2);
    } else {
        type = H5Tcopy(size == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE);
        if (size == 2) { /* IEEE binary16: the places and widths of its fields, and its bias */
            H5Tset_fields(type, 15, 10, 5, 0, 10);
            H5Tset_size(type, size);
            H5Tset_ebias(type, 15);
        }
    }
    return type;
}

hid_t pair_datatype(c32_dtype dtype, const char *real, const char *imag)
{
    size_t size = c32_dtype_size(dtype);
    hid_t part = part_datatype(dtype), pair = H5Tcreate(H5T_COMPOUND, size);
    H5Tinsert(pair, real, 0, part);
    H5Tinsert(pair, imag, size / 2, part);
    H5Tclose(part);
    return pair;
}

hid_t element_datatype(c32_dtype dtype)
{
    return sample_is_complex(dtype) ? pair_datatype(dtype, "r", "i") : part_datatype(dtype);
}

static c32_dtype real_dtype(hid_t stored)
{
    size_t size = H5Tget_size(stored);
    switch (H5Tget_class(stored)) {
    case H5T_FLOAT:
        return size == 2 && H5Tget_ebias(stored) == 15 ? C32_FLOAT16
               : size <= 4                             ? C32_FLOAT32
                                                       : C32_FLOAT64;
    case H5T_INTEGER:
        if (H5Tget_sign(stored) == H5T_SGN_NONE)
            return size == 1   ? C32_UINT8
                   : size == 2 ? C32_UINT16
                   : size <= 4 ? C32_UINT32
                               : C32_UINT64;
        return size == 1 ? C32_INT8 : size == 2 ? C32_INT16 : size <= 4 ? C32_INT32 : C32_INT64;
    case H5T_ENUM:
        return H5Tget_nmembers(stored) == 2 && H5Tget_member_index(stored, "TRUE") >= 0 ? C32_BOOL
                                                                                        : 0;
    default:
        return 0;
    }
}

static c32_dtype pair_dtype(hid_t stored)
{
    static const c32_dtype pairs[] = {
        [C32_UINT16] = C32_COMPLEX128, [C32_UINT32] = C32_COMPLEX128, [C32_UINT64] = C32_COMPLEX128,
        [C32_INT8] = C32_CI8,          [C32_UINT8] = C32_CU8,         [C32_INT16] = C32_CI16,
        [C32_INT32] = C32_COMPLEX128,  [C32_INT64] = C32_COMPLEX128,  [C32_FLOAT16] = C32_COMPLEX32,
        [C32_FLOAT32] = C32_COMPLEX64, [C32_FLOAT64] = C32_COMPLEX128};
    hid_t first = H5Tget_member_type(stored, 0), second = H5Tget_member_type(stored, 1);
    c32_dtype dtype = H5Tequal(first, second) > 0 ? pairs[real_dtype(first)] : 0;
    H5Tclose(first);
    H5Tclose(second);
    return dtype;
}

c32_dtype element_dtype(hid_t stored, hid_t *memory)
{
    if (H5Tget_class(stored) != H5T_COMPOUND || H5Tget_nmembers(stored) != 2) {
        c32_dtype dtype = real_dtype(stored);
        if (dtype && memory)
            *memory = part_datatype(dtype);
        return dtype;
    }
    char *names[] = {H5Tget_member_name(stored, 0), H5Tget_member_name(stored, 1)};
    c32_dtype dtype = 0;
    for (int real = 0; real < 2 && names[0] && names[1]; real++)
        if (sample_part_names(names[real], names[!real]) && (dtype = pair_dtype(stored)) && memory)
            *memory = pair_datatype(dtype, names[real], names[!real]);
    H5free_memory(names[0]);
    H5free_memory(names[1]);
    return dtype;
}
