/* Real FFTs of 2 M samples, by packing: neighbouring samples are the parts of M complex values. A
 * *mix* turns the transform of those into the M + 1 bins of the real signal's spectrum, or back.
 * Any thread may call these. */
#pragma once

#include "server/backend/cpu/steps/fft/batch.h"

struct packing;

/* The batch is of the packed values. Its pitch leaves room for the last bin. */
const struct packing *packing_prepare(struct preparation *, const struct fft_batch *);

/* In place. It comes after a forward transform, and before an inverse one. */
void packing_mix(const struct packing *packing, char *tile, const atomic_bool *cancelled);
