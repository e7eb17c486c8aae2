#include "server/base/refcount.h"

#include <stdlib.h>

void *refcount_new(const struct refcount_class *class, size_t size)
{
    struct refcounted *object = calloc(1, size);
    if (object)
        *object = (struct refcounted){class, 1};
    return object;
}

void *refcount_retain(void *object)
{
    ((struct refcounted *)object)->references++;
    return object;
}

void refcount_release(void *object)
{
    struct refcounted *counted = object;
    if (counted && --counted->references == 0)
        counted->class->destroy(counted);
}
