/* Between stored dtypes and computed values: loading, the dtype of a result, and scaling. */
#include "server/compiler/arrays/dtypes/promotion.h"
#include "server/compiler/arrays/range.h"

enum { UNSCALE_DEPTH = 8 };

unsigned input_origin(const struct array_type *type)
{
    enum scalar computed = dtype_scalar(type->dtype);
    if (scalar_kind(computed) < KIND_REAL)
        return 0;
    if (!scalar_is_single(computed))
        return ORIGIN_DATA | ORIGIN_DOUBLE;
    if (computed == SCALAR_FLOAT && type->shape.rank == 0)
        return ORIGIN_DATA;
    if (type->dtype == DTYPE_COMPLEX32)
        return ORIGIN_DATA | ORIGIN_HALF | (type->scaled ? ORIGIN_SCALED : 0);
    return ORIGIN_DATA | (type->dtype == DTYPE_BCOMPLEX32 ? ORIGIN_BHALF
                          : type->dtype == DTYPE_FLOAT16  ? ORIGIN_FLOAT16
                                                          : ORIGIN_SINGLE);
}

unsigned stored_origin(struct array x, const struct array_type *type)
{
    /* A 16-bit complex dtype says where it came from, and nothing narrows a double. */
    enum scalar computed = dtype_scalar(type->dtype);
    bool matters = computed == SCALAR_FLOAT || type->dtype == DTYPE_COMPLEX64;
    return matters && has_single_data(x.origin) && x.origin != input_origin(type) ? x.origin : 0;
}

/* Wraps a value as if it had been loaded from an array of that type. */
static struct array loaded_array(struct value *value, const struct array_type *type)
{
    bool own = value->type == SCALAR_INT || type->dtype == DTYPE_FLOAT16;
    return (struct array){value, own ? type->dtype : scalar_dtype(value->type),
                          .origin = input_origin(type)};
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
    struct array x = loaded_array(data, type);
    if (binding->weak && !scalar_is_single(data->type))
        x = rank_of(x) || binding->origin ? generated(weak(data)) : weak(data);
    else if (dtypes[dtype_of(x)].size >= 4 && !scalar_is_single(data->type))
        x.widener = g->graph->inputs.items[index];
    if (binding->origin && scalar_is_single(data->type))
        x.origin = ORIGIN_DATA | (binding->origin & (ORIGIN_WIDTHS | ORIGIN_SCALED));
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
    struct array_type type = {.dtype = dtype_of(x), .shape = *shape_of(x)};
    unsigned widths = x.origin & ORIGIN_WIDTHS;
    if (type.dtype == DTYPE_COMPLEX64 && widths == ORIGIN_BHALF)
        type.dtype = DTYPE_BCOMPLEX32;
    if (type.dtype == DTYPE_COMPLEX64 && (widths & ~ORIGIN_FLOAT16) == ORIGIN_HALF) {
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
    /* Storing rounds, so a double is not made a float first. */
    if (!scalar_is_single(type))
        x = to_dtype(g, x, dtype);
    else if (kind_of(x) == KIND_INT && dtypes[dtype].size >= 4 && dtype == scalar_dtype(type))
        x = convert(g, x, type);
    else
        x = to_kind(g, in_own_precision(g, x), scalar_kind(type));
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
