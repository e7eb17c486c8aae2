/* The values that complex32 holds well without an exponent. An array *fits* if its largest finite
 * part is zero, or is at least the first of these and below the second. */
#pragma once

/* From here on, parts down to 1/64 of the peak are normal numbers, and the rest lose less than
 * 2^-17 of it. */
#define C32_HALF_LEAST_PEAK 0x1p-8
#define C32_HALF_OVERFLOW 0x1.ffep15 /* the least that rounds to infinity */
#define C32_HALF_NORMAL 0x1p-14
