/* Reads and writes single samples of any dtype, as doubles. Pure functions. */
#pragma once

#include <c32.h>

#include "client/cli/formats/core/decode.h"

bool sample_is_complex(c32_dtype dtype);
/* Booleans, integers and the integer sample formats. */
bool sample_is_whole(c32_dtype dtype);
bool sample_is_unsigned(c32_dtype dtype);
/* Whether a float cannot hold every value of a part. */
bool sample_needs_double(c32_dtype dtype);

/* Between int8, uint8 or int16 and the sample format with the same bits. Only the server is told of
 * those formats: no other function of c32ctl takes one. Other dtypes pass through. */
c32_dtype sample_as_capture(c32_dtype dtype);
c32_dtype sample_as_stored(c32_dtype dtype);

/* Whether a record with these two fields is a complex number. */
bool sample_part_names(const char *real, const char *imag);

/* samples[index] * 2^exponent. Exact, but for an integer beyond 2^53. */
struct sample sample_get(c32_dtype dtype, const void *samples, size_t index, int exponent);

/* Rounds to the dtype, which is no 16-bit float and not bool. Integers saturate, and NaN gives 0.
 * False if the value did not fit. */
bool sample_put(c32_dtype dtype, void *samples, size_t index, struct sample value);
