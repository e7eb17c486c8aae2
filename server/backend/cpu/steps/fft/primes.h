/* Cooley-Tukey passes for the prime factors at which FFTW is slow, since it has no SIMD code for
 * them. FFTW transforms what is left of the length, and these passes follow it, in place. Any
 * thread may call these. */
#pragma once

#include "server/backend/cpu/fftw/module.h"
#include "server/backend/cpu/steps/fft/batch.h"

struct prime_passes;

/* Sets *rest to FFTW's part of the work. Returns NULL if that is all of it. */
const struct prime_passes *prime_passes_prepare(struct preparation *, const struct fft_batch *,
                                                struct fftw_problem *rest);

void prime_passes_run(const struct prime_passes *passes, char *tile);
