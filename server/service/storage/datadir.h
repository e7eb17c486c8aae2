/* The data directory, and the file format of a saved array. The service owns the directory.
 * These calls block, so after start-up they run on the thread pool, except for datadir_mark.
 * Every name passed in has been validated. */
#pragma once

#include <uv.h>
#include <xxhash.h>

#include "proto/array_type.h"

struct datadir;

/* Makes the directory if need be, and locks it against other daemons. Unless `insecure`, it
 * refuses one that every user can write to. NULL on failure. */
struct datadir *datadir_open(const char *path, bool insecure, struct error *error);
/* Accepts NULL. */
void datadir_close(struct datadir *datadir);

/* Calls `found` for each saved array, and deletes the leftovers of interrupted saves. */
bool datadir_scan(struct datadir *datadir, void (*found)(void *context, const char *name),
                  void *context, struct error *error);
bool datadir_remove(struct datadir *datadir, const char *name, struct error *error);

/* An empty file beside a saved array marks it as older than its name's last binding. This
 * runs on the loop's thread, to stay in order with the bindings. It changes one directory entry,
 * and leaves the fsync to the thread pool. */
bool datadir_mark(struct datadir *datadir, uv_loop_t *loop, const char *name, bool marked,
                  struct error *error);
bool datadir_is_marked(const struct datadir *datadir, const char *name);

/* One file, read or written from start to end. Set `datadir` and `name`, and zero the rest. */
struct array_file {
    struct datadir *datadir;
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

/* Reads and checks the header, and sets `type` and `exponent`. */
bool array_file_begin_read(struct array_file *file, struct error *error);
/* The call that reaches the end fails if the checksum is wrong. */
bool array_file_read(struct array_file *file, void *data, size_t bytes, struct error *error);

/* Set `type` and `exponent` first. */
bool array_file_begin_write(struct array_file *file, struct error *error);
/* The call that reaches the end makes the file durable, and only then replaces the old one. */
bool array_file_write(struct array_file *file, const void *data, size_t bytes, struct error *error);

/* Closes the file, and deletes an unfinished new version. Call it on success and on failure. */
void array_file_end(struct array_file *file);
