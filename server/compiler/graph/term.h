/* A term is the result of a node, and so an argument of an op. Like a Python object it is
 * dynamically typed: a number, an array, a string, a tuple and so on. The as_* functions convert
 * one to what an op needs, with an error that names the parameter.
 *
 * Terms are passed by value, on the thread that is lowering. What they point to is in its arena. */
#pragma once

#include "server/compiler/arrays/array.h"

/* Caps the items of nested and repeated lists, which a few nodes could make huge. */
enum { MAX_LISTED_ITEMS = 1 << 20 };

struct term {
    enum {
        TERM_NONE,
        TERM_ELLIPSIS,
        TERM_NUMBER,
        TERM_WIDE_INT, /* does not fit int64: see integers.h */
        TERM_TEXT,
        TERM_ARRAY,
        TERM_TUPLE,
        TERM_LIST,
        TERM_SLICE, /* three items */
        TERM_KERNEL,
        TERM_FUNCTION, /* see function.h */
    } is;
    const char *name;        /* of the parameter that it was given for */
    const struct flow *flow; /* its part in a stream (stream/flow.h), or NULL */
    union {
        struct {
            enum scalar type;
            union number number;
        };
        struct {
            __int128 exact; /* 0 from 2^127 on */
            long double nearest;
        } wide;
        const char *text;
        struct {
            struct array array;
            const struct output *stored; /* after astype or dtype=: how to store it as an output */
        };
        struct {
            const struct term *items;
            int count;
        };
        const struct user_kernel *kernel;
        int function; /* the node that ends it */
    };
};

struct term array_term(struct array x);
struct term int_term(int64_t number);
struct term real_term(double number);
/* The nearest float to a TERM_WIDE_INT. Any other term is returned as it is. */
struct term wide_as_real(struct lowering *g, struct term x);
/* A TERM_WIDE_INT as a 0-d uint64, if it fits. Any other term is returned as it is. */
struct term wide_as_uint64(struct lowering *g, struct term x);
/* Copies the items. */
struct term tuple_term(struct lowering *g, const struct term *items, int count);
struct term pair_term(struct lowering *g, struct array first, struct array second);
/* A list of `count` items, for the caller to fill in through *items. */
struct term new_list(struct lowering *g, int64_t count, struct term **items);
/* The same, as a tuple. */
struct term new_tuple(struct lowering *g, int64_t count, struct term **items);
/* x rounded to that dtype. From then on it promotes as an input of that dtype would. */
struct term cast(struct lowering *g, struct array x, enum dtype dtype, bool scaled);
/* The result of a constructor: as it is if `dtype` is None, and otherwise cast. complex32 keeps
 * its range. */
struct term with_dtype(struct lowering *g, struct array x, struct term dtype);

/* x in the type that a reduction's `dtype` is computed in, unless that is None. */
struct array in_accumulator(struct lowering *g, struct array x, struct term dtype);

/* What x would be stored as, if it were an output. */
struct array_type stored_type(struct lowering *g, struct term x);

static inline bool is_none(struct term x)
{
    return x.is == TERM_NONE;
}

static inline bool is_floating(struct term x)
{
    return (x.is == TERM_NUMBER && x.type > SCALAR_INT) ||
           (x.is == TERM_ARRAY && kind_of(x.array) >= KIND_REAL);
}

static inline bool is_sequence(struct term x)
{
    return x.is == TERM_TUPLE || x.is == TERM_LIST;
}

/* The type of x if it is one number that is known before the run, and otherwise SCALAR_COUNT. */
enum scalar number_type(struct term x);
/* As number_type, but SCALAR_COUNT too for a number that has a dtype. */
enum scalar weak_type(struct term x);
/* If x has a number_type, makes it a TERM_NUMBER and returns true. That pins a number made from
 * scalar bindings (program/scalars.h), as do as_int, as_real and as_bool, but not as_array. */
bool resolve_number(struct lowering *g, struct term *x);

/* The items of a sequence, or of an array along its first axis. Any other term counts as a sequence
 * of one. */
int64_t item_count(struct term x);
struct term item_at(struct lowering *g, struct term x, int64_t index);

/* Refuses an argument: "n must be <wanted>, not a string". The first is for a wrong value, and
 * the second for a wrong type. */
_Noreturn void refuse_argument(struct lowering *g, struct term x, const char *wanted);
_Noreturn void refuse_type(struct lowering *g, struct term x, const char *wanted);

/* The same, with any kind of error. */
_Noreturn void refuse_term(struct lowering *g, enum error_kind kind, struct term x,
                           const char *wanted);

/* Each of these refuses an argument that is not what it asks for. Those that give a number take it
 * from a 0-d array too, which cuts the graph (cut.h). */
struct array as_array(struct lowering *g, struct term x);
/* For an argument that NumPy passes through asarray. With numpy_rules a scalar is then not weak. */
struct array as_typed_array(struct lowering *g, struct term x);
struct array as_vector(struct lowering *g, struct term x);
struct array as_integers(struct lowering *g, struct term x); /* see as_index */
bool as_bool(struct lowering *g, struct term x);
double as_real(struct lowering *g, struct term x);
int64_t as_int(struct lowering *g, struct term x);
/* From `least` to MAX_ELEMENTS. */
int64_t as_size(struct lowering *g, struct term x, int64_t least);
/* A negative one counts from the end. */
int as_axis(struct lowering *g, struct term x, int rank);
/* One axis or several, all different. None is every axis. */
struct axes as_axes(struct lowering *g, struct term x, int rank);
/* One integer or several, of any sign. */
struct shape as_ints(struct lowering *g, struct term x);
struct shape as_shape(struct lowering *g, struct term x);
/* NumPy's order=, for an op whose values do not depend on the layout in memory. */
void check_layout(struct lowering *g, struct term order);
/* A dtype that can be stored, which excludes the sample formats. */
enum dtype as_dtype(struct lowering *g, struct term x);
/* The index of the string x among `words`, which are separated by spaces. */
int as_choice(struct lowering *g, struct term x, const char *words);
/* x, flattened if the axis is None. Sets *resolved to the axis to work along. */
struct array as_array_along(struct lowering *g, struct term x, struct term axis, int *resolved);
