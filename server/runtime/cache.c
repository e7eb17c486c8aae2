#include "server/runtime/cache.h"

#include <uv.h>

enum { TRANSIENT_SHARE = 8 };

static uint64_t seed;

static void choose_seed(void)
{
    if (uv_random(NULL, NULL, &seed, sizeof seed, 0, NULL) != 0)
        seed = uv_hrtime();
}

digest digest_of(const void *bytes, size_t size)
{
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, choose_seed);
    return XXH3_128bits_withSeed(bytes, size, seed);
}

void cache_init(struct cache *cache, size_t max_count, size_t max_bytes, size_t max_device_bytes)
{
    *cache = (struct cache){
        .max_count = max_count, .max_bytes = max_bytes, .max_device_bytes = max_device_bytes};
    TAILQ_INIT(&cache->by_age);
}

static struct cached *look_up(struct cache *cache, digest key)
{
    for (struct table_entry *e = table_find(&cache->table, key.low64); e; e = table_find_next(e)) {
        struct cached *item = CONTAINER_OF(e, struct cached, entry);
        if (item->key.high64 == key.high64)
            return item;
    }
    return NULL;
}

void *cache_find(struct cache *cache, digest key)
{
    struct cached *item = look_up(cache, key);
    if (!item)
        return NULL;
    TAILQ_REMOVE(&cache->by_age, item, link);
    TAILQ_INSERT_TAIL(&cache->by_age, item, link);
    return refcount_retain(item);
}

static void drop(struct cache *cache, struct cached *item)
{
    table_remove(&cache->table, &item->entry);
    TAILQ_REMOVE(&cache->by_age, item, link);
    cache->bytes -= item->bytes;
    cache->device_bytes -= item->device_bytes;
    refcount_release(item);
}

/* Drops the oldest transient items, until one more of that size is within their share. */
static void make_transient_room(struct cache *cache, size_t bytes)
{
    size_t count = 1;
    struct cached *item, *next;
    TAILQ_FOREACH(item, &cache->by_age, link)
    {
        count += item->transient;
        bytes += item->transient ? item->bytes : 0;
    }
    for (item = TAILQ_FIRST(&cache->by_age); item; item = next) {
        next = TAILQ_NEXT(item, link);
        if (count <= cache->max_count / TRANSIENT_SHARE &&
            bytes <= cache->max_bytes / TRANSIENT_SHARE)
            return;
        if (item->transient) {
            count--;
            bytes -= item->bytes;
            drop(cache, item);
        }
    }
}

void cache_add(struct cache *cache, struct cached *item)
{
    if (item->bytes > cache->max_bytes || item->device_bytes > cache->max_device_bytes ||
        look_up(cache, item->key))
        return;
    if (item->transient)
        make_transient_room(cache, item->bytes);
    while (cache->table.count >= cache->max_count ||
           cache->bytes + item->bytes > cache->max_bytes ||
           cache->device_bytes + item->device_bytes > cache->max_device_bytes)
        drop(cache, TAILQ_FIRST(&cache->by_age));
    refcount_retain(item);
    table_add(&cache->table, &item->entry, item->key.low64);
    TAILQ_INSERT_TAIL(&cache->by_age, item, link);
    cache->bytes += item->bytes;
    cache->device_bytes += item->device_bytes;
}

void cache_drop(struct cache *cache, bool (*chosen)(const struct cached *))
{
    for (struct cached *item = TAILQ_FIRST(&cache->by_age), *next; item; item = next) {
        next = TAILQ_NEXT(item, link);
        if (!chosen || chosen(item))
            drop(cache, item);
    }
}

void cache_free(struct cache *cache)
{
    cache_drop(cache, NULL);
    table_free(&cache->table);
}
