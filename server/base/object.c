#include "server/base/object.h"

#include <stdlib.h>

void *object_new(const struct object_class *class, size_t size)
{
    struct object *object = calloc(1, size);
    if (object)
        *object = (struct object){class, 1};
    return object;
}

void *object_retain(void *object)
{
    ((struct object *)object)->references++;
    return object;
}

void object_release(void *object)
{
    struct object *counted = object;
    if (counted && --counted->references == 0)
        counted->class->destroy(counted);
}
