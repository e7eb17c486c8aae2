#include "server/backend/cpu/reduce.h"

#include <assert.h>
#include <math.h>

#include "server/backend/cpu/interpret.h"

/* The spare partials: two that results alternate between, and two for operands. */
enum { SPARE_RESULTS = 0, SPARE_LOW = 2, SPARE_HIGH = 3 };

/* The form whose last two operands and result have this type. */
static const struct pointwise_form *find_form(const char *name, enum scalar type)
{
    const struct pointwise *function = pointwise_find(name);
    const struct pointwise_form *form = function->forms;
    while (form->operands[form->arity - 2] != type || form->operands[form->arity - 1] != type) {
        form++;
        assert(form < function->forms + function->form_count);
    }
    return form;
}

struct combiner combiner_find(const struct isa *isa, const struct reduction *reduction,
                              const struct stage *stage)
{
    static const struct {
        const char *function;
        double identity;
    } reducers[] = {
        [REDUCE_SUM] = {"add", 0},
        [REDUCE_PROD] = {"multiply", 1},
        [REDUCE_MIN] = {"minimum", INFINITY},
        [REDUCE_MAX] = {"maximum", -INFINITY},
        [REDUCE_ARGMIN] = {NULL, INFINITY},
        [REDUCE_ARGMAX] = {NULL, -INFINITY},
    };
    enum scalar type = stage->code.items[reduction->value].type;
    const char *function = reducers[reduction->reducer].function;
    union number identity = {.d = reducers[reduction->reducer].identity};
    if (type == SCALAR_BOOL)
        identity.d = identity.d > 0;
    struct combiner combiner = {
        .reduction = reduction,
        .types = {type, SCALAR_INT},
        .identities = {number_convert(identity, SCALAR_DOUBLE, type), {.i = INT64_MAX}},
        .where = {find_form("where", type), find_form("where", SCALAR_INT)},
        .width = function ? 1 : 2,
    };
    if (function)
        combiner.form = find_form(function, type);
    else
        combiner.pick =
            (reduction->reducer == REDUCE_ARGMIN ? isa->pick_least : isa->pick_greatest)[type];
    return combiner;
}

struct partial partial_at(const struct frame *frame, char *registers, int64_t number)
{
    return (struct partial){{register_at(registers, frame->register_bytes, 2 * number),
                             register_at(registers, frame->register_bytes, 2 * number + 1)}};
}

void partial_copy(const struct combiner *combiner, struct partial to, struct partial from,
                  int count)
{
    for (int w = 0; w < combiner->width; w++)
        lanes_copy(&to.lanes[w], &from.lanes[w], combiner->types[w], count);
}

static struct partial spare(const struct accumulator *accumulator, int number)
{
    return partial_at(accumulator->frame, accumulator->spare, number);
}

static struct partial level(const struct accumulator *accumulator, int number)
{
    return partial_at(accumulator->frame, accumulator->levels, number);
}

static struct partial combine(const struct accumulator *accumulator, struct partial result,
                              struct partial a, struct partial b, int count)
{
    const struct combiner *combiner = accumulator->combiner;
    if (combiner->form)
        interpret_form(accumulator->frame, combiner->form, result.lanes,
                       (struct lanes[]){a.lanes[0], b.lanes[0]}, count);
    else
        combiner->pick(result.lanes, a.lanes, b.lanes, whole_groups(count));
    return result;
}

/* Copies the `piece` of `from` that starts at lane `first` to the corner of `to`, and fills the
 * rest of that with the identity. */
static struct partial rearrange(const struct combiner *combiner, struct partial to,
                                const struct box *to_box, struct partial from,
                                const struct box *from_box, const struct box *piece, int64_t first)
{
    int64_t to_stride[MAX_RANK], from_stride[MAX_RANK];
    box_dense_strides(to_box, to_stride);
    box_dense_strides(from_box, from_stride);
    int count = (int)box_points(to_box);
    for (int w = 0; w < combiner->width; w++) {
        enum scalar type = combiner->types[w];
        size_t size = part_size(type);
        if (box_points(piece) < count)
            lanes_fill(&to.lanes[w], type, 0, whole_groups(count), combiner->identities[w]);
        for (int p = 0; p < part_count(type); p++)
            box_copy(piece, &(struct box_copy){size, to.lanes[w].part[p], to_stride,
                                               from.lanes[w].part[p] + (size_t)first * size,
                                               .from_stride = from_stride});
    }
    return to;
}

void accumulator_add(const struct accumulator *accumulator, const struct partial *partial,
                     int count, int64_t before)
{
    int carries = __builtin_ctzll(~(uint64_t)before);
    if (carries == 0)
        partial_copy(accumulator->combiner, level(accumulator, 0), *partial, count);
    struct partial sum = *partial;
    for (int l = 0; l < carries; l++) {
        struct partial result = l == carries - 1 ? level(accumulator, carries)
                                                 : spare(accumulator, SPARE_RESULTS + l % 2);
        sum = combine(accumulator, result, level(accumulator, l), sum, count);
    }
}

/* The value or the place on the frame's block, with the identity where the guard does not hold. */
static struct lanes take_operand(const struct accumulator *accumulator, const struct slot *values,
                                 int w)
{
    const struct frame *frame = accumulator->frame;
    const struct combiner *combiner = accumulator->combiner;
    const struct reduction *reduction = combiner->reduction;
    struct lanes operand = values[w == 0 ? reduction->value : reduction->place].lanes;
    if (!operand.uniform && reduction->guard == NONE)
        return operand;
    if (reduction->guard != NONE) {
        struct lanes identity = frame->spare, guarded = spare(accumulator, SPARE_RESULTS).lanes[w];
        lanes_set_uniform(&identity, combiner->types[w], combiner->identities[w]);
        interpret_form(frame, combiner->where[w], &guarded,
                       (struct lanes[]){values[reduction->guard].lanes, operand, identity},
                       frame->count);
        operand = guarded;
    }
    struct lanes copy = spare(accumulator, SPARE_LOW).lanes[w];
    lanes_copy(&copy, &operand, combiner->types[w], frame->count);
    return copy;
}

void accumulator_add_block(const struct accumulator *accumulator, const struct slot *values,
                           const struct box *box, int count, int64_t before)
{
    const struct frame *frame = accumulator->frame;
    struct partial taken = {0};
    for (int w = 0; w < accumulator->combiner->width; w++)
        taken.lanes[w] = take_operand(accumulator, values, w);
    if (frame->count < count)
        taken = rearrange(accumulator->combiner, spare(accumulator, SPARE_HIGH), box, taken,
                          &frame->block.box, &frame->block.box, 0);
    accumulator_add(accumulator, &taken, count, before);
}

/* Combines the upper half of an axis with the lower. */
static struct partial halve(const struct accumulator *accumulator, struct partial result,
                            struct partial partial, struct box *box, int axis)
{
    const struct combiner *combiner = accumulator->combiner;
    struct box whole = *box, upper = *box;
    upper.count[axis] /= 2;
    box->count[axis] -= upper.count[axis];
    int64_t stride[MAX_RANK];
    box_dense_strides(&whole, stride);
    int middle = (int)(box->count[axis] * stride[axis]), count = (int)box_points(box);

    struct partial low = partial, high = partial;
    if (2 * middle == box_points(&whole) && middle % GROUP == 0) {
        for (int w = 0; w < combiner->width; w++)
            high.lanes[w] = lanes_from(&partial.lanes[w], combiner->types[w], middle);
    } else {
        low = rearrange(combiner, spare(accumulator, SPARE_LOW), box, partial, &whole, box, 0);
        high = rearrange(combiner, spare(accumulator, SPARE_HIGH), box, partial, &whole, &upper,
                         middle);
    }
    return combine(accumulator, result, low, high, count);
}

struct partial accumulator_finish(const struct accumulator *accumulator, int64_t added,
                                  struct box box, uint32_t axes)
{
    int lowest = __builtin_ctzll((uint64_t)added), steps = 0;
    struct partial partial = level(accumulator, lowest);
    for (int l = lowest + 1; added >> l; l++)
        if (added >> l & 1)
            partial = combine(accumulator, spare(accumulator, SPARE_RESULTS + steps++ % 2),
                              level(accumulator, l), partial, (int)box_points(&box));
    for (int a = box.rank - 1; a >= 0; a--)
        while (axes >> a & 1 && box.count[a] > 1)
            partial = halve(accumulator, spare(accumulator, SPARE_RESULTS + steps++ % 2), partial,
                            &box, a);
    if (steps == 0)
        return partial;
    partial_copy(accumulator->combiner, level(accumulator, 0), partial, (int)box_points(&box));
    return level(accumulator, 0);
}
