/* Two transforms share a kernel only if each element goes from one to the other at the same
 * position. This pass brings that about where shifts, crops and padding lie between them.
 *
 * It rebuilds the expression between the two over the positions of the first, the *feeder*. Its
 * views are dropped, and the other operands are moved instead. What a crop took away is computed
 * after all, and then masked by the padding that restores the length. Shifts usually cancel, as
 * fftshift and ifftshift do. What remains of one becomes a phase ramp after the second transform.
 */
#include "server/compiler/plan/transforms/rewriter.h"
#include "server/compiler/program/arithmetic.h"

enum { LONGEST_RAMP = 1 << 15 };

/* Element j of the transform's operand comes from element j + along[a] of a value, on each axis a
 * and modulo the operand's extent. */
struct rotation {
    int64_t along[MAX_RANK];
};

struct path {
    struct rewriter *r;
    const struct value *fft;
    const struct shape *shape; /* of its operand */
    int count;
    struct waypoint {
        struct value *value;
        struct rotation shift;
        bool leads; /* to a feeder */
        struct value *rebuilt;
    } waypoints[SEARCH_LIMIT];
    const struct waypoint *feeder; /* the latest */
};

static int64_t modulo(int64_t number, int64_t period)
{
    return (number % period + period) % period;
}

/* Whether the view only shifts, crops or pads. It may crop and pad only the transform's axes. */
static bool only_shifts(const struct path *path, const struct value *view)
{
    const struct shape *source = &view->operands[0]->shape;
    if (source->rank != path->shape->rank)
        return false;
    for (int from = 0; from < source->rank; from++) {
        const struct view_axis *position = &view->view[from];
        for (int axis = 0; axis < source->rank; axis++)
            if (position->step[axis] != (axis == from && path->shape->extent[from] > 1))
                return false;
        bool may_be_short =
            fft_axis_mask(path->fft) >> from & 1 && position->boundary != BOUNDARY_WRAP;
        if (source->extent[from] > path->shape->extent[from] ||
            (source->extent[from] < path->shape->extent[from] && !may_be_short) ||
            (position->boundary == BOUNDARY_CLAMP && !position->masked))
            return false;
    }
    return true;
}

static bool is_feeder(const struct path *path, const struct value *value)
{
    const struct value *fft = path->fft;
    return value->primitive == PRIM_FFT && fft_axis_mask(value) == fft_axis_mask(fft) &&
           value->fft.real == fft->fft.real && fft_type(value) == fft_type(fft) &&
           shape_equal(&value->shape, path->shape);
}

/* The shift of a value's operands. */
static struct rotation shift_below(const struct path *path, const struct value *value,
                                   struct rotation shift)
{
    for (int axis = 0; value->primitive == PRIM_VIEW && axis < path->shape->rank; axis++)
        shift.along[axis] =
            modulo(shift.along[axis] + value->view[axis].start, path->shape->extent[axis]);
    return shift;
}

static struct waypoint *find_waypoint(struct path *path, const struct value *value,
                                      struct rotation shift)
{
    for (struct waypoint *point = path->waypoints; point < path->waypoints + path->count; point++)
        if (point->value == value && memcmp(&point->shift, &shift, sizeof shift) == 0)
            return point;
    return NULL;
}

/* Notes the values on the way to feeders, and returns whether this is one of them. */
static bool trace(struct path *path, struct value *value, struct rotation shift)
{
    struct waypoint *point = find_waypoint(path, value, shift);
    if (point || path->count == SEARCH_LIMIT)
        return point && point->leads;
    point = &path->waypoints[path->count++];
    *point = (struct waypoint){value, shift, is_feeder(path, value), NULL};
    if (point->leads && (!path->feeder || value->id > path->feeder->value->id))
        path->feeder = point;
    if (value_is_elementwise(value) || (value->primitive == PRIM_VIEW && only_shifts(path, value)))
        for (int i = 0; i < value->operand_count; i++)
            point->leads |= trace(path, value->operands[i], shift_below(path, value, shift));
    return point->leads;
}

/* The value at the feeder's positions. Where it has no element for one, any will do. */
static struct value *move(const struct path *path, struct value *value, struct rotation shift)
{
    for (int axis = 0; axis < path->shape->rank; axis++) {
        int64_t period = path->shape->extent[axis], extent = value->shape.extent[axis];
        int64_t first = modulo(path->feeder->shift.along[axis] - shift.along[axis], period);
        bool wraps = first + extent > period;
        value = new_slice(path->r, value, axis, wraps ? 0 : -first, period, BOUNDARY_CLAMP);
        if (wraps)
            value = new_slice(path->r, value, axis, -first, period, BOUNDARY_WRAP);
    }
    return value;
}

static struct value *rebuild(struct path *path, struct value *value, struct rotation shift)
{
    struct waypoint *point = find_waypoint(path, value, shift);
    if (!point || !point->leads || value->primitive == PRIM_FFT)
        return move(path, value, shift);
    if (!point->rebuilt) {
        struct value *operands[POINTWISE_MAX_OPERANDS] = {0};
        for (int i = 0; i < value->operand_count; i++)
            operands[i] = rebuild(path, value->operands[i], shift_below(path, value, shift));
        point->rebuilt =
            value->primitive == PRIM_VIEW ? operands[0] : new_like(path->r, value, operands);
    }
    return point->rebuilt;
}

/* ---- What remains of the shifts ---- */

/* One period of exp(-2 pi i k parameters[0] / parameters[1]). */
static void write_ramp(const struct root_table *table)
{
    for (int64_t k = 0; k < table->shape->extent[0]; k++)
        table_set(table, k, root_of_unity(k * table->parameters[0], table->parameters[1]));
}

static int64_t ramp_period(int64_t shift, int64_t length)
{
    return length / common_divisor(shift, length);
}

static bool can_undo(const struct path *path)
{
    for (int axis = 0; axis < path->shape->rank; axis++) {
        int64_t shift = path->feeder->shift.along[axis];
        if (shift && fft_axis_mask(path->fft) >> axis & 1 &&
            (path->fft->fft.real || ramp_period(shift, path->shape->extent[axis]) > LONGEST_RAMP))
            return false;
    }
    return true;
}

/* y is the transform of the rebuilt operand. Returns that of the old one. */
static struct value *undo_shift(const struct path *path, struct value *y, int axis)
{
    struct rewriter *r = path->r;
    int64_t shift = path->feeder->shift.along[axis], length = y->shape.extent[axis];
    if (!shift || !(fft_axis_mask(path->fft) >> axis & 1))
        return new_slice(r, y, axis, shift, length, BOUNDARY_WRAP);
    struct value *ramp = new_table(r, y->type, SHAPE(ramp_period(shift, length)), write_ramp,
                                   (int64_t[]){shift, length});
    return new_product(r, y, new_slice(r, ramp, 0, 0, length, BOUNDARY_WRAP), axis,
                       !path->fft->fft.inverse);
}

static struct value *align(struct rewriter *r, const struct value *fft, struct value *x)
{
    struct path path = {.r = r, .fft = fft, .shape = &x->shape};
    if (!trace(&path, x, (struct rotation){0}) || !can_undo(&path))
        return NULL;
    struct value draft = *fft, *operand = rebuild(&path, x, (struct rotation){0});
    draft.operands = &operand;
    struct value *y = build_value(&r->g, draft);
    for (int axis = 0; axis < x->shape.rank; axis++)
        y = undo_shift(&path, y, axis);
    return y;
}

const struct program *align_neighbours(struct rewriter *r)
{
    return rewriter_run(r, align);
}
