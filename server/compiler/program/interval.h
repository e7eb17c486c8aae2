/* Interval arithmetic on integers, to show that an index needs no check, or only 32 bits. These
 * functions are pure, so any thread may call them. */
#pragma once

#include "server/compiler/program/program.h"

/* Both ends are included. The ends of int64 stand for "no bound". An interval of real values leaves
 * NaN out of account. */
struct interval {
    int64_t low, high;
};

#define ANY_NUMBER ((struct interval){INT64_MIN, INT64_MAX})

static inline bool interval_is_within(struct interval x, int64_t low, int64_t high)
{
    return x.low >= low && x.high <= high;
}

struct interval interval_of_dtype(enum dtype dtype);
/* Whether the operands of this form can bound its result. */
bool form_keeps_bounds(const struct pointwise_form *form);
/* Of the form's result, from one for each operand. */
struct interval interval_of_form(const struct pointwise_form *form,
                                 const struct interval *operands);
/* Of a value's elements. It looks only a few operations back. */
struct interval interval_of_value(const struct value *value);
