#include "server/compiler/arrays/linalg/factorisation.h"

#include "server/compiler/graph/body.h"

void promote_matrices(struct lowering *g, struct array *arrays, int count)
{
    for (int i = 0; i < count; i++)
        if (kind_of(arrays[i]) < KIND_REAL)
            arrays[i] = g->graph->numpy_rules ? to_dtype(g, arrays[i], DTYPE_FLOAT64)
                                              : to_kind(g, arrays[i], KIND_REAL);
    match_precision(g, arrays, count);
    promote(g, KIND_REAL, arrays, count);
}

struct array transposed(struct lowering *g, struct array a)
{
    return move_axis(g, a, rank_of(a) - 2, rank_of(a) - 1);
}

struct array adjoint(struct lowering *g, struct array a)
{
    return conjugate(g, transposed(g, a));
}

struct array identity_like(struct lowering *g, struct array a, int64_t rows, int64_t columns)
{
    struct shape shape = *shape_of(a);
    shape.extent[shape.rank - 2] = rows;
    shape.extent[shape.rank - 1] = columns;
    struct array identity = broadcast(g, identity_matrix(g, rows, columns, 0), &shape);
    return derive(build_convert(g, identity.value, a.value->type), &a, 1);
}

struct array stack_of(struct lowering *g, struct array a)
{
    return reshape(g, a,
                   SHAPE(count_along(a, all_axes(a) >> 2), extent_of(a, -2), extent_of(a, -1)));
}

static struct shape leading_shape(struct array a)
{
    struct shape leading = *shape_of(a);
    leading.rank -= 2;
    return leading;
}

struct array unstack(struct lowering *g, struct value *result, struct array like)
{
    struct shape shape = leading_shape(like);
    for (int axis = 1; axis < result->shape.rank; axis++)
        shape_push(g, &shape, result->shape.extent[axis]);
    return derive(build_reshape(g, result, &shape), &like, 1);
}

void report_matrices(struct lowering *g, const struct value *subject, struct value *flags,
                     const char *what)
{
    struct value *count = count_true(g, to_kind(g, weak(flags), KIND_BOOL));
    if (g->graph->numpy_rules)
        add_check_as(g, ERROR_LINALG, subject, count, what);
    else
        add_check(g, subject, count, false, arena_format(g->arena, "%s, and gave NaN", what));
}

static const char SINGULAR[] = "matrices are singular";

/* a and b are stacks of the same length. */
static struct value *solve_upper(struct lowering *g, struct array a, struct array b)
{
    struct array x = derive(call_routine(g, CALL(solve_upper), ARRAYS(a, b))[0], &b, 1);
    struct view diagonal = {*SHAPE(extent_of(a, 0), extent_of(a, 1)),
                            {{.step = {1}}, {.step = {0, 1}}, {.step = {0, 1}}}};
    struct array zeros = sum(g, apply(g, "equal", take_view(g, a, &diagonal), weak_int(g, 0)), 2);
    struct array singular = along(g, to_kind(g, zeros, KIND_BOOL), 0, 3);
    x = where(g, singular, multiply(g, x, weak_real(g, __builtin_nan(""))), x);
    report_matrices(g, x.value, zeros.value, SINGULAR);
    return x.value;
}

static struct array solve_each(struct lowering *g, struct array a, struct array b, bool upper)
{
    if (size_of(b) == 0)
        return b;
    if (upper)
        return unstack(g, solve_upper(g, stack_of(g, a), stack_of(g, b)), b);
    struct value **results = call_routine(g, CALL(solve), ARRAYS(stack_of(g, a), stack_of(g, b)));
    report_matrices(g, results[0], results[1], SINGULAR);
    return unstack(g, results[0], b);
}

/* Right-hand sides that share a matrix become more columns, so that it is factored once. */
struct array solve_systems(struct lowering *g, struct array a, struct array b, bool upper)
{
    struct array operands[] = {a, b};
    promote_matrices(g, operands, 2);
    struct shape batch = batch_shape(g, a, b);
    a = operands[0];
    b = over_batch(g, operands[1], &batch);
    uint32_t columns = 2U << batch.rank;
    for (int axis = 0, own = rank_of(a) - rank_of(b); axis < batch.rank; axis++, own++)
        if (own < 0 || extent_of(a, own) == 1)
            columns |= 1U << axis;

    struct array sides = merge_axes(g, b, columns, rank_of(b) - __builtin_popcount(columns));
    struct shape squares = *shape_of(sides);
    squares.extent[squares.rank - 1] = extent_of(a, -1);
    a = reshape(g, a, &squares);
    struct array x = derive(solve_each(g, a, sides, upper).value, ARRAYS(a, sides));

    struct shape split = shape_without(shape_of(b), columns);
    int order[MAX_RANK];
    for (int axis = 0, kept = 0; axis < rank_of(b); axis++) {
        order[axis] = columns >> axis & 1 ? split.rank : kept++;
        if (columns >> axis & 1)
            shape_push(g, &split, extent_of(b, axis));
    }
    return permute(g, reshape(g, x, &split), order);
}

struct array inverse(struct lowering *g, struct array a)
{
    return solve_systems(g, a, identity_matrix(g, extent_of(a, -1), extent_of(a, -1), 0), false);
}

struct array cholesky_factor(struct lowering *g, struct array a)
{
    if (size_of(a) == 0)
        return a;
    struct value **results = call_routine(g, CALL(cholesky), ARRAYS(stack_of(g, a)));
    report_matrices(g, results[0], results[1], "matrices are not positive definite");
    return unstack(g, results[0], a);
}

struct scaled_determinant determinant_of(struct lowering *g, struct array a)
{
    struct shape leading = leading_shape(a);
    if (size_of(a) == 0) {
        struct value *one =
            build_convert(g, filled(g, KIND_REAL, 1, &leading).value, a.value->type);
        return (struct scaled_determinant){derive(one, &a, 1), filled(g, KIND_INT, 0, &leading)};
    }
    struct value **results = call_routine(g, CALL(determinant), ARRAYS(stack_of(g, a)));
    return (struct scaled_determinant){unstack(g, results[0], a),
                                       weak(build_reshape(g, results[1], &leading))};
}
