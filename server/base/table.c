#include "server/base/table.h"

#include <stdlib.h>

static struct table_bucket *bucket_of(struct table *table, uint64_t key)
{
    size_t spread = key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return table->buckets ? &table->buckets[spread & table->mask] : &table->only;
}

/* If the allocation fails, the table keeps its old buckets and is merely slower. */
static void grow(struct table *table)
{
    size_t old_size = table->mask + 1;
    struct table_bucket *old = table->buckets ? table->buckets : &table->only;
    struct table_bucket *buckets = calloc(8 * old_size, sizeof *buckets);
    if (!buckets)
        return;
    table->buckets = buckets;
    table->mask = 8 * old_size - 1;
    for (size_t i = 0; i < old_size; i++)
        for (struct table_entry *entry; (entry = LIST_FIRST(&old[i]));) {
            LIST_REMOVE(entry, link);
            LIST_INSERT_HEAD(bucket_of(table, entry->key), entry, link);
        }
    if (old != &table->only)
        free(old);
}

void table_add(struct table *table, struct table_entry *entry, uint64_t key)
{
    if (++table->count > 2 * (table->mask + 1))
        grow(table);
    entry->key = key;
    LIST_INSERT_HEAD(bucket_of(table, key), entry, link);
}

void table_remove(struct table *table, struct table_entry *entry)
{
    table->count--;
    LIST_REMOVE(entry, link);
}

static struct table_entry *first_with(struct table_entry *entry, uint64_t key)
{
    while (entry && entry->key != key)
        entry = LIST_NEXT(entry, link);
    return entry;
}

struct table_entry *table_find(struct table *table, uint64_t key)
{
    return first_with(LIST_FIRST(bucket_of(table, key)), key);
}

struct table_entry *table_find_next(struct table_entry *entry)
{
    return first_with(LIST_NEXT(entry, link), entry->key);
}

void table_free(struct table *table)
{
    free(table->buckets);
    *table = (struct table){0};
}
