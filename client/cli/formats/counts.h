/* Quantises floats to integer samples, either as ADC counts or at full scale (the units=
 * option). The statistics are kept in the writer, on the thread that is using it. */
#pragma once

#include "client/cli/formats/core/codec.h"
#include "client/cli/formats/core/samples.h"

/* The count that stands for 1 at full scale: 32768 for int16 and ci16. 0 for other than the 8-bit
 * integers and the signed 16-bit ones. */
double counts_full_scale(c32_dtype dtype);

/* As sample_put, in the writer's dtype and its location's units. Counts what is clipped or
 * rounded. */
void counts_put(struct writer *writer, void *samples, size_t index, struct sample value);
/* Warns of clipping or rounding. False after an error message, if rounding lost the whole
 * signal. */
bool counts_report(const struct writer *writer);
