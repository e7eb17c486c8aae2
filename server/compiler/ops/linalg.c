/* Matrix products and factorisations, batched over leading axes. */
#include "server/compiler/ops/einsum.h"
#include "server/compiler/timing/timing_rules.h"

static struct term lower_matmul(struct lowering *g, const struct term *arg)
{
    bool tf32 = !is_none(arg[2]) && as_choice(g, arg[2], "highest tf32") == 1;
    return array_term(matmul(g, as_array(g, arg[0]), as_array(g, arg[1]), tf32));
}

static struct array as_square(struct lowering *g, struct term x)
{
    struct array a = as_array(g, x);
    if (rank_of(a) < 2 || extent_of(a, -1) != extent_of(a, -2))
        refuse_as(g, ERROR_LINALG, "%s must hold square matrices, but has shape %s", x.name,
                  SHAPE_TEXT(a));
    return a;
}

/* Runs a routine on stacks of matrices. Its result is shaped like the last operand. */
static struct array factorise(struct lowering *g, const struct call *call, const char *failure,
                              struct array *operands, int count)
{
    promote(g, KIND_REAL, operands, count);
    struct array result = derive(operands[count - 1].value, operands, count);
    if (size_of(result) == 0)
        return result;
    int64_t matrices = count_along(result, all_axes(result) >> 2);
    for (int i = 0; i < count; i++)
        operands[i] =
            reshape(g, operands[i],
                    SHAPE(matrices, extent_of(operands[i], -2), extent_of(operands[i], -1)));

    struct value **results = call_routine(g, call, operands, count);
    add_check(g, results[0], count_true(g, weak(results[1])), false, failure);
    result.value = build_reshape(g, results[0], shape_of(result));
    return result;
}

/* Right-hand sides that share a matrix become more columns, so that it is factored once. */
static struct array solve(struct lowering *g, struct array a, struct array b)
{
    struct shape batch = batch_shape(g, a, b);
    b = over_batch(g, b, &batch);
    uint32_t columns = 2U << batch.rank;
    for (int axis = 0, own = rank_of(a) - rank_of(b); axis < batch.rank; axis++, own++)
        if (own < 0 || extent_of(a, own) == 1)
            columns |= 1U << axis;

    struct array sides = merge_axes(g, b, columns, rank_of(b) - __builtin_popcount(columns));
    struct shape squares = *shape_of(sides);
    squares.extent[squares.rank - 1] = extent_of(a, -1);
    struct array x = factorise(g, CALL(solve), "matrices are singular, and gave NaN",
                               ARRAYS(reshape(g, a, &squares), sides));

    struct shape split = shape_without(shape_of(b), columns);
    int order[MAX_RANK];
    for (int axis = 0, kept = 0; axis < rank_of(b); axis++) {
        order[axis] = columns >> axis & 1 ? split.rank : kept++;
        if (columns >> axis & 1)
            shape_push(g, &split, extent_of(b, axis));
    }
    return permute(g, reshape(g, x, &split), order);
}

static struct term lower_solve(struct lowering *g, const struct term *arg)
{
    struct array a = as_square(g, arg[0]), b = as_array(g, arg[1]);
    if (rank_of(b) == 0 || extent_of(b, rank_of(b) == 1 ? -1 : -2) != extent_of(a, -1))
        refuse(g, "b has shape %s, whose rows do not match a's %s", SHAPE_TEXT(b), SHAPE_TEXT(a));
    if (rank_of(b) > 1)
        return array_term(solve(g, a, b));
    struct array columns = solve(g, a, along(g, b, 0, 2));
    return array_term(select_at(g, columns, rank_of(columns) - 1, 0));
}

static struct term lower_inv(struct lowering *g, const struct term *arg)
{
    struct array a = as_square(g, arg[0]);
    return array_term(solve(g, a, identity_matrix(g, extent_of(a, -1), extent_of(a, -1), 0)));
}

static struct array adjoint(struct lowering *g, struct array a)
{
    return conjugate(g, move_axis(g, a, rank_of(a) - 2, rank_of(a) - 1));
}

static struct term lower_cholesky(struct lowering *g, const struct term *arg)
{
    struct array a = as_square(g, arg[0]);
    bool upper = as_bool(g, arg[1]);
    struct array lower =
        factorise(g, CALL(cholesky), "matrices are not positive definite, and gave NaN",
                  ARRAYS(upper ? adjoint(g, a) : a));
    return array_term(upper ? adjoint(g, lower) : lower);
}

static const struct op ops[] = {
    ROW("matmul", "a, b, precision=None", lower_matmul,
        "The matrix product a @ b. precision='tf32' trades complex64's accuracy for speed.",
        .timing = time_matmul, .namespaces = "linalg"),
    ROW("einsum", "subscripts, *operands, optimize=False", lower_einsum,
        "Einstein summation over any number of operands, always in a cheap order.",
        .timing = time_einsum),
    ROW("solve", "a, b", lower_solve, "The x for which a @ x is b. A singular matrix gives NaN.",
        .namespaces = "linalg"),
    ROW("inv", "a", lower_inv, "The inverse. A singular matrix gives NaN.", .namespaces = "linalg"),
    ROW("cholesky", "a, upper=False", lower_cholesky,
        "The triangular factor of a Hermitian, positive definite matrix. Any other gives NaN.",
        .namespaces = "linalg"),
    {0},
};

const struct family linalg_family = {"Linear algebra", ops, NULL};
