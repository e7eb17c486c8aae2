/* Compiled kernels in a folder, which several daemons may share. Any thread may call these.
 * The cache only saves time, so an entry that cannot be read or written is simply absent. */
#pragma once

#include "server/backend/cuda/runtime/jit/compiler.h"

bool disk_cache_read(const char *folder, XXH128_hash_t key, struct binary *binary);
void disk_cache_write(const char *folder, XXH128_hash_t key, const struct binary *binary);
