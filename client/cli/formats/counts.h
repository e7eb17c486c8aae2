/* Writing floats as integer samples, either as counts or at full scale (the units= option). */
#pragma once

#include "client/cli/formats/core/codec.h"
#include "client/cli/formats/core/samples.h"

/* The count that stands for 1 at full scale: 32768 for int16 and ci16. 0 for other than the 8-bit
 * and 16-bit integers. */
double counts_full_scale(c32_dtype dtype);

/* sample_put, in the writer's dtype and its location's units. Notes what was lost. */
void counts_put(struct writer *writer, void *samples, size_t index, struct sample value);
/* Warns of what was lost. False after a complaint, if that was the whole signal. */
bool counts_report(const struct writer *writer);
