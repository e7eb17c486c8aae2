#include "server/runtime/array.h"

#include <stdlib.h>

static void drop_replica(struct device_array *replica)
{
    LIST_REMOVE(replica, original_link);
    LIST_REMOVE(replica, worker_link);
    refcount_release(replica);
}

static void give_back_block(struct device_array *array)
{
    if (array->lender)
        free(array->block);
    else
        pool_give(&array->worker->pool, array->block);
    refcount_release(array->lender);
    array->lender = NULL;
    array->block = NULL;
}

static size_t owned_bytes(const struct device_array *array)
{
    return array->block && !array->lender ? array->block->buffer.bytes : 0;
}

static void refund_quota(const struct device_array *array)
{
    if (array->quota)
        array->quota->held -= owned_bytes(array);
}

static void destroy(struct refcounted *object)
{
    struct device_array *array = (struct device_array *)object;
    while (!LIST_EMPTY(&array->replicas))
        drop_replica(LIST_FIRST(&array->replicas));
    array_set_quota(array, NULL);
    if (array->cached)
        array->worker->cached_array_bytes -= array->block->buffer.bytes;
    give_back_block(array);
    free(array->unwritten);
    free(array);
}

const struct refcount_class array_class = {"an array", destroy};

struct device_array *array_new(struct worker *worker, const struct array_type *type,
                               struct quota *quota)
{
    static uint64_t serials;
    struct device_array *array = refcount_new(&array_class, sizeof *array);
    if (!array)
        return NULL;
    array->serial = ++serials;
    array->worker = worker;
    array->type = *type;
    array->quota = refcount_retain(quota);
    return array;
}

bool array_borrow(struct device_array *array, void *lender, struct device_buffer buffer)
{
    if (!(array->block = calloc(1, sizeof *array->block)))
        return false;
    array->block->buffer = buffer;
    array->lender = refcount_retain(lender);
    return true;
}

void array_reset(struct device_array *array, const struct array_type *type)
{
    refund_quota(array);
    give_back_block(array);
    array->type = *type;
    array->exponent = 0;
}

void array_set_quota(struct device_array *array, struct quota *quota)
{
    if (quota)
        ((struct quota *)refcount_retain(quota))->held += owned_bytes(array);
    refund_quota(array);
    refcount_release(array->quota);
    array->quota = quota;
}

void array_mark_cached(struct device_array *array)
{
    array_set_quota(array, NULL);
    array->shared = array->cached = true;
    array->worker->cached_array_bytes += array->block->buffer.bytes;
}

struct device_array *array_replica(struct device_array *original, const struct worker *worker)
{
    struct device_array *replica = LIST_FIRST(&original->replicas);
    while (replica && replica->worker != worker)
        replica = LIST_NEXT(replica, original_link);
    return replica;
}

void array_keep_replica(struct device_array *original, struct device_array *replica)
{
    if (array_replica(original, replica->worker))
        return;
    array_mark_cached(refcount_retain(replica));
    LIST_INSERT_HEAD(&original->replicas, replica, original_link);
    LIST_INSERT_HEAD(&replica->worker->replicas, replica, worker_link);
}

void array_drop_replicas(struct worker *worker)
{
    while (!LIST_EMPTY(&worker->replicas))
        drop_replica(LIST_FIRST(&worker->replicas));
}
