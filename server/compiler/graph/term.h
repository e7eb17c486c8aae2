/* What a node gives and an op takes, and how ops read their arguments. */
#pragma once

#include "server/compiler/arrays/array.h"

/* Nesting and repeating let a few nodes spell out any number of items. */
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
    } is;
    const char *name; /* of the parameter that it was given for */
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
            const struct output *stored; /* if its dtype was asked for: how to return it */
        };
        struct {
            const struct term *items;
            int count;
        };
        const struct user_kernel *kernel;
    };
};

struct term array_term(struct array x);
struct term int_term(int64_t number);
struct term real_term(double number);
/* The nearest float to an TERM_WIDE_INT. Any other term is returned as it is. */
struct term wide_as_real(struct lowering *g, struct term x);
/* Copies the items. */
struct term tuple_term(struct lowering *g, const struct term *items, int count);
/* x as a fresh array of that dtype. */
struct term cast(struct lowering *g, struct array x, enum dtype dtype, bool scaled);
/* The result of a constructor: as it is if `dtype` is None, and otherwise cast. complex32 keeps
 * its range. */
struct term with_dtype(struct lowering *g, struct array x, struct term dtype);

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
/* If x is such a number, makes it a TERM_NUMBER and returns true. That pins a number made from
 * scalar bindings (program/scalars.h), as do as_int, as_real and as_bool, but not as_array. */
bool resolve_number(struct lowering *g, struct term *x);

/* A sequence's items are its own, an array's lie along its first axis, and anything else is its
 * own only item. */
int64_t item_count(struct term x);
struct term item_at(struct lowering *g, struct term x, int64_t index);

/* Refuses an argument: "n must be <wanted>, not a string". */
_Noreturn void refuse_argument(struct lowering *g, struct term x, const char *wanted);

/* Each of these refuses an argument that is not what it asks for. */
struct array as_array(struct lowering *g, struct term x);
struct array as_vector(struct lowering *g, struct term x);
struct array as_integers(struct lowering *g, struct term x);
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
/* One that results can have. */
enum dtype as_dtype(struct lowering *g, struct term x);
/* Which of the words it is. They are split by spaces. */
int as_choice(struct lowering *g, struct term x, const char *words);
/* x, or all of its elements in a row if the axis is None. */
struct array as_array_along(struct lowering *g, struct term x, struct term axis, int *resolved);
