/* An array on a device. The loop makes it, and the first task that needs its memory takes that. */
#pragma once

#include "server/runtime/memory/account.h"
#include "server/runtime/memory/pool.h"

struct device_array {
    struct refcounted base;
    uint64_t serial; /* never used again */
    struct worker *worker;
    struct array_type type;
    int32_t exponent; /* a copy of the device's, once a task has read or written that */
    struct block *block;
    struct account *account;    /* who pays for it, or NULL */
    bool cached;                /* the server keeps it for its own speed */
    struct coverage *unwritten; /* NULL once it is complete; otherwise from malloc */

    /* Copies on other devices. */
    LIST_HEAD(, device_array) replicas;
    LIST_ENTRY(device_array) sibling, neighbour; /* of one original, and on one device */
};

extern const struct refcount_class array_class;

/* `account` will pay for its memory. NULL when there is no host memory. */
struct device_array *array_new(struct worker *worker, const struct array_type *type,
                               struct account *account);

/* Gives back its memory, so that it can be written anew as that type. No task may be using it. */
void array_reset(struct device_array *array, const struct array_type *type);

/* From now on it counts against its device alone. */
void array_disown(struct device_array *array);
/* Likewise, and it counts as cached rather than used. */
void array_mark_cached(struct device_array *array);

/* The copy of an array on that device, or NULL. */
struct device_array *array_replica(struct device_array *original, const struct worker *worker);
/* Keeps a finished copy, until the original goes or the device needs the room. */
void array_keep_replica(struct device_array *original, struct device_array *replica);
void array_drop_replicas(struct worker *worker);
