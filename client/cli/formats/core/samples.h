/* Reads and writes single samples of any dtype, as doubles. Pure functions. */
#pragma once

#include <c32.h>

#include "client/cli/formats/core/decode.h"

bool sample_is_complex(c32_dtype dtype);
/* Booleans, integers and the integer sample formats. */
bool sample_is_whole(c32_dtype dtype);

/* Whether a record with these two fields is a complex number. */
bool sample_part_names(const char *real, const char *imag);

/* samples[index] * 2^exponent. Exact, but for an int64 beyond 2^53. */
struct sample sample_get(c32_dtype dtype, const void *samples, size_t index, int exponent);

/* Rounds to the dtype, which is no 16-bit float and not bool. Integers saturate, and NaN gives 0.
 * False if the value did not fit. */
bool sample_put(c32_dtype dtype, void *samples, size_t index, struct sample value);
