/* The stages of a kernel with transforms. */
#pragma once

#include "server/codegen/writer.h"

/* Roughly its instructions for one point. */
int fft_stage_cost(const struct stage *stage);

/* K::Shape must have been written. Strides along the transform's loop become literals. */
void fft_write_stages(struct writer *writer);
