/* Roots of unity, in more precision than any table of them has. Pure, so for any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct root {
    long double re, im;
};

/* exp(-2 pi i n / period), for an n that is not negative. Those on an axis are exact. */
struct root root_of_unity(int64_t n, int64_t period);

/* Rounds it into a table of complex64 or complex128, whose values have that many bytes. */
void root_store(void *table, size_t at, int value_bytes, struct root root);
