/* An intrusive hash table with 64-bit keys. Each entry is a member of the struct that it
 * indexes, so adding one cannot fail. The table does not own its entries, and has no lock. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

struct table_entry {
    uint64_t key; /* several entries may share one */
    LIST_ENTRY(table_entry) link;
};

LIST_HEAD(table_bucket, table_entry);

/* Initialize it to zero. It cannot be moved or copied. */
struct table {
    size_t count;
    size_t mask;
    struct table_bucket *buckets;
    struct table_bucket only; /* the one bucket, until `buckets` is allocated */
};

void table_add(struct table *table, struct table_entry *entry, uint64_t key);
void table_remove(struct table *table, struct table_entry *entry);

/* The first entry with this key, and the next with the same key. NULL when there are no more. */
struct table_entry *table_find(struct table *table, uint64_t key);
struct table_entry *table_find_next(struct table_entry *entry);

/* Frees the buckets, but not the entries. */
void table_free(struct table *table);
