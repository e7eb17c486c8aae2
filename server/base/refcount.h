/* Reference counting, for arrays, leases, plans and all else that the daemon shares. The counts
 * are not atomic: only the loop's thread may retain and release. */
#pragma once

#include <stddef.h>

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct refcounted;

struct refcount_class {
    const char *noun; /* for error messages: "an array" */
    void (*destroy)(struct refcounted *);
};

/* The first member of a struct that is reference counted. */
struct refcounted {
    const struct refcount_class *class;
    int references;
};

/* Allocates `size` zeroed bytes, with one reference. NULL when there is no memory. */
void *refcount_new(const struct refcount_class *class, size_t size);
void *refcount_retain(void *object);
/* Destroys the object if that was its last reference. Accepts NULL. */
void refcount_release(void *object);
