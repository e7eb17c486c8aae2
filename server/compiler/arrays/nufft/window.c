/* The window is I0(beta * sqrt(1 - z**2)) / I0(beta) for z from -1 to 1. */
#include "server/compiler/arrays/nufft/window.h"

#include <math.h>

#include "kernels/routines/gridding/bins.h"

enum { MIN_WIDTH = 2, MAX_SINGLE_WIDTH = 8, MAX_TERMS = GRID_MAX_WIDTH + 1 };

/* By width: the largest relative error of one term exp(i * k * x) along one axis, over all modes k
 * and points x. tests/e2e/test_nufft.py checks them. */
static const double worst_errors[GRID_MAX_WIDTH + 1] = {[MIN_WIDTH] = 1.2e-1,
                                                        1.1e-2,
                                                        1.4e-3,
                                                        1.8e-4,
                                                        1.45e-5,
                                                        1.9e-6,
                                                        2.7e-7,
                                                        2.4e-8,
                                                        2.9e-9,
                                                        3.4e-10,
                                                        3.9e-11,
                                                        4.8e-12,
                                                        4.1e-13,
                                                        4.6e-14,
                                                        4.9e-15};

int window_width(double eps, int rank, bool single)
{
    int width = MIN_WIDTH;
    while (width < (single ? MAX_SINGLE_WIDTH : GRID_MAX_WIDTH) &&
           pow(1 + worst_errors[width], rank) - 1 > 3 * eps)
        width++;
    return width;
}

/* This puts the edge of the main lobe near the first alias of the highest mode. */
static double window_beta(int width)
{
    return M_PI * sqrt(0.75 * width * 0.75 * width - 0.8);
}

/* By its power series, whose terms are all positive. */
static long double bessel_i0(long double x)
{
    long double term = 1, total = 1;
    for (int k = 1; total + term != total; k++) {
        term *= x * x / (4.0L * k * k);
        total += term;
    }
    return total;
}

/* The coefficients, highest power first, of the polynomial that equals the window at Chebyshev's
 * nodes. Its variable goes from -1 to 1 as the point moves on by one cell. */
static void fit_cell(int width, int cell, long double *coefficients)
{
    int count = width + 1;
    long double beta = window_beta(width), nodes[MAX_TERMS], differences[MAX_TERMS];
    for (int i = 0; i < count; i++) {
        nodes[i] = cos(M_PI * (i + 0.5) / count);
        long double z = (2 * cell + 1 - width - nodes[i]) / width;
        differences[i] = bessel_i0(beta * sqrtl(1 - z * z)) / bessel_i0(beta);
    }
    for (int order = 1; order < count; order++)
        for (int i = count - 1; i >= order; i--)
            differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order]);
    /* Multiplies out Newton's form, from the innermost factor. */
    for (int degree = 0; degree < count; degree++) {
        int i = count - 1 - degree;
        coefficients[degree] = differences[i];
        for (int k = degree; k > 0; k--)
            coefficients[k] -= nodes[i] * coefficients[k - 1];
    }
}

struct array window_polynomials(struct lowering *g, int width, int rank, bool single)
{
    const struct shape *shape = SHAPE(rank, width + 1, width);
    void *table =
        arena_alloc(g->arena, shape_count(shape), single ? sizeof(float) : sizeof(double));
    for (int cell = 0; cell < width; cell++) {
        long double coefficients[MAX_TERMS] = {0};
        fit_cell(width, cell, coefficients);
        for (int row = 0; row < rank * (width + 1); row++)
            if (single)
                ((float *)table)[row * width + cell] = (float)coefficients[row % (width + 1)];
            else
                ((double *)table)[row * width + cell] = (double)coefficients[row % (width + 1)];
    }
    return weak(build_value(g, (struct value){.primitive = PRIM_TABLE,
                                              .type = kind_scalar(KIND_REAL, single),
                                              .shape = *shape,
                                              .table = table}));
}

/* The transform is width * sinh(s) / s / I0(beta), where s**2 = beta**2 - u**2 and u is
 * pi * width * k / cells. The exponential is of beta - s, whose rounding error is far smaller than
 * that of s. */
struct array window_correction(struct lowering *g, int width, int64_t modes, int64_t cells)
{
    double beta = window_beta(width);
    struct array k = subtract(g, iota(g, modes), weak_int(g, modes / 2));
    struct array u = multiply(g, k, weak_real(g, M_PI * width / (double)cells));
    struct array u2 = multiply(g, u, u);
    struct array s = apply(g, "sqrt", subtract(g, weak_real(g, beta * beta), u2));
    struct array growth = apply(g, "exp", divide(g, u2, add(g, s, weak_real(g, beta))));
    struct array tail = scale(g, multiply(g, growth, growth), exp(-2 * beta));
    struct array ratio = divide(g, multiply(g, s, growth), subtract(g, weak_real(g, 1), tail));
    return scale(g, ratio, (double)(2 * bessel_i0(beta) * expl(-beta) / width));
}
