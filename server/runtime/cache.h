/* A least-recently-used cache of objects that are slow to make, keyed by a digest of what they were
 * made from. It holds one reference to each. Only the loop's thread uses a cache. */
#pragma once

#include <stdbool.h>
#include <xxhash.h>

#include "server/base/refcount.h"
#include "server/base/table.h"

typedef XXH128_hash_t digest;

/* A 128-bit hash. Each daemon seeds it at random, so that a client cannot prepare a collision. */
digest digest_of(const void *bytes, size_t size);

/* The first member of whatever is cached. */
struct cached {
    struct refcounted base;
    digest key;
    size_t bytes, device_bytes; /* of host memory, and of a device's */
    bool transient; /* may never be wanted again. Such items fill at most an eighth of the cache. */
    struct table_entry entry;
    TAILQ_ENTRY(cached) link;
};

struct cache {
    size_t max_count, max_bytes, max_device_bytes;
    size_t bytes, device_bytes;
    struct table table;
    TAILQ_HEAD(, cached) by_age;
};

void cache_init(struct cache *cache, size_t max_count, size_t max_bytes, size_t max_device_bytes);
/* A new reference, or NULL. */
void *cache_find(struct cache *cache, digest key);
/* Takes a reference of its own, unless it has that key already or the item is too large. */
void cache_add(struct cache *cache, struct cached *item);
/* Drops the items for which `chosen` is true, or all if it is NULL. */
void cache_drop(struct cache *cache, bool (*chosen)(const struct cached *));
void cache_free(struct cache *cache);
