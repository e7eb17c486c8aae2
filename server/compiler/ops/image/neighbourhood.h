/* What the image ops share: boundary modes, reductions over each element's neighbourhood, and
 * scipy.ndimage's rules for dtypes. Used on the thread that is lowering, whose arena owns the
 * results.
 *
 * A filter is lowered to padding, sliding windows and a reduction. Every output is made from its
 * own window alone. The planner recognises that form (program/windows.h). */
#pragma once

#include "server/compiler/graph/op.h"

/* An op of ndimage whose name is clear enough to be at the top level too. */
#define NDIMAGE_ROW(...) ROW(__VA_ARGS__, .namespaces = "ndimage")

/* How the line a b c continues past its ends. */
enum image_mode {
    MODE_REFLECT,  /* c b a | a b c | c b a */
    MODE_MIRROR,   /*   c b | a b c | b a   */
    MODE_NEAREST,  /*   a a | a b c | c c   */
    MODE_WRAP,     /* a b c | a b c | a b c */
    MODE_CONSTANT, /* with `cval` */
    /* These two differ from the two before them only between samples. */
    MODE_GRID_WRAP,
    MODE_GRID_CONSTANT,
};

enum image_mode as_image_mode(struct lowering *g, struct term mode);
/* The item for axis `which` of `count`, from an argument that has one item for all or for each. */
struct term item_for_axis(struct lowering *g, struct term x, int which, int count);

/* An output's window along one axis: `size` elements, of which `before` precede its position. */
struct axis_window {
    int axis;
    int64_t size, before;
    enum image_mode mode;
};

/* x with `before` and `after` more elements along the axis. */
struct array extend_image(struct lowering *g, struct array x, int axis, const int64_t width[2],
                          enum image_mode mode, struct array cval);

struct window_reduction {
    enum reducer reducer; /* a sum, minimum or maximum */
    /* NULL, or one for each element of the window, in C order. Those of a minimum or maximum are
     * booleans. */
    const struct array *weights;
    bool skips_zeros; /* elements whose weight is zero are left out, even if they are NaN */
};

/* The reduction of each window that lies within x. `size` has x's rank. */
struct array reduce_windows(struct lowering *g, struct array x, const struct shape *size,
                            const struct window_reduction *how);

/* An input of scipy.ndimage. */
struct image {
    struct array x;    /* in the type to compute in */
    struct array cval; /* the same */
    enum dtype dtype;  /* of the result */
    bool is_cast;      /* that dtype is not the one that x's type is stored as */
};

/* `least` is the kind that the result must have at least, and `compares` is for ops that only
 * select among the elements. */
struct image as_image(struct lowering *g, struct term input, struct term output, struct term cval,
                      enum kind least, bool compares);
/* Numbers in the image's precision, which do not change its dtype. */
struct array in_image_precision(struct lowering *g, const struct image *image,
                                struct array numbers);
/* The same for a vector of numbers from the host. */
struct array image_table(struct lowering *g, const struct image *image, const double *numbers,
                         int64_t count);
/* y as the image's result. Like SciPy's filters, it rounds integers towards zero. */
struct term image_result(struct lowering *g, const struct image *image, struct array y);

/* One pass of a separable filter. */
struct filter_pass {
    struct axis_window window;
    struct window_reduction reduction;
    bool averages; /* the sum is divided by the window's size */
};

/* The passes, one after another, each along an axis of its own. An integer result is rounded after
 * each, as in SciPy. */
struct array filter_separably(struct lowering *g, const struct image *image,
                              const struct filter_pass *passes, int count);
/* One reduction over windows that reach along several axes. */
struct array filter_windows(struct lowering *g, const struct image *image,
                            const struct axis_window *windows, int count,
                            const struct window_reduction *how);
