/* A hash table of entries that live inside their owners, so that adding one cannot fail. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

struct table_entry {
    uint64_t key; /* several entries may share one */
    LIST_ENTRY(table_entry) link;
};

LIST_HEAD(table_bucket, table_entry);

/* Start it zeroed, and do not move it. */
struct table {
    size_t count;
    size_t mask;
    struct table_bucket *buckets;
    struct table_bucket only; /* stands in until there are buckets */
};

void table_add(struct table *table, struct table_entry *entry, uint64_t key);
void table_remove(struct table *table, struct table_entry *entry);

/* An entry with this key, and then the others. NULL when there are no more. */
struct table_entry *table_find(struct table *table, uint64_t key);
struct table_entry *table_find_next(struct table_entry *entry);

/* Frees what the table itself holds. */
void table_free(struct table *table);
