/* Logical and bitwise functions. */
#pragma once

#include "kernels/math/types.h"

C32_INLINE bool c32_logical_and_bb(bool x, bool y)
{
    return x & y;
}

C32_INLINE bool c32_logical_or_bb(bool x, bool y)
{
    return x | y;
}

C32_INLINE bool c32_logical_xor_bb(bool x, bool y)
{
    return x ^ y;
}

C32_INLINE bool c32_logical_not_b(bool x)
{
    return !x;
}

C32_INLINE bool c32_bitwise_and_bb(bool x, bool y)
{
    return x & y;
}

C32_INLINE c32_int c32_bitwise_and_ii(c32_int x, c32_int y)
{
    return x & y;
}

C32_INLINE bool c32_bitwise_or_bb(bool x, bool y)
{
    return x | y;
}

C32_INLINE c32_int c32_bitwise_or_ii(c32_int x, c32_int y)
{
    return x | y;
}

C32_INLINE bool c32_bitwise_xor_bb(bool x, bool y)
{
    return x ^ y;
}

C32_INLINE c32_int c32_bitwise_xor_ii(c32_int x, c32_int y)
{
    return x ^ y;
}

C32_INLINE bool c32_invert_b(bool x)
{
    return !x;
}

C32_INLINE c32_int c32_invert_i(c32_int x)
{
    return ~x;
}

/* As in NumPy, a count that is negative or above 63 shifts every bit out. */
C32_INLINE c32_int c32_left_shift_ii(c32_int x, c32_int y)
{
    return (c32_uint)y < 64 ? (c32_int)((c32_uint)x << (y & 63)) : 0;
}

C32_INLINE c32_int c32_right_shift_ii(c32_int x, c32_int y)
{
    return x >> ((c32_uint)y < 64 ? y : 63);
}
