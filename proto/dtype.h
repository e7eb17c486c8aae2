/* The element types of stored arrays, as one constant table that the daemon and libc32 share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proto/error.h"

/* X(symbol, wire number, name, bytes, NumPy's kind, computed as, input only).
 * The numbers are those of Dtype in c32.proto, where 0 means none. */
#define DTYPE_TABLE(X)                                                                             \
    X(BOOL, 1, "bool", 1, 'b', BOOL, false)                                                        \
    X(INT32, 2, "int32", 4, 'i', INT64, false)                                                     \
    X(INT64, 3, "int64", 8, 'i', INT64, false)                                                     \
    X(FLOAT16, 4, "float16", 2, 'f', FLOAT32, false)                                               \
    X(FLOAT32, 5, "float32", 4, 'f', FLOAT32, false)                                               \
    X(FLOAT64, 6, "float64", 8, 'f', FLOAT64, false)                                               \
    X(COMPLEX32, 7, "complex32", 4, 'c', COMPLEX64, false)                                         \
    X(BCOMPLEX32, 8, "bcomplex32", 4, 'c', COMPLEX64, false)                                       \
    X(COMPLEX64, 9, "complex64", 8, 'c', COMPLEX64, false)                                         \
    X(COMPLEX128, 10, "complex128", 16, 'c', COMPLEX128, false)                                    \
    X(INT8, 11, "int8", 1, 'i', INT64, false)                                                      \
    X(UINT8, 12, "uint8", 1, 'u', INT64, false)                                                    \
    X(INT16, 13, "int16", 2, 'i', INT64, false)                                                    \
    X(CI8, 14, "ci8", 2, 'c', COMPLEX64, true)                                                     \
    X(CU8, 15, "cu8", 2, 'c', COMPLEX64, true)                                                     \
    X(CI16, 16, "ci16", 4, 'c', COMPLEX64, true)                                                   \
    X(UINT16, 17, "uint16", 2, 'u', INT64, false)                                                  \
    X(UINT32, 18, "uint32", 4, 'u', INT64, false)                                                  \
    X(UINT64, 19, "uint64", 8, 'u', INT64, false)                                                  \
    X(RI8, 20, "ri8", 1, 'f', FLOAT32, true)                                                       \
    X(RU8, 21, "ru8", 1, 'f', FLOAT32, true)                                                       \
    X(RI16, 22, "ri16", 2, 'f', FLOAT32, true)

enum dtype {
    DTYPE_NONE,
#define X(symbol, number, ...) DTYPE_##symbol = (number),
    DTYPE_TABLE(X)
#undef X
        DTYPE_COUNT
};

struct dtype_info {
    const char *name;
    size_t size;
    char kind;
    enum dtype computed; /* what its values are widened to for arithmetic */
    bool input_only;     /* a raw sample format, which no result has */
};

/* Indexed by enum dtype. Check an untrusted number with dtype_is_valid first. */
extern const struct dtype_info dtypes[DTYPE_COUNT];

/* The sample format that has the bits of int8, uint8 or int16. Any other dtype is its own. */
static inline enum dtype dtype_as_capture(enum dtype dtype)
{
    return dtype == DTYPE_INT8    ? DTYPE_RI8
           : dtype == DTYPE_UINT8 ? DTYPE_RU8
           : dtype == DTYPE_INT16 ? DTYPE_RI16
                                  : dtype;
}

bool dtype_is_valid(int number);
bool dtype_parse(const char *name, enum dtype *dtype, struct error *error);
