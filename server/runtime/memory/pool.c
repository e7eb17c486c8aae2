#include "server/runtime/memory/pool.h"

#include <assert.h>
#include <stdlib.h>

#include "server/base/refcount.h"

enum { GRANULE = 64 << 10, SPARE_ALLOWANCE = 64 << 20 };

bool pool_init(struct pool *pool, struct device *device, size_t capacity)
{
    *pool = (struct pool){.device = device, .capacity = capacity};
    TAILQ_INIT(&pool->by_age);
    return uv_mutex_init(&pool->mutex) == 0;
}

void pool_free(struct pool *pool)
{
    pool_empty(pool);
    assert(pool->allocated == 0);
    table_free(&pool->by_size);
    uv_mutex_destroy(&pool->mutex);
}

static size_t rounded_size(size_t bytes)
{
    size_t size = ARRAY_ALIGNMENT;
    while (size < bytes && size < GRANULE)
        size *= 2;
    return size >= bytes ? size : (bytes + GRANULE - 1) / GRANULE * GRANULE;
}

static void unlink_spare(struct pool *pool, struct block *block)
{
    table_remove(&pool->by_size, &block->entry);
    TAILQ_REMOVE(&pool->by_age, block, link);
    pool->usage.spare -= block->entry.key;
}

/* Frees the oldest spare blocks until at most `spare` bytes of them are left. The caller holds the
 * mutex, which is released around each call to the device. */
static void shrink(struct pool *pool, size_t spare)
{
    while (pool->usage.spare > spare) {
        struct block *block = TAILQ_FIRST(&pool->by_age);
        unlink_spare(pool, block);
        pool->allocated -= block->entry.key;
        uv_mutex_unlock(&pool->mutex);
        pool->device->ops->release(pool->device, block->buffer.memory);
        free(block);
        uv_mutex_lock(&pool->mutex);
    }
}

static struct block *allocate(struct pool *pool, size_t size, struct error *error)
{
    uv_mutex_unlock(&pool->mutex);
    struct block *block = calloc(1, sizeof *block);
    if (!block) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
    } else if (!(block->buffer.memory = pool->device->ops->allocate(pool->device, size, error))) {
        free(block);
        block = NULL;
    }
    uv_mutex_lock(&pool->mutex);
    if (block) {
        block->entry.key = size;
        pool->allocated += size;
    }
    return block;
}

/* Frees spare blocks until that many more bytes are within the capacity. */
static bool make_room(struct pool *pool, size_t size, struct error *error)
{
    size_t needed = pool->allocated - pool->usage.spare + pool->usage.plans + size;
    if (needed > pool->capacity)
        return error_set(error, STATUS_NO_MEMORY, "the device is full");
    /* Spares are capped near the peak use, so that ever new sizes cannot fill the device. */
    size_t useful = pool->high_water + SPARE_ALLOWANCE, room = pool->capacity - needed;
    shrink(pool, useful < room ? useful : room);
    return true;
}

static void count_use(struct pool *pool, size_t bytes)
{
    pool->usage.used += bytes;
    if (pool->usage.peak < pool->usage.used)
        pool->usage.peak = pool->usage.used;
    if (pool->high_water < pool->usage.used)
        pool->high_water = pool->usage.used;
}

static struct block *add_block(struct pool *pool, size_t size, struct error *error)
{
    if (!make_room(pool, size, error))
        return NULL;
    struct block *block = allocate(pool, size, error);
    if (!block && pool->usage.spare && error->status == STATUS_NO_MEMORY) {
        shrink(pool, 0); /* another process has some of the device */
        block = allocate(pool, size, error);
    }
    return block;
}

struct block *pool_take(struct pool *pool, size_t bytes, struct error *error)
{
    size_t size = rounded_size(bytes);
    uv_mutex_lock(&pool->mutex);
    struct table_entry *spare = table_find(&pool->by_size, size);
    struct block *block =
        spare ? CONTAINER_OF(spare, struct block, entry) : add_block(pool, size, error);
    if (spare)
        unlink_spare(pool, block);
    if (block) {
        block->buffer = buffer_slice(buffer_whole(block->buffer.memory), 0, bytes);
        count_use(pool, bytes);
    }
    uv_mutex_unlock(&pool->mutex);
    return block;
}

bool pool_reserve(struct pool *pool, size_t bytes, struct error *error)
{
    uv_mutex_lock(&pool->mutex);
    bool fits = make_room(pool, bytes, error);
    if (fits) {
        pool->allocated += bytes;
        count_use(pool, bytes);
    }
    uv_mutex_unlock(&pool->mutex);
    return fits;
}

void pool_unreserve(struct pool *pool, size_t bytes)
{
    uv_mutex_lock(&pool->mutex);
    pool->allocated -= bytes;
    pool->usage.used -= bytes;
    uv_mutex_unlock(&pool->mutex);
}

void pool_empty(struct pool *pool)
{
    uv_mutex_lock(&pool->mutex);
    shrink(pool, 0);
    pool->high_water = pool->usage.used;
    uv_mutex_unlock(&pool->mutex);
}

void pool_give(struct pool *pool, struct block *block)
{
    if (!block)
        return;
    uv_mutex_lock(&pool->mutex);
    pool->usage.used -= block->buffer.bytes;
    pool->usage.spare += block->entry.key;
    table_add(&pool->by_size, &block->entry, block->entry.key);
    TAILQ_INSERT_TAIL(&pool->by_age, block, link);
    uv_mutex_unlock(&pool->mutex);
}

void pool_count_plan(struct pool *pool, ptrdiff_t bytes)
{
    uv_mutex_lock(&pool->mutex);
    pool->usage.plans += (size_t)bytes;
    uv_mutex_unlock(&pool->mutex);
}

struct pool_usage pool_usage(struct pool *pool)
{
    uv_mutex_lock(&pool->mutex);
    struct pool_usage usage = pool->usage;
    uv_mutex_unlock(&pool->mutex);
    return usage;
}

size_t pool_room(struct pool *pool)
{
    struct pool_usage usage = pool_usage(pool);
    size_t taken = usage.used + usage.plans;
    return taken < pool->capacity ? pool->capacity - taken : 0;
}
