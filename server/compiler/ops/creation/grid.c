/* Constructors of coordinate grids, and of diagonal, triangular and Vandermonde matrices. */
#include "server/compiler/timing/timing_rules.h"

/* ---- Grids ---- */

/* A vector as one axis of an array of that rank, whose other extents are 1. */
static struct array as_axis_of(struct lowering *g, struct array line, int axis, int rank)
{
    return at_least_rank(g, along(g, line, axis, rank), rank);
}

static struct term lower_meshgrid(struct lowering *g, const struct term *arg)
{
    int count = arg[0].count;
    bool swaps = as_choice(g, arg[3], "ij xy") && count > 1, sparse = as_bool(g, arg[2]);
    struct term *items, grids = new_tuple(g, count, &items);
    struct shape shape = {0};
    for (int axis = 0; axis < count; axis++) {
        int i = swaps && axis < 2 ? 1 - axis : axis;
        items[i] = array_term(flatten(g, as_array(g, item_at(g, arg[0], i))));
        shape_push(g, &shape, size_of(items[i].array));
    }
    for (int i = 0; i < count; i++) {
        struct array line = as_axis_of(g, items[i].array, swaps && i < 2 ? 1 - i : i, count);
        items[i].array = sparse ? line : broadcast(g, line, checked_shape(g, &shape));
    }
    return grids;
}

static struct term lower_indices(struct lowering *g, const struct term *arg)
{
    struct shape shape = as_shape(g, arg[0]);
    struct array grids[MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++)
        grids[axis] = as_axis_of(g, iota(g, shape.extent[axis]), axis, shape.rank);
    if (as_bool(g, arg[2])) {
        struct term *items, sparse = new_tuple(g, shape.rank, &items);
        for (int axis = 0; axis < shape.rank; axis++)
            items[axis] = with_dtype(g, grids[axis], arg[1]);
        return sparse;
    }
    for (int axis = 0; axis < shape.rank; axis++)
        grids[axis] = broadcast(g, grids[axis], &shape);
    return with_dtype(g, shape.rank ? stack(g, grids, shape.rank, 0) : iota(g, 0), arg[1]);
}

static struct term lower_ix(struct lowering *g, const struct term *arg)
{
    if (arg[0].count > MAX_RANK)
        arena_fail(g->arena, STATUS_LIMIT, "this needs more than %d axes", MAX_RANK);
    struct term *items, grids = new_tuple(g, arg[0].count, &items);
    for (int axis = 0; axis < grids.count; axis++) {
        struct array line = as_vector(g, item_at(g, arg[0], axis));
        if (size_of(line) == 0)
            line = iota(g, 0);
        else if (kind_of(line) == KIND_BOOL)
            line = call_op(g, "nonzero", array_term(line)).items[0].array;
        items[axis] = array_term(as_axis_of(g, line, axis, grids.count));
    }
    return grids;
}

/* ---- Matrices ---- */

static struct array zero_like(struct lowering *g, struct array x)
{
    return in_dtype_of(g, weak_int(g, 0), x);
}

/* Compares the number of the diagonal that each element is on with k. */
static struct array compare_diagonals(struct lowering *g, const char *comparison, int64_t rows,
                                      int64_t columns, int64_t k)
{
    struct array diagonals = subtract(g, iota(g, columns), along(g, iota(g, rows), 0, 2));
    return apply(g, comparison, diagonals, weak_int(g, k));
}

static struct term lower_identity(struct lowering *g, const struct term *arg)
{
    return call_op(g, "eye", arg[0], arg[0], int_term(0), arg[1]);
}

static struct term lower_tri(struct lowering *g, const struct term *arg)
{
    int64_t rows = as_size(g, arg[0], 0), columns = is_none(arg[1]) ? rows : as_size(g, arg[1], 0);
    struct array below = compare_diagonals(g, "less_equal", rows, columns, as_int(g, arg[2]));
    return with_dtype(g, where(g, below, weak_real(g, 1), weak_real(g, 0)), arg[3]);
}

static struct term lower_triangle(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    if (rank_of(x) == 0)
        refuse_type(g, arg[0], "an array with axes");
    struct array kept = compare_diagonals(g, g->op->variant ? "greater_equal" : "less_equal",
                                          extent_of(x, rank_of(x) > 1 ? -2 : -1), extent_of(x, -1),
                                          as_int(g, arg[1]));
    return array_term(where(g, kept, x, zero_like(g, x)));
}

static struct term lower_diagflat(struct lowering *g, const struct term *arg)
{
    struct array line = flatten(g, as_array(g, arg[0]));
    int64_t k = as_int(g, arg[1]);
    int64_t size = extent_sum(g, size_of(line), extent_product(g, k, k < 0 ? -1 : 1));
    struct array by_column = stride(g, line, 0, k > 0 ? -k : 0, 1, size, BOUNDARY_CLAMP);
    return array_term(
        where(g, compare_diagonals(g, "equal", size, size, k), by_column, zero_like(g, line)));
}

static struct term lower_diag(struct lowering *g, const struct term *arg)
{
    int rank = rank_of(as_array(g, arg[0]));
    if (rank != 1 && rank != 2)
        refuse_argument(g, arg[0], "a vector or a matrix");
    return rank == 1 ? lower_diagflat(g, arg) : call_op(g, "diagonal", arg[0], arg[1]);
}

static struct term lower_vander(struct lowering *g, const struct term *arg)
{
    struct array x = as_vector(g, arg[0]);
    int64_t count = is_none(arg[1]) ? size_of(x) : as_size(g, arg[1], 0);
    struct array powers = as_bool(g, arg[2]) ? iota(g, count) : reverse(g, iota(g, count), 0);
    /* NumPy promotes x with int64, so floats and uint64 become doubles. */
    bool whole = kind_of(x) <= KIND_INT && dtype_of(x) != DTYPE_UINT64;
    x = to_dtype(g, x,
                 whole                        ? DTYPE_INT64
                 : kind_of(x) == KIND_COMPLEX ? DTYPE_COMPLEX128
                                              : DTYPE_FLOAT64);
    return array_term(apply(g, "power", along(g, x, 0, 2), powers));
}

static const struct op ops[] = {
    ROW("meshgrid", "*xi, copy=True, sparse=False, indexing='xy'", lower_meshgrid,
        "For each vector, its values over the grid of all of them."),
    ROW("indices", "dimensions, dtype=None, sparse=False", lower_indices,
        "For each axis of a shape, the index of every element along it."),
    ROW("ix_", "*args", lower_ix, "Vectors of indices, shaped to select every combination."),
    ROW("identity", "n, dtype=None", lower_identity, "The n by n identity matrix."),
    ROW("tri", "N, M=None, k=0, dtype=None", lower_tri,
        "An N by M matrix, with ones on and below its k-th diagonal."),
    ROW("tril", "x|m, k=0", lower_triangle, "x with zeros above its k-th diagonal.",
        .variant = false),
    ROW("triu", "x|m, k=0", lower_triangle, "x with zeros below its k-th diagonal.",
        .variant = true),
    ROW("diag", "v, k=0", lower_diag,
        "The matrix with a vector as its k-th diagonal, or that diagonal of a matrix."),
    ROW("diagflat", "v, k=0", lower_diagflat,
        "The matrix with all of v's elements on its k-th diagonal."),
    ROW("vander", "x, N=None, increasing=False", lower_vander,
        "The matrix whose columns are the powers of x below N."),
    {0},
};

const struct family grid_family = {"Making arrays", ops, NULL};
