/* Unsigned keys that compare as the values do, for the routines that rank elements. */
#pragma once

#include "server/backend/cpu/routines/routine.h"

/* The key of element `at` of values like the first operand's, in the low bytes. NaN comes last. All
 * NaNs get one key, as do 0 and -0, since NumPy ranks them as equal. */
static inline uint64_t key_in(const struct routine_arguments *arguments, const char *values,
                              int64_t at)
{
    if (arguments->type == SCALAR_INT)
        return ((const uint64_t *)values)[at] ^ UINT64_C(1) << 63;
    bool single = arguments->type == SCALAR_FLOAT;
    uint64_t bits = single ? ((const uint32_t *)values)[at] : ((const uint64_t *)values)[at];
    uint64_t sign = UINT64_C(1) << (single ? 31 : 63), magnitude = bits & (sign - 1);
    if (magnitude > (single ? 0x7f800000 : 0x7ff0000000000000))
        return sign | (sign - 1);
    uint64_t negative =
        -(uint64_t)(bits != magnitude); /* a mask, as a branch would be mispredicted */
    return sign + ((magnitude ^ negative) - negative);
}

static inline uint64_t key_at(const struct routine_arguments *arguments, int64_t at)
{
    return key_in(arguments, arguments->operands[0], at);
}

/* Stores the value that has this key as element `at` of the result. */
static inline void store_key(const struct routine_arguments *arguments, int64_t at, uint64_t key)
{
    uint64_t sign = UINT64_C(1) << (8 * arguments->size - 1);
    uint64_t bits = arguments->type == SCALAR_INT || key >= sign ? key ^ sign : sign | (sign - key);
    if (arguments->type == SCALAR_FLOAT)
        ((uint32_t *)arguments->results[0])[at] = (uint32_t)bits;
    else
        ((uint64_t *)arguments->results[0])[at] = bits;
}
