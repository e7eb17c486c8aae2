#include "client/lib/base/type.h"

#include <string.h>

#include "client/lib/base/failure.h"
#include "client/lib/base/message.h"
#include "proto/frame.h"

#define X(symbol, number, name, ...) _Static_assert(C32_##symbol == (number), "c32.h has " name);
DTYPE_TABLE(X)
#undef X
_Static_assert((int)C32_MAX_RANK == (int)MAX_RANK, "c32.h has the limit on rank");

c32_status c32_dtype_parse(const char *name, c32_dtype *dtype)
{
    enum dtype found;
    if (!dtype_parse(name, &found, failure_last()))
        return C32_INVALID;
    *dtype = (c32_dtype)found;
    return C32_OK;
}

const char *c32_dtype_name(c32_dtype dtype)
{
    return dtype_is_valid((int)dtype) ? dtypes[dtype].name : NULL;
}

size_t c32_dtype_size(c32_dtype dtype)
{
    return dtype_is_valid((int)dtype) ? dtypes[dtype].size : 0;
}

C32__V1__ArrayType type_to_wire(const c32_type *type)
{
    return MESSAGE(ArrayType, array_type, .dtype = (C32__V1__Dtype)type->dtype,
                   .n_shape = (size_t)type->rank, .shape = (int64_t *)type->shape);
}

c32_status c32_type_bytes(const c32_type *type, size_t *bytes)
{
    if (type->rank < 0 || type->rank > C32_MAX_RANK)
        return fail(C32_INVALID, "rank %d is not from 0 to %d", type->rank, C32_MAX_RANK);
    C32__V1__ArrayType wire = type_to_wire(type);
    struct array_type checked;
    struct error error;
    if (!array_type_from_wire(&wire, &checked, &error))
        return fail((c32_status)error.status, "%s", error.text);
    *bytes = array_data_bytes(&checked);
    return C32_OK;
}

c32_status type_from_wire(const C32__V1__ArrayType *wire, c32_type *type)
{
    struct array_type checked;
    struct error error;
    if (!array_type_from_wire(wire, &checked, &error))
        return fail(C32_INTERNAL, "cannot use the server's reply: %s", error.text);
    *type = (c32_type){.dtype = (c32_dtype)checked.dtype, .rank = checked.shape.rank};
    memcpy(type->shape, checked.shape.extent, type->rank * sizeof *type->shape);
    return C32_OK;
}
