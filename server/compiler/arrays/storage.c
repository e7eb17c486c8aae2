/* Between stored dtypes and computed values: loading, the dtype of a result, and scaling. */
#include "server/compiler/arrays/range.h"

enum { UNSCALE_DEPTH = 8 };

static unsigned origin_of(const struct array_type *type)
{
    enum kind kind = scalar_kind(dtype_scalar(type->dtype));
    if (kind < KIND_REAL)
        return 0;
    if (kind == KIND_REAL && type->shape.rank == 0)
        return ORIGIN_STRONG;
    if (type->dtype == DTYPE_COMPLEX32 || type->dtype == DTYPE_FLOAT16)
        return ORIGIN_STRONG | ORIGIN_HALF | (type->scaled ? ORIGIN_SCALED : 0);
    return ORIGIN_STRONG | (type->dtype == DTYPE_BCOMPLEX32 ? ORIGIN_BHALF : ORIGIN_WIDE);
}

/* Wraps a value as if it had been loaded from an array of that type. */
static struct array loaded_array(struct value *value, const struct array_type *type)
{
    return (struct array){.value = value, .origin = origin_of(type)};
}

struct array load_input(struct lowering *g, int index)
{
    const struct binding *binding = &g->bindings[index];
    const struct array_type *type = &binding->type;
    struct value *data = build_value(g, (struct value){.primitive = PRIM_INPUT,
                                                       .type = dtype_scalar(type->dtype),
                                                       .dtype = type->dtype,
                                                       .shape = type->shape,
                                                       .input.index = index});
    struct array x =
        binding->weak && !scalar_is_single(data->type) ? weak(data) : loaded_array(data, type);
    if (x.origin && !scalar_is_single(data->type))
        x.widener = g->graph->inputs.items[index];
    if (binding->loop_variance == LOOP_STREAMED && rank_of(x) > 0)
        x.rate.samples = 1;
    if (!type->scaled)
        return x;
    if (binding->keeps_range)
        x.origin &= ~ORIGIN_SCALED;
    struct value *exponent = build_value(g, (struct value){.primitive = PRIM_INPUT,
                                                           .type = SCALAR_INT,
                                                           .dtype = DTYPE_INT32,
                                                           .input = {index, true}});
    return apply(g, "ldexp", x, weak(exponent));
}

struct array_type natural_type(struct array x)
{
    struct array_type type = {.dtype = scalar_dtype(x.value->type), .shape = *shape_of(x)};
    unsigned widths = x.origin & (ORIGIN_HALF | ORIGIN_BHALF | ORIGIN_WIDE);
    if (type.dtype == DTYPE_COMPLEX64 && widths == ORIGIN_BHALF)
        type.dtype = DTYPE_BCOMPLEX32;
    if (type.dtype == DTYPE_COMPLEX64 && widths == ORIGIN_HALF) {
        type.dtype = DTYPE_COMPLEX32;
        type.scaled = x.origin & ORIGIN_SCALED;
    }
    return type;
}

void require_storable(struct lowering *g, enum dtype dtype)
{
    if (dtypes[dtype].input_only)
        refuse_as(g, ERROR_TYPE, "%s is a sample format, which only inputs can have",
                  dtypes[dtype].name);
}

struct output store(struct lowering *g, struct array x, enum dtype dtype, bool scaled)
{
    enum scalar type = dtype_scalar(dtype);
    struct output output = {.type = {dtype, scaled, *shape_of(x)}};
    x = to_kind(g, x, scalar_kind(type));
    if (!scalar_is_single(type))
        x.value = build_convert(g, x.value, type);
    if (dtype == DTYPE_INT32 && x.value->dtype != dtype)
        x = apply(g, "minimum", apply(g, "maximum", x, weak_int(g, INT32_MIN)),
                  weak_int(g, INT32_MAX));
    if (scaled) {
        struct array exponent = fitting_exponent(g, x);
        output.exponent = exponent.value;
        x = apply(g, "ldexp", x, apply(g, "negative", exponent));
    }
    output.value = x.value;
    return output;
}

struct array reload(struct lowering *g, const struct output *stored)
{
    enum dtype dtype = stored->type.dtype;
    enum scalar type = dtype_scalar(dtype);
    struct value *value = stored->value;
    bool is_zero = value->primitive == PRIM_CONSTANT &&
                   !number_convert(value->constant, value->type, SCALAR_BOOL).b;
    if (dtype == scalar_dtype(type) || dtype == value->dtype || type == SCALAR_INT || is_zero)
        value = build_convert(g, value, type);
    else
        value = build_value(g, (struct value){.primitive = PRIM_ROUND,
                                              .type = type,
                                              .dtype = dtype,
                                              .shape = value->shape,
                                              OPERANDS(value)});
    struct array x = loaded_array(value, &stored->type);
    return stored->exponent ? apply(g, "ldexp", x, weak(stored->exponent)) : x;
}

/* The value without its exponent. NULL unless it is a scaled array under at most `depth` views and
 * conjugations. */
static struct value *without_exponent(struct lowering *g, struct value *value, int depth,
                                      struct value **exponent)
{
    if (value_is(value, "ldexp") && value->operands[0]->dtype == DTYPE_COMPLEX32) {
        struct value *spread = value->operands[1];
        *exponent = spread->primitive == PRIM_VIEW ? spread->operands[0] : spread;
        return (*exponent)->shape.rank == 0 && !value_is_known(spread) ? value->operands[0] : NULL;
    }
    bool passes = value->primitive == PRIM_VIEW || value->primitive == PRIM_RESHAPE ||
                  value_is(value, "conj");
    struct value *raw =
        passes && depth > 0 ? without_exponent(g, value->operands[0], depth - 1, exponent) : NULL;
    if (!raw)
        return NULL;
    struct value draft = *value;
    draft.operands = &raw;
    return build_value(g, draft);
}

struct array unscale(struct lowering *g, struct array x, struct array *exponent)
{
    struct value *found, *raw = without_exponent(g, x.value, UNSCALE_DEPTH, &found);
    if (raw) {
        x.value = raw;
        *exponent = add(g, *exponent, weak(found));
    }
    return x;
}
