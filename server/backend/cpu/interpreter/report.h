/* Detects overflow and underflow where a store rounds to a narrower dtype, and records them in
 * the buffer's report words (see plan.h). The run owns those words, and the pool's threads
 * update them atomically. */
#pragma once

#include "server/backend/cpu/interpreter/vm.h"

/* Records the values that a store writes on this block. The guard may be NULL. */
void report_store(const struct vm *, const struct vm_operation *store, const struct vreg *value,
                  const int32_t *guard);
