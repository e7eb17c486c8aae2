/* The memory of one device. Blocks that come back are kept for the next job of their size. */
#pragma once

#include <uv.h>

#include "server/backend/device.h"
#include "server/base/table.h"

struct block {
    struct device_buffer buffer; /* the bytes asked for, of an allocation that the block owns */
    struct table_entry entry;    /* its key is the real size */
    TAILQ_ENTRY(block) link;
};

struct pool_usage {
    size_t used, peak; /* blocks that are out, by the bytes asked for */
    size_t spare;      /* blocks that are kept */
    size_t plans;      /* what executables hold outside the pool */
};

struct pool {
    struct device *device;
    size_t capacity;
    uv_mutex_t mutex; /* guards the rest */
    struct pool_usage usage;
    size_t allocated;  /* the real size of all blocks */
    size_t high_water; /* of usage.used, since the pool was last emptied */
    struct table by_size;
    TAILQ_HEAD(, block) by_age;
};

bool pool_init(struct pool *pool, struct device *device, size_t capacity);
void pool_free(struct pool *pool);

/* ---- On the worker's thread ---- */

/* NULL on failure, which is STATUS_NO_MEMORY if there is only no room. */
struct block *pool_take(struct pool *pool, size_t bytes, struct error *error);
/* Returns the spare blocks to the device. */
void pool_empty(struct pool *pool);

/* ---- On any thread ---- */

/* The device must have finished with it. Takes NULL too. */
void pool_give(struct pool *pool, struct block *block);
void pool_count_plan(struct pool *pool, ptrdiff_t bytes);
struct pool_usage pool_usage(struct pool *pool);
/* Spare blocks count as room. */
size_t pool_room(struct pool *pool);
