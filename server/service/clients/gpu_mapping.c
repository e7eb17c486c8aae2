#include "server/service/clients/gpu_mapping.h"

#include <stdlib.h>

static void on_unload(struct message *message)
{
    struct gpu_mapping *mapping = CONTAINER_OF(message, struct gpu_mapping, unload);
    struct device *device = mapping->worker->device;
    if (mapping->memory)
        device->ops->release(device, mapping->memory);
    free(mapping);
}

static void destroy(struct refcounted *object)
{
    struct gpu_mapping *mapping = (struct gpu_mapping *)object;
    mapping->unload.deliver = on_unload;
    worker_post(mapping->worker, &mapping->unload);
}

const struct refcount_class gpu_mapping_class = {"GPU memory", destroy};

bool gpu_span_can_hold(struct gpu_span span, size_t room, const struct array_type *type)
{
    return span.owner && span.buffer.offset % ARRAY_ALIGNMENT == 0 &&
           array_memory_bytes(type) <= room;
}
