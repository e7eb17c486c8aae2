/* An array in a device's memory. It is reference counted, on the loop's thread. It starts without
 * memory: the first task that writes it sets `block`, on the worker's thread. The array then owns
 * the block, and gives it back to the pool when it is destroyed. Or it borrows a client's memory,
 * which is not the pool's and counts against no quota. */
#pragma once

#include "server/runtime/memory/quota.h"
#include "server/runtime/worker.h"

struct device_array {
    struct refcounted base;
    uint64_t serial; /* unique in the life of the daemon */
    struct worker *worker;
    struct array_type type;
    int32_t exponent; /* of a scaled array: the host's copy, which task_exponent moves */
    struct block *block;
    struct refcounted *lender; /* owns the memory of `block`, or is NULL if the pool does */
    struct quota *quota;       /* that it counts against, or NULL */
    int names, saved_names; /* how many it has now, and how many of those have it in their file */
    int handles;            /* of all leases */
    bool shared;            /* it has had a name or been cached, so any client may use it */
    bool cached;            /* a replica or loop invariant, which eviction may drop */
    struct coverage *unwritten; /* tracks an upload in parts, from malloc; NULL once complete */

    /* Replicas are cached copies on other devices. Each is in its original's list and its worker's.
     */
    LIST_HEAD(, device_array) replicas;
    LIST_ENTRY(device_array) original_link, worker_link;
};

extern const struct refcount_class array_class;

/* Its memory will count against `quota`. NULL when there is no host memory. */
struct device_array *array_new(struct worker *worker, const struct array_type *type,
                               struct quota *quota);

/* Gives an array without memory a buffer of the lender's, and holds a reference to that. False
 * when there is no host memory. */
bool array_borrow(struct device_array *array, void *lender, struct device_buffer buffer);

/* Gives back its memory, so that it can be written anew as that type. No task may be using it. */
void array_reset(struct device_array *array, const struct array_type *type);

/* From now on its memory counts against that quota, even past its limit, or if NULL against none.
 */
void array_set_quota(struct device_array *array, struct quota *quota);
/* Counts its memory as cached, rather than as used and against a quota. */
void array_mark_cached(struct device_array *array);

/* The copy of an array on that device, or NULL. */
struct device_array *array_replica(struct device_array *original, const struct worker *worker);
/* Keeps a finished copy, until the original goes or the device needs the room. */
void array_keep_replica(struct device_array *original, struct device_array *replica);
void array_drop_replicas(struct worker *worker);
