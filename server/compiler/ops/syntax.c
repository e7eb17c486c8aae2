/* What a parser needs besides functions: inputs, literals, sequences and attributes. */
#include <inttypes.h>

#include "server/compiler/timing/timing_rules.h"

static struct term lower_input(struct lowering *g, const struct term *arg)
{
    int index = (int)arg[0].number.i;
    const struct binding *binding = &g->bindings[index];
    if (binding->kind == BINDING_KERNEL)
        return (struct term){.is = TERM_KERNEL, .kernel = binding->kernel};
    if (binding->kind == BINDING_SCALAR)
        return array_term(weak(build_scalar_binding(g, index)));
    if (binding->kind == BINDING_STEP)
        return array_term(weak(build_step(g)));
    struct array x = load_input(g, index);
    x.timing = timing_copy(g, binding->timing);
    return array_term(x);
}

static struct term lower_constant(struct lowering *g, const struct term *arg)
{
    (void)g;
    return arg[0];
}

static struct term lower_weak(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    enum dtype dtype = dtype_of(x);
    if (rank_of(x) > 0 || dtype != scalar_dtype(x.value->type) || scalar_is_single(x.value->type))
        refuse_type(g, arg[0], "one bool, int64, float64 or complex128");
    return array_term(weak(x.value));
}

static struct term lower_sequence(struct lowering *g, const struct term *arg)
{
    struct term sequence = arg[0];
    sequence.is = g->op->variant;
    return sequence;
}

static struct term lower_slice(struct lowering *g, const struct term *arg)
{
    struct term bounds = tuple_term(g, arg, 3);
    bounds.is = TERM_SLICE;
    return bounds;
}

static struct term lower_unpack(struct lowering *g, const struct term *arg)
{
    int64_t names = as_int(g, arg[1]), values = item_count(arg[0]);
    if (names != values)
        refuse(g, "%" PRId64 " names cannot take %" PRId64 " values", names, values);
    return arg[0];
}

static struct term lower_len(struct lowering *g, const struct term *arg)
{
    if (!is_sequence(arg[0]) && rank_of(as_array(g, arg[0])) == 0)
        refuse_as(g, ERROR_TYPE, "a 0-d array has no length");
    return int_term(item_count(arg[0]));
}

static struct term lower_shape(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct term extents[MAX_RANK];
    for (int axis = 0; axis < rank_of(x); axis++)
        extents[axis] = int_term(extent_of(x, axis));
    return tuple_term(g, extents, rank_of(x));
}

static struct term lower_size(struct lowering *g, const struct term *arg)
{
    return int_term(size_of(as_array(g, arg[0])));
}

static struct term lower_ndim(struct lowering *g, const struct term *arg)
{
    return int_term(rank_of(as_array(g, arg[0])));
}

static struct term lower_dtype(struct lowering *g, const struct term *arg)
{
    enum dtype dtype = stored_type(g, arg[0]).dtype;
    return (struct term){.is = TERM_TEXT, .text = dtypes[dtype].name};
}

static const struct op ops[] = {
    ROW("input", "name", lower_input, "The array, number or kernel that is bound to a name."),
    ROW("constant", "value", lower_constant, "A literal."),
    ROW("weak", "x", lower_weak,
        "A 64-bit scalar that takes the dtype of the array that it meets."),
    ROW("tuple", "*items", lower_sequence, "(a, b, ...)", .variant = TERM_TUPLE),
    ROW("list", "*items", lower_sequence, "[a, b, ...]", .variant = TERM_LIST),
    ROW("slice", "start, stop, step=None", lower_slice, "start:stop:step, in an index."),
    ROW("unpack", "x, count", lower_unpack, "x, which must have that many items, as in a, b = x."),
    /* graph/lower.c lowers these two itself. */
    ROW("parameters", "count", NULL, "Begins a function, and is the tuple of its parameters."),
    ROW("function", "parameters, result", NULL,
        "Ends a function, whose body is the nodes since its parameters."),
    ROW("len", "x", lower_len, "The length of a sequence, or of an array's first axis."),
    ROW("shape", "x", lower_shape, "The tuple of x's extents."),
    ROW("size", "x", lower_size, "The number of elements."),
    ROW("ndim", "x", lower_ndim, "The number of axes."),
    ROW("dtype", "x", lower_dtype, "The dtype that x would have as a result."),
    {0},
};

const struct family syntax_family = {"Syntax and attributes", ops, time_as_lowered};
