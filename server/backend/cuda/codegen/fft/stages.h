/* The stages of a kernel with transforms. */
#pragma once

#include "server/backend/cuda/codegen/writer/source.h"

/* K::Shape must have been written. Strides along the transform's loop become literals. */
void fft_write_stages(struct writer *writer);
