/* Something that is shared by counting references. Only the loop's thread counts. */
#pragma once

#include <stddef.h>

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct object;

struct object_class {
    const char *noun; /* "an array" */
    void (*destroy)(struct object *);
};

/* The first member of whatever is counted. */
struct object {
    const struct object_class *class;
    int references;
};

/* Zeroed, with one reference. NULL when there is no memory. */
void *object_new(const struct object_class *class, size_t size);
void *object_retain(void *object);
/* Takes NULL too. */
void object_release(void *object);
