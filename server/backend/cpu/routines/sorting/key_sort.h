/* Sorts one row of unsigned keys, or enough of it to find some ranks, on the calling thread. It is
 * a quicksort where that is vectorised or can skip most of the work, and otherwise an LSD radix
 * sort. */
#pragma once

#include "server/backend/cpu/routines/routine.h"

struct key_sort {
    const struct isa *isa;
    enum scalar type;   /* of the values, which decides the size of a key */
    char *keys, *spare; /* the second has room for as many */
    int ordered_bits;   /* the keys already ascend in this many low bits */
    /* If not NULL, only the keys that belong at these places need to end there. */
    const int64_t *ranks;
    int64_t rank_count;
    const atomic_bool *cancelled;
};

void key_sort(const struct key_sort *sort, int64_t count);

/* keys = the values as keys, or back in place if `values` is NULL. It stops soon after a cancel. */
void key_sort_convert(const struct key_sort *sort, const char *values, int64_t count);
