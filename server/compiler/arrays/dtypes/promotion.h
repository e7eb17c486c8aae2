/* The parts of promotion that the files of this folder share. Ops use array.h instead. */
#pragma once

#include "server/compiler/arrays/array.h"

/* What some operands have in common, if they are made floating. */
struct precision {
    int bits;    /* of each part in NumPy's result: 16, 32 or 64. 0 if all are weak. */
    bool single; /* they are computed in float */
    unsigned origin;
    const char *widener;
};

/* Integers alone take the narrowest float that holds them, as in NumPy's sqrt, or with
 * `integers_in_double` float64, as in its division. */
struct precision common_precision(const struct lowering *g, const struct array *arrays, int count,
                                  bool integers_in_double);
/* Labels a floating x as a result of that precision. Its value stays as it is. */
struct array with_precision(struct array x, const struct precision *precision);

/* The common dtype of booleans and integers. DTYPE_NONE if all are weak, and float64 for uint64
 * with a signed dtype. */
enum dtype common_integer(const struct array *arrays, int count);

/* Converts the value, and keeps as much of x's dtype as the new type can have. */
struct array convert(struct lowering *g, struct array x, enum scalar type);

/* The origin of an input of that type. */
unsigned input_origin(const struct array_type *type);
