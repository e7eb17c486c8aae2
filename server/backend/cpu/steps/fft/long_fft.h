/* An FFT too long for the caches, made of batches of short ones, between which a cancel can stop
 * it. Any thread may call these. */
#pragma once

#include "server/backend/cpu/steps/fft/fft.h"

struct long_fft;

/* The elements of spare room that it needs after each tile. 0 if that length is left whole, because
 * it is short or has no two factors that are. */
int64_t long_fft_spare(int64_t length);

const struct long_fft *long_fft_prepare(struct preparation *, const struct fft_batch *);

void long_fft_run(const struct long_fft *fft, char *from, char *to, const atomic_bool *cancelled);
