#include "server/compiler/graph/term.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "server/compiler/arrays/range.h"
#include "server/compiler/graph/cut.h"

struct term array_term(struct array x)
{
    return (struct term){.is = TERM_ARRAY, .array = x};
}

struct term int_term(int64_t number)
{
    return (struct term){.is = TERM_NUMBER, .type = SCALAR_INT, .number.i = number};
}

struct term real_term(double number)
{
    return (struct term){.is = TERM_NUMBER, .type = SCALAR_DOUBLE, .number.d = number};
}

struct term wide_as_real(struct lowering *g, struct term x)
{
    if (x.is != TERM_WIDE_INT)
        return x;
    struct term real = real_term(x.wide.exact ? (double)x.wide.exact : (double)x.wide.nearest);
    if (isinf(real.number.d))
        refuse_as(g, ERROR_OVERFLOW, "an integer of about %.3Lg is too large for a float",
                  x.wide.nearest);
    real.name = x.name;
    return real;
}

struct term tuple_term(struct lowering *g, const struct term *items, int count)
{
    return (struct term){.is = TERM_TUPLE,
                         .items = arena_copy(g->arena, items, count * sizeof *items),
                         .count = count};
}

struct term pair_term(struct lowering *g, struct array first, struct array second)
{
    return tuple_term(g, (struct term[]){array_term(first), array_term(second)}, 2);
}

struct term new_list(struct lowering *g, int64_t count, struct term **items)
{
    if (count > MAX_LISTED_ITEMS)
        arena_fail(g->arena, STATUS_LIMIT, "a sequence may have at most %d items",
                   MAX_LISTED_ITEMS);
    *items = arena_new(g->arena, struct term, count);
    return (struct term){.is = TERM_LIST, .items = *items, .count = (int)count};
}

struct term new_tuple(struct lowering *g, int64_t count, struct term **items)
{
    struct term tuple = new_list(g, count, items);
    tuple.is = TERM_TUPLE;
    return tuple;
}

/* x as it would be read back, and how to return it. */
static struct term stored_term(struct lowering *g, struct array reloaded,
                               const struct output *stored)
{
    struct term result = array_term(reloaded);
    result.stored = arena_copy(g->arena, stored, sizeof *stored);
    return result;
}

struct term cast(struct lowering *g, struct array x, enum dtype dtype, bool scaled)
{
    struct output stored = store(g, x, dtype, scaled);
    return stored_term(g, reload(g, &stored), &stored);
}

struct term with_dtype(struct lowering *g, struct array x, struct term dtype)
{
    if (is_none(dtype))
        return array_term(x);
    require_fit(g, x, as_dtype(g, dtype));
    struct output stored = store_in_range(g, x, as_dtype(g, dtype));
    return stored_term(g, reload_in_range(g, &stored), &stored);
}

struct array in_accumulator(struct lowering *g, struct array x, struct term dtype)
{
    return is_none(dtype) ? x : cast(g, x, dtypes[as_dtype(g, dtype)].computed, false).array;
}

struct array_type stored_type(struct lowering *g, struct term x)
{
    return x.is == TERM_ARRAY && x.stored ? x.stored->type : natural_type(as_array(g, x));
}

enum scalar number_type(struct term x)
{
    if (x.is == TERM_ARRAY && value_is_known(x.array.value) && rank_of(x.array) == 0 &&
        !scalar_is_single(x.array.value->type) && dtype_of(x.array) != DTYPE_UINT64)
        return x.array.value->type;
    return x.is == TERM_NUMBER ? x.type : SCALAR_COUNT;
}

enum scalar weak_type(struct term x)
{
    return x.is == TERM_ARRAY && !is_weak(x.array) ? SCALAR_COUNT : number_type(x);
}

struct term wide_as_uint64(struct lowering *g, struct term x)
{
    if (x.is != TERM_WIDE_INT || x.wide.exact <= 0 || x.wide.exact > UINT64_MAX)
        return x;
    struct array bits = weak_int(g, (int64_t)(uint64_t)x.wide.exact);
    struct term result = array_term(with_integer_dtype(bits, DTYPE_UINT64));
    result.name = x.name;
    return result;
}

bool resolve_number(struct lowering *g, struct term *x)
{
    if (x->is == TERM_ARRAY && number_type(*x) != SCALAR_COUNT) {
        const struct value *value = build_pinned(g, x->array.value);
        *x = (struct term){
            .is = TERM_NUMBER, .name = x->name, .type = value->type, .number = value->constant};
    }
    return x->is == TERM_NUMBER;
}

int64_t item_count(struct term x)
{
    if (x.is == TERM_ARRAY && rank_of(x.array) > 0)
        return extent_of(x.array, 0);
    return is_sequence(x) ? x.count : 1;
}

struct term item_at(struct lowering *g, struct term x, int64_t index)
{
    struct term item = is_sequence(x) ? x.items[index] : x;
    if (x.is == TERM_ARRAY && rank_of(x.array) > 0)
        item = array_term(select_at(g, x.array, 0, index));
    item.name = x.name;
    return item;
}

static const char *describe(struct lowering *g, struct term x)
{
    if (resolve_number(g, &x) && x.type == SCALAR_INT)
        return arena_format(g->arena, "%" PRId64, x.number.i);
    switch (x.is) {
    case TERM_NUMBER:
        if (x.type == SCALAR_DOUBLE)
            return arena_format(g->arena, "%g", x.number.d);
        return x.type == SCALAR_BOOL ? "a boolean" : "a complex number";
    case TERM_TEXT:
        return arena_format(g->arena, "the string '%.64s'", x.text);
    case TERM_ARRAY:
        return arena_format(g->arena, "an array of %s with shape %s",
                            dtypes[natural_type(x.array).dtype].name, SHAPE_TEXT(x.array));
    case TERM_TUPLE:
    case TERM_LIST:
        return arena_format(g->arena, "a sequence of %d", x.count);
    case TERM_SLICE:
        return "a slice";
    case TERM_KERNEL:
        return "a kernel";
    case TERM_FUNCTION:
        return "a function";
    default:
        return is_none(x) ? "None" : "'...'";
    }
}

void refuse_term(struct lowering *g, enum error_kind kind, struct term x, const char *wanted)
{
    if (x.is == TERM_WIDE_INT)
        refuse_as(g, ERROR_OVERFLOW,
                  "%s is an integer of about %.3Lg, which does not fit int64: multiply it by 1.0",
                  x.name ? x.name : "it", x.wide.nearest);
    refuse_as(g, kind, "%s must be %s, not %s", x.name ? x.name : "it", wanted, describe(g, x));
}

void refuse_argument(struct lowering *g, struct term x, const char *wanted)
{
    refuse_term(g, ERROR_VALUE, x, wanted);
}

void refuse_type(struct lowering *g, struct term x, const char *wanted)
{
    refuse_term(g, ERROR_TYPE, x, wanted);
}

/* ---- Arrays ---- */

/* Nested sequences, in C order. */
struct nest {
    struct shape shape;
    LIST(struct term) leaves;
    int visited;
};

static void collect(struct lowering *g, struct nest *nest, struct term x, int depth)
{
    if (++nest->visited > MAX_LISTED_ITEMS)
        arena_fail(g->arena, STATUS_LIMIT, "%s lists over %d items; upload it as an array instead",
                   x.name, MAX_LISTED_ITEMS);
    if (is_sequence(x) != (depth < nest->shape.rank) ||
        (is_sequence(x) && x.count != nest->shape.extent[depth]))
        refuse(g, "the rows of %s differ in length", x.name);
    if (!is_sequence(x) || x.count == 0) /* an empty row is kept, so that it too costs memory */
        list_push(g->arena, &nest->leaves, x);
    for (int i = 0; is_sequence(x) && i < x.count; i++)
        collect(g, nest, item_at(g, x, i), depth + 1);
}

static struct array tabulate(struct lowering *g, const struct nest *nest, enum scalar type)
{
    size_t size = dtypes[scalar_dtype(type)].size;
    char *table = arena_alloc(g->arena, nest->leaves.count, size);
    for (int i = 0; i < nest->leaves.count; i++) {
        const struct term *leaf = &nest->leaves.items[i];
        union number number = number_convert(leaf->number, leaf->type, type);
        if (nest->leaves.count == 1)
            return weak(build_constant(g, type, number, &nest->shape));
        memcpy(table + i * size, &number, size);
    }
    return weak(build_value(
        g, (struct value){
               .primitive = PRIM_TABLE, .type = type, .shape = nest->shape, .table = table}));
}

static struct array stack_leaves(struct lowering *g, struct nest *nest)
{
    struct array *parts = arena_new(g->arena, struct array, nest->leaves.count);
    for (int i = 0; i < nest->leaves.count; i++)
        parts[i] = as_array(g, wide_as_uint64(g, nest->leaves.items[i]));
    /* NumPy makes an array of each number first. But beside an integer that only uint64 holds, the
     * others stay weak, so that they become uint64 too. */
    bool any_wide = false;
    for (int i = 0; i < nest->leaves.count; i++)
        any_wide |= nest->leaves.items[i].is == TERM_WIDE_INT;
    for (int i = 0; !any_wide && i < nest->leaves.count; i++)
        parts[i] = generated(parts[i]);
    struct array stacked = stack(g, parts, nest->leaves.count, 0);
    for (int axis = 1; axis < rank_of(stacked); axis++)
        shape_push(g, &nest->shape, extent_of(stacked, axis));
    return reshape(g, stacked, &nest->shape);
}

static struct array from_sequence(struct lowering *g, struct term x)
{
    struct nest nest = {0};
    for (struct term row = x; is_sequence(row); row = row.count ? *row.items : int_term(0))
        shape_push(g, &nest.shape, row.count);
    collect(g, &nest, x, 0);
    if (shape_count(&nest.shape) == 0)
        return filled(g, KIND_REAL, 0, &nest.shape);

    bool floating = false;
    for (int i = 0; i < nest.leaves.count; i++)
        floating |= is_floating(nest.leaves.items[i]);
    for (int i = 0; floating && i < nest.leaves.count; i++)
        nest.leaves.items[i] = wide_as_real(g, nest.leaves.items[i]);

    enum scalar type = SCALAR_BOOL;
    for (int i = 0; i < nest.leaves.count; i++) {
        enum scalar own = weak_type(nest.leaves.items[i]);
        if (own == SCALAR_COUNT)
            return stack_leaves(g, &nest);
        type = own > type ? own : type;
    }
    for (int i = 0; i < nest.leaves.count; i++)
        resolve_number(g, &nest.leaves.items[i]);
    return tabulate(g, &nest, type);
}

struct array as_array(struct lowering *g, struct term x)
{
    if (x.is == TERM_NUMBER)
        return weak(build_constant(g, x.type, x.number, NO_AXES));
    if (is_sequence(x))
        return generated(from_sequence(g, x));
    if (x.is != TERM_ARRAY)
        refuse_type(g, x, "an array or a number");
    return x.array;
}

struct array as_typed_array(struct lowering *g, struct term x)
{
    return g->graph->numpy_rules ? generated(as_array(g, x)) : as_array(g, x);
}

struct array as_vector(struct lowering *g, struct term x)
{
    struct array vector = as_array(g, x);
    if (rank_of(vector) != 1)
        refuse(g, "%s must have one axis, not shape %s", x.name, SHAPE_TEXT(vector));
    return vector;
}

struct array as_integers(struct lowering *g, struct term x)
{
    struct array integers = as_array(g, x);
    if (kind_of(integers) != KIND_INT && size_of(integers) > 0)
        refuse_type(g, x, "made of integers");
    return as_index(to_kind(g, integers, KIND_INT));
}

struct array as_array_along(struct lowering *g, struct term x, struct term axis, int *resolved)
{
    struct array array = as_array(g, x);
    *resolved = is_none(axis) ? 0 : as_axis(g, axis, rank_of(array));
    return is_none(axis) ? flatten(g, array) : array;
}

/* ---- Numbers that lowering needs ---- */

static struct term as_number(struct lowering *g, struct term x, const char *wanted)
{
    if (!resolve_number(g, &x) && x.is == TERM_ARRAY && rank_of(x.array) == 0 &&
        kind_of(x.array) != KIND_COMPLEX) {
        /* A guess could be an axis that does not exist, so inference leaves this to its caller. */
        if (!g->answers && !value_is_known(x.array.value))
            refuse(g, "%s must be known before the run, so bind it as a scalar", x.name);
        enum scalar type = kind_scalar(kind_of(x.array), false);
        union number number = number_convert(ask_number(g, x.array, 1), x.array.value->type, type);
        x = (struct term){.is = TERM_NUMBER, .name = x.name, .type = type, .number = number};
    }
    if (x.is != TERM_NUMBER || x.type == SCALAR_CDOUBLE)
        refuse_type(g, x, wanted);
    return x;
}

bool as_bool(struct lowering *g, struct term x)
{
    x = as_number(g, x, "True or False");
    return number_convert(x.number, x.type, SCALAR_BOOL).b;
}

double as_real(struct lowering *g, struct term x)
{
    x = as_number(g, wide_as_real(g, x), "a real number");
    return number_convert(x.number, x.type, SCALAR_DOUBLE).d;
}

int64_t as_int(struct lowering *g, struct term x)
{
    x = as_number(g, x, "a whole number");
    if (x.type == SCALAR_DOUBLE && (!isfinite(x.number.d) || x.number.d != floor(x.number.d)))
        refuse_type(g, x, "a whole number");
    if (x.type == SCALAR_DOUBLE && fabs(x.number.d) >= 0x1p63)
        refuse_as(g, ERROR_OVERFLOW, "%s is too large: %g does not fit int64",
                  x.name ? x.name : "it", x.number.d);
    return number_convert(x.number, x.type, SCALAR_INT).i;
}

int64_t as_size(struct lowering *g, struct term x, int64_t least)
{
    int64_t size = as_int(g, x);
    if (size < least)
        refuse_argument(g, x, arena_format(g->arena, "at least %" PRId64, least));
    if (size > MAX_ELEMENTS)
        arena_fail(g->arena, STATUS_LIMIT, "%s is too large: over 2^56", x.name);
    return size;
}

int as_axis(struct lowering *g, struct term x, int rank)
{
    int64_t axis = as_int(g, x);
    if (axis < -rank || axis >= rank)
        refuse_as(g, ERROR_AXIS, "axis %" PRId64 " is out of range for an array of rank %d", axis,
                  rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

struct axes as_axes(struct lowering *g, struct term x, int rank)
{
    struct axes axes = {0};
    for (int i = 0; i < (is_none(x) ? rank : item_count(x)); i++) {
        int axis = is_none(x) ? i : as_axis(g, item_at(g, x, i), rank);
        if (axes.mask >> axis & 1)
            refuse(g, "axis %d is repeated in %s", axis, x.name);
        axes_push(&axes, axis);
    }
    return axes;
}

struct shape as_ints(struct lowering *g, struct term x)
{
    struct shape ints = {0};
    for (int i = 0; i < item_count(x); i++)
        shape_push(g, &ints, as_int(g, item_at(g, x, i)));
    return ints;
}

struct shape as_shape(struct lowering *g, struct term x)
{
    struct shape shape = as_ints(g, x);
    return *checked_shape(g, &shape);
}

/* ---- Words ---- */

void check_layout(struct lowering *g, struct term order)
{
    if (!is_none(order))
        as_choice(g, order, "C F A K");
}

enum dtype as_dtype(struct lowering *g, struct term x)
{
    static const char *const python_types[DTYPE_COUNT] = {
        [DTYPE_INT64] = "int", [DTYPE_FLOAT64] = "float", [DTYPE_COMPLEX128] = "complex"};
    if (x.is != TERM_TEXT)
        refuse_type(g, x, "a dtype");
    enum dtype dtype;
    for (dtype = DTYPE_NONE; dtype < DTYPE_COUNT; dtype++)
        if (python_types[dtype] && strcmp(x.text, python_types[dtype]) == 0)
            return dtype;
    struct error error;
    if (!dtype_parse(x.text, &dtype, &error))
        refuse_as(g, ERROR_TYPE, "%s", error.text);
    require_storable(g, dtype);
    return dtype;
}

int as_choice(struct lowering *g, struct term x, const char *words)
{
    int choice = 0;
    for (const char *word = words; *word && x.is == TERM_TEXT; choice++) {
        size_t length = strcspn(word, " ");
        if (strlen(x.text) == length && strncmp(x.text, word, length) == 0)
            return choice;
        word += length + (word[length] == ' ');
    }
    refuse_argument(g, x, arena_format(g->arena, "one of these strings: %s", words));
}
