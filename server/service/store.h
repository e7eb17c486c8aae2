/* The data directory, and the format of a saved array. These calls block, so after start-up they
 * belong on the thread pool. Names have been checked. */
#pragma once

#include <uv.h>
#include <xxhash.h>

#include "proto/array_type.h"

struct store;

/* Makes the directory if need be, and locks it against other daemons. Unless `insecure`, it
 * refuses one that every user can write to. NULL on failure. */
struct store *store_open(const char *path, bool insecure, struct error *error);
/* Takes NULL too. */
void store_close(struct store *store);

/* Calls `found` for each saved array, and deletes what saves that were cut short have left. */
bool store_scan(struct store *store, void (*found)(void *context, const char *name), void *context,
                struct error *error);
bool store_remove(struct store *store, const char *name, struct error *error);

/* An empty file beside a saved array marks it as older than its name's last binding. Setting the
 * mark is the one call for the loop's thread, where it stays in order with the bindings: it
 * changes one directory entry, and leaves the sync to the thread pool. */
bool store_mark(struct store *store, uv_loop_t *loop, const char *name, bool marked,
                struct error *error);
bool store_is_marked(const struct store *store, const char *name);

/* One file, read or written from start to end. Start it zeroed, with a store and a name. */
struct store_file {
    struct store *store;
    const char *name;
    struct array_type type;
    int32_t exponent;
    size_t done;   /* bytes of data so far */
    bool replaced; /* the new version has taken the place of the old */

    bool open, writing;
    int fd;
    XXH3_state_t *hash;
    uint64_t checksum;
};

/* Reads and checks the header, which gives `type` and `exponent`. */
bool store_begin_read(struct store_file *file, struct error *error);
/* The call that reaches the end fails if the checksum is wrong. */
bool store_read(struct store_file *file, void *data, size_t bytes, struct error *error);

/* Takes `type` and `exponent`. */
bool store_begin_write(struct store_file *file, struct error *error);
/* The call that reaches the end makes the file durable, and only then replaces the old one. */
bool store_write(struct store_file *file, const void *data, size_t bytes, struct error *error);

/* Always, however far it got. */
void store_end(struct store_file *file);
