/* The interpreter's loads and stores: they move one block between a buffer, in its dtype, and a
 * register. They run on the thread that owns the vm. */
#pragma once

#include "server/backend/cpu/interpreter/vm.h"

void access_load(const struct vm *, const struct vm_operation *, struct vm_value *values);
void access_store(const struct vm *, const struct vm_operation *, const struct vm_value *values);
