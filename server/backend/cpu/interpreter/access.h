/* The interpreter's loads and stores: they move one block between a buffer, in its dtype, and a
 * register. They run on the thread that owns the vm. */
#pragma once

#include "server/backend/cpu/interpreter/vm.h"

void access_load(const struct vm *, const struct vm_operation *, struct vm_value *values);
void access_store(const struct vm *, const struct vm_operation *, const struct vm_value *values);

/* Where the values of a block's rows along axis 0 are, or are to go. */
struct block_rows {
    char *first;
    int64_t pitch; /* in elements */
};

/* The elements that a store will write, if those are long, contiguous and evenly spaced rows.
 * Otherwise `first` is NULL. */
struct block_rows access_stored_rows(const struct vm *, const struct vm_operation *,
                                     const struct vm_value *values);
