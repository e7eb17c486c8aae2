#include "server/compiler/timing/timing_rules.h"

#include <ctype.h>

/* ---- Applying a rule ---- */

/* Adds the inputs that an array, or the arrays of a sequence, depend on. */
static const struct timing *add_inputs_of(struct lowering *g, const struct timing *list,
                                          struct term x)
{
    if (x.is == TERM_ARRAY)
        return timing_add_inputs(g, list, x.array.timing);
    for (int i = 0; is_sequence(x) && i < x.count; i++)
        if (x.items[i].is == TERM_ARRAY)
            list = timing_add_inputs(g, list, x.items[i].array.timing);
    return list;
}

struct term timing_apply(struct lowering *g, timing_rule *rule, const struct term *arguments,
                         int count, struct term result)
{
    const struct timing *inputs = NULL;
    for (int i = 0; i < count; i++)
        inputs = add_inputs_of(g, inputs, arguments[i]);
    if (!inputs)
        return result;
    if (result.is == TERM_ARRAY) {
        const struct timing *list = rule ? rule(g, arguments, result.array) : NULL;
        result.array.timing = timing_add_inputs(g, list, inputs);
    } else if (is_sequence(result) && !rule) {
        struct term *items = arena_copy(g->arena, result.items, result.count * sizeof *items);
        for (int i = 0; i < result.count; i++)
            if (items[i].is == TERM_ARRAY)
                items[i].array.timing = inputs;
        result.items = items;
    }
    return result;
}

/* The argument for the current op's parameter of that name, or None if it has none. */
static struct term argument_named(struct lowering *g, const struct term *arg, const char *name)
{
    const struct signature *signature = op_signature(graph_op_find(g->op->name, NULL));
    int index = 0;
    while (index < signature->count && strcmp(signature->parameters[index].name, name) != 0)
        index++;
    return index < signature->count ? arg[index] : (struct term){.is = TERM_NONE};
}

const struct timing *time_as_lowered(struct lowering *g, const struct term *arg, struct array y)
{
    (void)g, (void)arg;
    return y.timing;
}

/* ---- Element by element ---- */

static bool is_op(const struct lowering *g, const char *const *names)
{
    while (*names && strcmp(*names, g->op->name) != 0)
        names++;
    return *names;
}

#define OP_IS(g, ...) is_op(g, (const char *const[]){__VA_ARGS__, NULL})

/* Whether the phase of an operand may change along these axes of a result of that rank. */
static bool phase_varies(struct term x, uint32_t axes, int rank)
{
    if (x.is != TERM_ARRAY)
        return is_sequence(x) && axes >> (rank - 1);
    if (kind_of(x.array) != KIND_COMPLEX || value_is_known(x.array.value))
        return false;
    for (int axis = 0; axis < rank_of(x.array); axis++)
        if (extent_of(x.array, axis) > 1 && axes >> (axis + rank - rank_of(x.array)) & 1)
            return true;
    return false;
}

/* A complex factor that varies in time is a mixer, which moves the centre frequency. One that
 * varies over a spectrum is a filter, whose delay is not known. */
const struct timing *time_pointwise(struct lowering *g, const struct term *arg, struct array y)
{
    const struct timing *merged = NULL;
    bool scales = OP_IS(g, "multiply", "divide"), conjugates = OP_IS(g, "conj");
    for (int i = 0; i < op_signature(graph_op_find(g->op->name, NULL))->count; i++) {
        if (arg[i].is != TERM_ARRAY)
            continue;
        bool drops_phase = kind_of(arg[i].array) == KIND_COMPLEX && kind_of(y) != KIND_COMPLEX;
        bool linear = !drops_phase && !(i == 1 && OP_IS(g, "divide")) &&
                      (scales || conjugates ||
                       OP_IS(g, "add", "subtract", "negative", "positive", "complex", "real",
                             "where", "astype", "round", "clip", "sign", "nan_to_num", "ldexp"));
        struct timing *list = timing_broadcast(g, arg[i].array, shape_of(y));
        for (struct timing *timing = list; timing; timing = timing->next) {
            bool mixes = scales && phase_varies(arg[1 - i], timing_axes(timing), rank_of(y));
            bool filters = scales && phase_varies(arg[1 - i], timing->spectral, rank_of(y));
            timing->keeps_frequency &= linear && !mixes;
            timing->mirrored ^= conjugates;
            timing->scrambled |= timing->spectral && (!linear || filters || conjugates);
        }
        merged = timing_merge(g, merged, list, false);
    }
    return merged;
}

const struct timing *time_cumsum(struct lowering *g, const struct term *arg, struct array y)
{
    return timing_reshape(g, as_array(g, arg[0]), shape_of(y));
}

/* ---- Reductions and products ---- */

/* For results that are no longer the signal, such as its power. */
static const struct timing *without_frequency(struct timing *list)
{
    for (struct timing *timing = list; timing; timing = timing->next)
        timing->keeps_frequency = false;
    return list;
}

const struct timing *time_reduction(struct lowering *g, const struct term *arg, struct array y)
{
    struct array x = as_array(g, arg[0]);
    if (OP_IS(g, "vdot"))
        x = broadcast(
            g, x, is_none(arg[2]) ? shape_of(x) : shape_of(multiply(g, x, as_array(g, arg[1]))));
    uint32_t axes = as_axes(g, argument_named(g, arg, "axis"), rank_of(x)).mask;
    int to[MAX_RANK] = {0};
    for (int axis = 0, kept = 0; axis < rank_of(x); axis++)
        to[axis] = axes >> axis & 1 ? -1 : rank_of(y) == rank_of(x) ? axis : kept++;
    struct timing *list = timing_move_axes(g, x, to, shape_of(y));
    return OP_IS(g, "sum", "mean") ? list : without_frequency(list);
}

const struct timing *time_matmul(struct lowering *g, const struct term *arg, struct array y)
{
    struct array pair[] = {as_array(g, arg[0]), as_array(g, arg[1])};
    if (rank_of(pair[0]) == 0 || rank_of(pair[1]) == 0)
        return time_pointwise(g, arg, y);
    bool has_rows = rank_of(pair[0]) > 1, has_columns = rank_of(pair[1]) > 1;
    int batch = rank_of(y) - has_rows - has_columns;
    const struct timing *merged = NULL;
    for (int side = 0; side < 2; side++) {
        int to[MAX_RANK] = {-1}, rank = rank_of(pair[side]);
        for (int axis = 0; axis < rank - 2; axis++)
            to[axis] = axis + batch - (rank - 2);
        if (rank > 1) {
            to[rank - 2] = side ? -1 : batch;
            to[rank - 1] = side ? batch + has_rows : -1;
        }
        merged = timing_merge(g, merged, timing_move_axes(g, pair[side], to, shape_of(y)), false);
    }
    return merged;
}

/* Only for subscripts that have a letter for every axis, the result's too. */
const struct timing *time_einsum(struct lowering *g, const struct term *arg, struct array y)
{
    if (arg[0].is != TERM_TEXT)
        return NULL;
    const char *letter = arg[0].text, *arrow = strstr(letter, "->");
    if (!arrow || strchr(letter, '.'))
        return NULL;
    const struct timing *merged = NULL;
    for (int i = 0; i < arg[1].count; i++) {
        struct array x = as_array(g, arg[1].items[i]);
        int to[MAX_RANK] = {0};
        for (int axis = 0; axis < rank_of(x); axis++, letter++) {
            while (*letter && !isalpha((unsigned char)*letter))
                letter++;
            if (letter >= arrow)
                return NULL;
            const char *found = strchr(arrow, *letter);
            to[axis] = found ? 0 : -1;
            for (const char *c = arrow; found && c < found; c++)
                to[axis] += isalpha((unsigned char)*c) != 0;
        }
        merged = timing_merge(g, merged, timing_move_axes(g, x, to, shape_of(y)), false);
    }
    return merged;
}

/* ---- Joining ---- */

static const struct timing *time_parts(struct lowering *g, struct term parts, int axis)
{
    const struct timing *merged = NULL;
    for (int64_t i = 0; i < item_count(parts); i++) {
        struct term part = item_at(g, parts, i);
        if (part.is == TERM_ARRAY)
            merged = timing_merge(g, merged, expand(g, part.array, 1U << axis).timing, true);
    }
    return merged;
}

const struct timing *time_stack(struct lowering *g, const struct term *arg, struct array y)
{
    return time_parts(g, arg[0], as_axis(g, arg[1], rank_of(y)));
}

const struct timing *time_array(struct lowering *g, const struct term *arg, struct array y)
{
    struct array x = as_array(g, arg[0]);
    if (is_sequence(arg[0]))
        x.timing = time_parts(g, arg[0], 0);
    return at_least_rank(g, x, rank_of(y)).timing;
}

/* ---- Filters. An output's time is the centre of the samples under the taps, which is the delay
 * of a linear-phase filter. ---- */

const struct timing *time_upfirdn(struct lowering *g, const struct term *arg, struct array y)
{
    (void)y;
    struct array x = as_array(g, arg[1]);
    int64_t taps = size_of(as_array(g, arg[0])), up = as_int(g, arg[2]), down = as_int(g, arg[3]);
    int axis = as_axis(g, argument_named(g, arg, "axis"), rank_of(x));
    return timing_resample(
        g, x.timing, (struct resampled_axis){axis, up, down, (double)(1 - taps) / (double)up, 0});
}
