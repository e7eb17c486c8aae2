/* The gradients of spread and interpolate, by their data and by the points' offsets. They are calls
 * of the same two routines, so they can be differentiated again. */
#include "server/compiler/arrays/nufft/gridding.h"

/* Calls `routine` on other data, with the points of `call` and these polynomials. */
static struct array call_again(struct lowering *g, const struct call *routine,
                               const struct value *call, struct value *data,
                               struct array polynomials)
{
    struct value *const *operands = call->operands;
    return weak(call_routine(g, routine,
                             ARRAYS(weak(data), weak(operands[GRIDDING_KEYS]),
                                    weak(operands[GRIDDING_OFFSETS]),
                                    weak(operands[GRIDDING_STARTS]), polynomials))[0]);
}

/* The polynomials, with those of one axis differentiated. */
static struct array differentiated(struct lowering *g, struct array polynomials, int axis)
{
    int64_t terms = extent_of(polynomials, 1);
    struct array powers = along(g, subtract(g, weak_int(g, terms), iota(g, terms)), 1, 3);
    struct array slopes = multiply(g, zero_extend(g, polynomials, 1, -1, terms), powers);
    struct array axes = along(g, iota(g, extent_of(polynomials, 0)), 0, 3);
    return where(g, apply(g, "equal", axes, weak_int(g, axis)), slopes, polynomials);
}

/* The gradient of real(vdot(values, interpolate(grid))), which serves both routines. */
static struct value *by_offsets(struct lowering *g, const struct value *call, int64_t number_bits,
                                struct value *values, struct value *grid)
{
    struct array polynomials = weak(call->operands[GRIDDING_POLYNOMIALS]), rows[GRID_MAX_RANK];
    struct array numbers = apply(g, "bitwise_and", weak(call->operands[GRIDDING_KEYS]),
                                 weak_int(g, (INT64_C(1) << number_bits) - 1));
    int rank = (int)extent_of(polynomials, 0);
    for (int axis = 0; axis < rank; axis++) {
        struct array slopes = call_again(g, CALL(interpolate, .number_bits = number_bits), call,
                                         grid, differentiated(g, polynomials, axis));
        struct array terms = apply(g, "real", multiply(g, conjugate(g, weak(values)), slopes));
        rows[axis] = gather(g, sum(g, terms, 1 << 1), 0, numbers);
    }
    return stack(g, rows, rank, 0).value;
}

ROUTINE_ADJOINT(spread_adjoint)
{
    struct value *grid = result_gradients[0];
    int64_t number_bits = call->call->attributes.spread.number_bits;
    operand_gradients[GRIDDING_DATA] =
        call_again(g, CALL(interpolate, .number_bits = number_bits), call, grid,
                   weak(call->operands[GRIDDING_POLYNOMIALS]))
            .value;
    operand_gradients[GRIDDING_OFFSETS] =
        by_offsets(g, call, number_bits, call->operands[GRIDDING_DATA], grid);
}

ROUTINE_ADJOINT(interpolate_adjoint)
{
    struct value *values = result_gradients[0], *grid = call->operands[GRIDDING_DATA];
    int64_t number_bits = call->call->attributes.interpolate.number_bits;
    const int64_t *extent = grid->shape.extent;
    const struct call *spread = CALL(spread, .number_bits = number_bits, .planes = extent[1],
                                     .rows = extent[2], .columns = extent[3]);
    operand_gradients[GRIDDING_DATA] =
        call_again(g, spread, call, values, weak(call->operands[GRIDDING_POLYNOMIALS])).value;
    operand_gradients[GRIDDING_OFFSETS] = by_offsets(g, call, number_bits, values, grid);
}
