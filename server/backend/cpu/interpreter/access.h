/* Loads and stores, on one block. */
#pragma once

#include "server/backend/cpu/interpreter/vm.h"

void access_load(const struct vm *, const struct vm_operation *, struct vm_value *values);
void access_store(const struct vm *, const struct vm_operation *, const struct vm_value *values);
