#include "server/compiler/ops/creation/window.h"

#include <math.h>

enum { MAX_TERMS = 5 };

#define COSINE_WINDOWS "boxcar hann hanning hamming blackman blackmanharris nuttall flattop"

/* The weights of cos(k * pi * position), in the order of those names. */
static const double cosine_terms[][MAX_TERMS] = {
    {1},
    {0.5, 0.5},
    {0.5, 0.5},
    {0.54, 0.46},
    {0.42, 0.5, 0.08},
    {0.35875, 0.48829, 0.14128, 0.01168},
    {0.3635819, 0.4891775, 0.1365995, 0.0106411},
    {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368},
};

/* From -1 to 1 across the window, and exactly symmetric. */
static struct array positions(struct lowering *g, int64_t count, bool periodic)
{
    if (count == 1)
        return filled(g, KIND_REAL, 0, SHAPE(1));
    struct array half = weak_real(g, (double)(count - !periodic) / 2);
    return divide(g, subtract(g, iota(g, count), half), half);
}

struct array kaiser_window(struct lowering *g, struct array beta, int64_t count, bool periodic)
{
    struct array squares = apply(g, "square", positions(g, count, periodic));
    struct array radius = apply(g, "sqrt", subtract(g, weak_int(g, 1), squares));
    struct array wide = apply(g, "abs", in_double(g, beta)), inner = multiply(g, wide, radius);
    /* I0(inner) / I0(beta), with the exponential growth taken out of both. */
    struct array window = multiply(g, divide(g, apply(g, "i0e", inner), apply(g, "i0e", wide)),
                                   apply(g, "exp", subtract(g, inner, wide)));
    return in_precision_of(g, window, beta);
}

struct array named_window(struct lowering *g, struct term name, int64_t count, bool periodic)
{
    if (is_sequence(name) && name.count == 2 && as_choice(g, item_at(g, name, 0), "kaiser") == 0)
        name = item_at(g, name, 1);
    if (resolve_number(g, &name))
        return kaiser_window(g, weak_real(g, as_real(g, name)), count, periodic);

    size_t choice = as_choice(g, name, COSINE_WINDOWS " bartlett");
    if (choice == sizeof cosine_terms / sizeof *cosine_terms)
        return subtract(g, weak_int(g, 1), apply(g, "abs", positions(g, count, periodic)));

    const double *terms = cosine_terms[choice];
    struct array window = filled(g, KIND_REAL, count == 1 ? 1 : terms[0], SHAPE(count));
    for (int k = 1; k < MAX_TERMS && terms[k] != 0 && count > 1; k++) {
        struct array phase = scale(g, positions(g, count, periodic), k * M_PI);
        window = add(g, window, scale(g, apply(g, "cos", phase), terms[k]));
    }
    return window;
}
