/* A caching allocator for one device's memory. Allocating from a device is slow, so a block that is
 * given back is kept as a spare for the next request of its size. Sizes are rounded up: to a power
 * of two up to 64 KiB, and to a multiple of that beyond. The device's worker owns the pool. */
#pragma once

#include <uv.h>

#include "server/backend/device.h"
#include "server/base/table.h"

/* An array or a task owns a block from pool_take to pool_give, and may hand it to another. */
struct block {
    struct device_buffer buffer; /* the bytes asked for, of an allocation that the block owns */
    struct table_entry entry;    /* its key is the rounded size */
    TAILQ_ENTRY(block) link;
};

/* In bytes. */
struct pool_usage {
    size_t used, peak; /* blocks in use, by the bytes asked for, and reservations */
    size_t spare;      /* blocks kept for reuse */
    size_t plans;      /* what executables hold outside the pool */
};

struct pool {
    struct device *device;
    size_t capacity;
    uv_mutex_t mutex; /* guards the rest */
    struct pool_usage usage;
    size_t allocated;           /* the rounded size of all blocks, and reservations */
    size_t high_water;          /* of usage.used, since the pool was last emptied */
    struct table by_size;       /* the spare blocks */
    TAILQ_HEAD(, block) by_age; /* the same, oldest first */
};

bool pool_init(struct pool *pool, struct device *device, size_t capacity);
void pool_free(struct pool *pool);

/* ---- On the worker's thread ---- */

/* The contents are undefined. NULL on failure, with STATUS_NO_MEMORY if the device is full. */
struct block *pool_take(struct pool *pool, size_t bytes, struct error *error);
/* Makes room for memory that the caller gets from the device, and counts it as used meanwhile. */
bool pool_reserve(struct pool *pool, size_t bytes, struct error *error);
void pool_unreserve(struct pool *pool, size_t bytes);
/* Returns the spare blocks to the device. */
void pool_empty(struct pool *pool);

/* ---- On any thread ---- */

/* The device must have finished with it. Accepts NULL. */
void pool_give(struct pool *pool, struct block *block);
/* Adds to, or subtracts from, the device memory that executables hold. */
void pool_count_plan(struct pool *pool, ptrdiff_t bytes);
struct pool_usage pool_usage(struct pool *pool);
/* The bytes that could still be taken, counting spare blocks as free. */
size_t pool_room(struct pool *pool);
