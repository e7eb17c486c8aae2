#include "proto/dtype.h"

#include <strings.h>

const struct dtype_info dtypes[DTYPE_COUNT] = {
#define X(symbol, number, name, size, kind, computed, input_only)                                  \
    [number] = {name, size, kind, DTYPE_##computed, input_only},
    DTYPE_TABLE(X)
#undef X
};

bool dtype_is_valid(int number)
{
    return number > DTYPE_NONE && number < DTYPE_COUNT;
}

bool dtype_parse(const char *name, enum dtype *dtype, struct error *error)
{
    for (*dtype = DTYPE_NONE + 1; *dtype < DTYPE_COUNT; ++*dtype)
        if (strcasecmp(name, dtypes[*dtype].name) == 0)
            return true;
    *dtype = DTYPE_NONE;
    if (strcasecmp(name, "c32") == 0 || strcasecmp(name, "cf32") == 0)
        return error_set(error, STATUS_INVALID,
                         "dtype '%s' is ambiguous, since elsewhere it means two float32: write "
                         "complex32 (two float16) or complex64 (two float32)",
                         name);
#define X(symbol, number, name, ...) " " name
    return error_set(error, STATUS_INVALID, "unknown dtype '%.64s'; there are:" DTYPE_TABLE(X),
                     name);
#undef X
}
