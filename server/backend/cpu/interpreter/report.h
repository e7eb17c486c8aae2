/* The report words of a buffer that is narrower than what is stored to it. */
#pragma once

#include "server/backend/cpu/interpreter/vm.h"

/* Adds what a store has seen on this block. The guard may be NULL. From several workers at once. */
void report_store(const struct vm *, const struct vm_operation *store, const struct vreg *value,
                  const int32_t *guard);
