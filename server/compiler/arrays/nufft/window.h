/* The Kaiser-Bessel window that a NUFFT spreads each point with, on a grid of at least twice as
 * many cells as there are modes. As array.h, on the thread that is lowering. */
#pragma once

#include "server/compiler/arrays/array.h"

/* The fewest cells along each of `rank` axes for which every term of the sums is within 3 * eps,
 * or else as many as are of use in that precision. */
int window_width(double eps, int rank, bool single);

/* The window as one polynomial for each cell: the operand `polynomials` of spread and
 * interpolate. */
struct array window_polynomials(struct lowering *g, int width, int rank, bool single);

/* 1 over the window's Fourier transform at each of `modes` modes, lowest first, as weak doubles. */
struct array window_correction(struct lowering *g, int width, int64_t modes, int64_t cells);
