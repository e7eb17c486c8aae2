/* Non-uniform Fourier transforms, with FINUFFT's conventions. Type 1 spreads values onto a fine
 * grid, transforms that, keeps the low modes, and divides them by the window's spectrum. Type 2
 * takes the adjoints of those steps, in the opposite order. See docs/internals/nufft.md. */
#include <inttypes.h>

#include "server/compiler/arrays/nufft/gridding.h"
#include "server/compiler/arrays/nufft/window.h"
#include "server/compiler/graph/op.h"

/* What both types are given. The batch's axes lead, in the data and in the result. */
struct nufft {
    struct array data; /* complex, in the precision of the transform */
    struct shape batch, points, modes;
    struct array coordinates[GRID_MAX_RANK]; /* each has the points' shape */
    int width;                               /* of the window */
    bool single, positive;
};

static struct nufft read_nufft(struct lowering *g, struct term data, struct term points,
                               struct term eps, struct term isign)
{
    if (points.count < 1 || points.count > GRID_MAX_RANK)
        refuse_as(g, ERROR_TYPE,
                  "the points need 1 to %d arrays of coordinates, one for each axis of the modes, "
                  "not %d; give the other arguments by keyword",
                  GRID_MAX_RANK, points.count);
    struct nufft nufft = {.data = as_array(g, data), .modes.rank = points.count};
    match_precision(g, &nufft.data, 1);
    nufft.data = to_kind(g, nufft.data, KIND_COMPLEX);
    nufft.single = scalar_is_single(nufft.data.value->type);

    for (int axis = 0; axis < points.count; axis++) {
        nufft.coordinates[axis] = as_array(g, points.items[axis]);
        if (kind_of(nufft.coordinates[axis]) == KIND_COMPLEX)
            refuse_as(g, ERROR_TYPE, "the points must be real, and come after the %s", data.name);
        nufft.points = broadcast_shapes(g, &nufft.points, shape_of(nufft.coordinates[axis]));
    }
    double tolerance = as_real(g, eps);
    if (!(tolerance > 0))
        refuse_argument(g, eps, "a positive number");
    nufft.width = window_width(tolerance, points.count, nufft.single);
    nufft.positive = as_int(g, isign) >= 0;
    return nufft;
}

/* The axes of x before its last `count`. */
static struct shape leading_shape(struct array x, int count)
{
    struct shape shape = *shape_of(x);
    shape.rank -= count;
    return shape;
}

static struct shape joined_shapes(struct lowering *g, const struct shape *a, const struct shape *b)
{
    struct shape shape = *a;
    for (int axis = 0; axis < b->rank; axis++)
        shape_push(g, &shape, b->extent[axis]);
    return *checked_shape(g, &shape);
}

static struct term zeros_like_data(struct lowering *g, const struct nufft *nufft,
                                   const struct shape *shape)
{
    struct array zeros = nufft->data;
    zeros.value = build_constant(g, zeros.value->type, (union number){0}, shape);
    return array_term(zeros);
}

static struct sorted_points prepare_points(struct lowering *g, const struct nufft *nufft)
{
    const int64_t limit = INT64_C(1) << GRID_MAX_BITS;
    struct shape cells = nufft->modes;
    struct array coordinates[GRID_MAX_RANK];
    double cell_count = 1;
    for (int axis = 0; axis < cells.rank; axis++) {
        cells.extent[axis] = grid_extent(2 * cells.extent[axis], cells.rank, nufft->width);
        cell_count *= (double)cells.extent[axis];
        coordinates[axis] = flatten(g, broadcast(g, nufft->coordinates[axis], &nufft->points));
    }
    if (cell_count > (double)limit || shape_count(&nufft->points) > limit)
        arena_fail(g->arena, STATUS_LIMIT,
                   "a NUFFT takes at most 2**%d points and as many grid cells, not %" PRId64
                   " points and a grid of shape %s",
                   GRID_MAX_BITS, shape_count(&nufft->points), shape_text(&cells).text);
    return sort_points(g, coordinates, &cells, nufft->width, nufft->single);
}

/* Divides the modes along one of their axes by the window's spectrum. The batch is one axis. */
static struct array deapodise(struct lowering *g, const struct nufft *nufft, struct array modes,
                              int axis, int64_t cells)
{
    struct array factors = window_correction(g, nufft->width, nufft->modes.extent[axis], cells);
    return multiply(g, modes, along(g, factors, 1 + axis, rank_of(modes)));
}

static struct term lower_nufft1(struct lowering *g, const struct term *arg)
{
    struct nufft nufft = read_nufft(g, arg[0], arg[1], arg[3], arg[4]);
    int rank = nufft.modes.rank;
    if (arg[2].is == TERM_NUMBER || (arg[2].is == TERM_ARRAY && rank_of(arg[2].array) == 0))
        for (int axis = 0; axis < rank; axis++)
            nufft.modes.extent[axis] = as_size(g, arg[2], 0);
    else
        nufft.modes = as_shape(g, arg[2]);
    if (nufft.modes.rank != rank)
        refuse(g, "shape %s needs one array of coordinates for each axis, not %d in all",
               shape_text(&nufft.modes).text, rank);

    bool fits = rank_of(nufft.data) >= nufft.points.rank;
    for (int back = 1; fits && back <= nufft.points.rank; back++)
        fits = extent_of(nufft.data, -back) == nufft.points.extent[nufft.points.rank - back];
    if (!fits)
        refuse(g, "the shape of the values, %s, must end with that of the points, %s",
               SHAPE_TEXT(nufft.data), shape_text(&nufft.points).text);
    nufft.batch = leading_shape(nufft.data, nufft.points.rank);
    struct shape result = joined_shapes(g, &nufft.batch, &nufft.modes);
    if (size_of(nufft.data) == 0 || shape_count(&result) == 0)
        return zeros_like_data(g, &nufft, &result);

    struct sorted_points points = prepare_points(g, &nufft);
    const struct shape *rows = SHAPE(shape_count(&nufft.batch), shape_count(&nufft.points));
    struct array x = spread_values(g, reshape(g, nufft.data, rows), &points);
    for (int axis = rank - 1; axis >= 0; axis--) {
        int64_t modes = nufft.modes.extent[axis];
        x = transform(g, x, 1 + axis, nufft.positive);
        x = stride(g, x, 1 + axis, -(modes / 2), 1, modes, BOUNDARY_WRAP);
        x = deapodise(g, &nufft, x, axis, points.cells.extent[axis]);
    }
    return array_term(reshape(g, x, &result));
}

static struct term lower_nufft2(struct lowering *g, const struct term *arg)
{
    struct nufft nufft = read_nufft(g, arg[0], arg[1], arg[2], arg[3]);
    int rank = nufft.modes.rank;
    if (rank_of(nufft.data) < rank)
        refuse(g, "the modes, of shape %s, need an axis for each of the %d arrays of coordinates",
               SHAPE_TEXT(nufft.data), rank);
    for (int axis = 0; axis < rank; axis++)
        nufft.modes.extent[axis] = extent_of(nufft.data, axis - rank);
    nufft.batch = leading_shape(nufft.data, rank);
    struct shape result = joined_shapes(g, &nufft.batch, &nufft.points);
    if (size_of(nufft.data) == 0 || shape_count(&result) == 0)
        return zeros_like_data(g, &nufft, &result);

    struct sorted_points points = prepare_points(g, &nufft);
    struct shape stacked = joined_shapes(g, SHAPE(shape_count(&nufft.batch)), &nufft.modes);
    struct array x = reshape(g, nufft.data, &stacked);
    for (int axis = 0; axis < rank; axis++) {
        int64_t cells = points.cells.extent[axis];
        x = zero_extend(g, deapodise(g, &nufft, x, axis, cells), 1 + axis, 0, cells);
        x = stride(g, x, 1 + axis, nufft.modes.extent[axis] / 2, 1, cells, BOUNDARY_WRAP);
        x = transform(g, x, 1 + axis, nufft.positive);
    }
    return array_term(reshape(g, interpolate_grid(g, x, &points), &result));
}

static const struct op ops[] = {
    ROW("nufft1", "values, *points, shape, eps=1e-06, isign=1", lower_nufft1,
        "For each mode k, from -(n // 2) up, the sum of values * exp(1j * k . x) over points x in "
        "radians."),
    ROW("nufft2", "modes, *points, eps=1e-06, isign=-1", lower_nufft2,
        "At each point x, the sum of modes * exp(-1j * k . x) over k: the adjoint of nufft1."),
    {0},
};

const struct family nufft_family = {"Non-uniform Fourier transforms", ops, NULL};
