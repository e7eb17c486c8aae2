/* NumPy's promotion of dtypes, and the conversions that carry it out. array.h has the rules. */
#include "server/compiler/arrays/dtypes/promotion.h"

#include "server/compiler/arrays/dtypes/integer_math.h"

/* The bits in a part of the narrowest floating dtype that NumPy would cast this one to. */
static int float_bits(enum dtype dtype)
{
    int bits = 8 * (int)dtypes[dtype].size;
    if (dtypes[dtype].kind == 'c')
        return bits / 2;
    return dtypes[dtype].kind == 'f' ? bits : bits < 32 ? 2 * bits : 64;
}

static int greater(int a, int b)
{
    return a > b ? a : b;
}

/* Generated values make a result wider than its data only if it is real. */
static enum dtype floating_dtype(enum kind kind, int bits, unsigned origin)
{
    if (kind == KIND_REAL)
        return bits == 16 ? DTYPE_FLOAT16 : bits == 32 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
    return bits < 64 || has_single_data(origin) ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
}

enum dtype dtype_of(struct array x)
{
    bool holds = !is_weak(x) && scalar_kind(dtype_scalar(x.dtype)) == kind_of(x) &&
                 (!scalar_is_single(x.value->type) || float_bits(x.dtype) < 64);
    return holds ? x.dtype : scalar_dtype(x.value->type);
}

struct array weak(struct value *value)
{
    if (scalar_is_single(value->type))
        return (struct array){value, scalar_dtype(value->type), .origin = ORIGIN_DATA};
    return (struct array){.value = value};
}

struct array generated(struct array x)
{
    x.dtype = dtype_of(x);
    return x;
}

struct array derive(struct value *value, const struct array *sources, int count)
{
    struct array result = weak(value);
    enum kind kind = kind_of(result);
    bool all_weak = true, any_floating = false;
    int bits = 0;
    for (int i = 0; i < count; i++) {
        all_weak &= is_weak(sources[i]);
        any_floating |= kind_of(sources[i]) >= KIND_REAL;
        if (kind < KIND_REAL || kind_of(sources[i]) < KIND_REAL || is_weak(sources[i]))
            continue;
        bits = greater(bits, float_bits(dtype_of(sources[i])));
        result.origin |= sources[i].origin;
        result.widener = result.widener ? result.widener : sources[i].widener;
    }
    if (scalar_is_single(value->type))
        result.origin &= ~ORIGIN_DOUBLE;
    if (bits) {
        result.dtype = floating_dtype(kind, bits, result.origin);
    } else if (kind == KIND_INT && count > 0 && kind_of(*sources) == KIND_INT) {
        result.dtype = sources->dtype;
        result.widener = sources->widener;
    } else if (!all_weak && (kind < KIND_REAL || !any_floating)) {
        result.dtype = scalar_dtype(value->type);
    }
    return result;
}

/* ---- The dtype that operands have in common ---- */

static enum dtype signed_of_size(size_t size)
{
    return size == 2 ? DTYPE_INT16 : size == 4 ? DTYPE_INT32 : DTYPE_INT64;
}

enum dtype common_integer(const struct array *arrays, int count)
{
    enum dtype widest[2] = {DTYPE_NONE, DTYPE_NONE}; /* signed, unsigned */
    bool all_weak = true, weak_integer = false, weak_index = false;
    for (int i = 0; i < count; i++) {
        enum dtype dtype = dtype_of(arrays[i]);
        all_weak &= is_weak(arrays[i]);
        if (kind_of(arrays[i]) != KIND_INT)
            continue;
        enum dtype *best = &widest[dtypes[dtype].kind == 'u'];
        if (is_weak(arrays[i]))
            *(value_is_known(arrays[i].value) ? &weak_integer : &weak_index) = true;
        else if (dtypes[dtype].size > dtypes[*best].size)
            *best = dtype;
    }
    enum dtype with_sign = widest[0], without = widest[1];
    if (all_weak)
        return DTYPE_NONE;
    if (without == DTYPE_UINT64)
        return with_sign ? DTYPE_FLOAT64 : without;
    if (weak_index)
        return DTYPE_INT64;
    if (with_sign && without)
        return dtypes[with_sign].size > dtypes[without].size
                   ? with_sign
                   : signed_of_size(2 * dtypes[without].size);
    return with_sign ? with_sign : without ? without : weak_integer ? DTYPE_INT64 : DTYPE_BOOL;
}

static bool is_generated_integer(const struct lowering *g, enum dtype dtype)
{
    return dtype == DTYPE_BOOL ||
           (!g->graph->numpy_rules && (dtype == DTYPE_INT32 || dtype == DTYPE_INT64));
}

struct precision common_precision(const struct lowering *g, const struct array *arrays, int count,
                                  bool integers_in_double)
{
    struct precision common = {0};
    enum kind weak_kind = KIND_BOOL, array_kind = KIND_BOOL;
    bool floating_data = false, integer_data = false, wide_value = false;
    for (int i = 0; i < count; i++) {
        struct array x = arrays[i];
        enum kind *kind = is_weak(x) ? &weak_kind : &array_kind;
        *kind = kind_of(x) > *kind ? kind_of(x) : *kind;
        if (is_weak(x))
            continue;
        common.bits = greater(common.bits, float_bits(dtype_of(x)));
        if (kind_of(x) >= KIND_REAL) {
            common.origin |= x.origin;
            floating_data |= x.origin != 0;
            wide_value |= !scalar_is_single(x.value->type);
        } else if (is_generated_integer(g, dtype_of(x))) {
            continue;
        } else {
            integer_data = true;
            common.origin |= float_bits(dtype_of(x)) == 64 ? ORIGIN_DOUBLE : 0;
        }
        common.widener = common.widener ? common.widener : x.widener;
    }
    if (!common.bits)
        return common;
    if (array_kind < KIND_REAL && (integers_in_double || weak_kind > array_kind))
        common.bits = 64;

    if (common.bits == 64 && (g->graph->numpy_rules || (integer_data && !floating_data)))
        common.origin |= ORIGIN_DOUBLE;
    if (integer_data && !(common.origin & ORIGIN_DOUBLE))
        common.origin |= ORIGIN_SINGLE;
    if (common.origin || common.bits < 64)
        common.origin |= ORIGIN_DATA;
    common.single = common.bits < 64 && !wide_value;
    return common;
}

struct array with_precision(struct array x, const struct precision *precision)
{
    x.origin = precision->origin;
    x.widener = precision->widener;
    x.dtype = precision->bits ? floating_dtype(kind_of(x), precision->bits, x.origin) : DTYPE_NONE;
    return x;
}

/* ---- Conversions ---- */

struct array convert(struct lowering *g, struct array x, enum scalar type)
{
    bool unsigned_to_float = dtype_of(x) == DTYPE_UINT64 && scalar_kind(type) >= KIND_REAL;
    return derive(unsigned_to_float ? uint64_to_float(g, x.value, type)
                                    : build_convert(g, x.value, type),
                  &x, 1);
}

struct array to_kind(struct lowering *g, struct array x, enum kind kind)
{
    if (kind_of(x) >= KIND_REAL || kind < KIND_REAL)
        return convert(g, x, kind_scalar(kind, scalar_is_single(x.value->type)));
    promote(g, kind, &x, 1);
    return x;
}

void promote(struct lowering *g, enum kind least, struct array *arrays, int count)
{
    for (int i = 0; i < count; i++)
        least = kind_of(arrays[i]) > least ? kind_of(arrays[i]) : least;
    enum dtype whole = least < KIND_REAL ? common_integer(arrays, count) : DTYPE_FLOAT64;
    if (whole == DTYPE_FLOAT64) {
        struct precision common = common_precision(g, arrays, count, true);
        enum scalar type = kind_scalar(least < KIND_REAL ? KIND_REAL : least, common.single);
        for (int i = 0; i < count; i++)
            arrays[i] = with_precision(convert(g, arrays[i], type), &common);
        return;
    }
    whole = whole == DTYPE_BOOL && least == KIND_INT ? DTYPE_INT64 : whole;
    for (int i = 0; i < count; i++) {
        require_fit(g, arrays[i], whole);
        arrays[i] = convert(g, arrays[i], kind_scalar(least, false));
        arrays[i].dtype = whole;
    }
}

struct array to_dtype(struct lowering *g, struct array x, enum dtype dtype)
{
    enum scalar type = dtype_scalar(dtype);
    if (type == SCALAR_INT)
        return to_integer(g, x, dtype);
    x = convert(g, x, type);
    x.dtype = dtype == DTYPE_FLOAT16 ? dtype : scalar_dtype(type);
    if (type != SCALAR_BOOL)
        x.origin = input_origin(&(struct array_type){dtype, false, *shape_of(x)});
    x.widener = NULL;
    return x;
}

struct array to_doubles(struct lowering *g, struct array x)
{
    return to_dtype(g, x, kind_of(x) == KIND_COMPLEX ? DTYPE_COMPLEX128 : DTYPE_FLOAT64);
}

struct array in_double(struct lowering *g, struct array x)
{
    struct array wide = convert(g, x, kind_of(x) == KIND_COMPLEX ? SCALAR_CDOUBLE : SCALAR_DOUBLE);
    struct precision own = common_precision(g, &x, 1, true);
    own.bits = own.bits ? 64 : 0;
    own.origin |= own.origin ? ORIGIN_DOUBLE : 0;
    wide.timing = x.timing;
    return with_precision(wide, &own);
}

struct array in_precision_of(struct lowering *g, struct array x, struct array model)
{
    struct precision wanted = common_precision(g, &model, 1, true);
    x.value = convert(g, x, kind_scalar(kind_of(x), wanted.single)).value;
    if (is_weak(model) || kind_of(x) < KIND_REAL)
        return x;
    wanted.origin |= wanted.origin ? x.origin & ~ORIGIN_DOUBLE : x.origin;
    return with_precision(x, &wanted);
}

struct array in_dtype_of(struct lowering *g, struct array x, struct array model)
{
    require_fit(g, x, dtype_of(model));
    /* Rounding to the dtype is left to the store, so a model that is computed wider stays so. */
    x = kind_of(model) == KIND_INT ? to_integer(g, x, dtype_of(model))
                                   : convert(g, x, model.value->type);
    x.dtype = model.dtype;
    x.origin = model.origin;
    x.widener = model.widener;
    return x;
}
