#include "server/service/clients/lease.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/service/clients/budget.h"
#include "server/service/storage/name.h"

/* From its top bit down, a handle that the server chooses is a 1, 23 bits of service->instance, and
 * a serial number. So a handle from an earlier daemon can be told from one that was freed. */
enum { HANDLE_SERIAL_BITS = 40, HANDLE_OVERHEAD_BYTES = 512 };

static void destroy(struct refcounted *object)
{
    struct lease *lease = (struct lease *)object;
    for (struct handle *handle = LIST_FIRST(&lease->handles), *next; handle; handle = next) {
        next = LIST_NEXT(handle, link);
        handle_remove(lease, handle);
    }
    while (lease->pending_fd_count)
        close(lease->pending_fds[--lease->pending_fd_count].fd);
    table_free(&lease->handles_by_id);
    if (lease->quota)
        name_adopt_all(lease->service, lease->quota);
    refcount_release(lease->quota);
    free(lease);
}

struct lease *lease_anonymous(struct service *service)
{
    static const struct refcount_class class = {"a lease", destroy};
    struct lease *lease = refcount_new(&class, sizeof *lease);
    if (!lease)
        return NULL;
    lease->service = service;
    lease->anonymous = true;
    TAILQ_INIT(&lease->ordered_jobs);
    if (!(lease->quota = quota_new(service->options.quota))) {
        refcount_release(lease);
        return NULL;
    }
    account_init(&lease->account, service->next_home);
    return lease;
}

static bool may_start(struct service *service, const struct peer *peer, struct error *error)
{
    int of_peer = 0;
    for (struct lease *l = TAILQ_FIRST(&service->leases); l; l = TAILQ_NEXT(l, link))
        of_peer += l->peer == peer;
    if (of_peer >= MAX_LEASES_OF_PEER)
        return error_set(error, STATUS_LIMIT, "a connection may have at most %d leases",
                         MAX_LEASES_OF_PEER);
    if (service->metrics.leases >= MAX_LEASES)
        return error_set(error, STATUS_UNAVAILABLE, "the server has its limit of %d leases",
                         MAX_LEASES);
    return true;
}

struct lease *lease_start(struct service *service, const struct peer *peer, const char *client,
                          struct error *error)
{
    if (!may_start(service, peer, error))
        return NULL;
    struct lease *lease = lease_anonymous(service);
    if (!lease || uv_random(NULL, NULL, &lease->id, sizeof lease->id, 0, NULL) != 0) {
        refcount_release(lease);
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    service->next_home++;
    lease->id.instance = service->instance;
    for (size_t i = 0; client[i] && i + 1 < sizeof lease->client; i++)
        lease->client[i] = client[i] >= ' ' && client[i] <= '~' ? client[i] : '?';
    lease->anonymous = false;
    lease->active = true;
    table_add(&service->leases_by_id, &lease->entry, lease->id.key);
    TAILQ_INSERT_TAIL(&service->leases, lease, link);
    service->metrics.leases++;
    lease_renew(lease, peer);
    return refcount_retain(lease);
}

struct lease *lease_find(struct service *service, const void *bytes, size_t size,
                         struct error *error)
{
    struct lease_id id;
    if (size != sizeof id) {
        error_format(error, STATUS_INVALID, "a lease has %zu bytes, not %zu", sizeof id, size);
        return NULL;
    }
    memcpy(&id, bytes, sizeof id);
    struct table_entry *entry = table_find(&service->leases_by_id, id.key);
    struct lease *lease = entry ? CONTAINER_OF(entry, struct lease, entry) : NULL;
    if (id.instance != service->instance)
        error_format(error, STATUS_RESTARTED,
                     "the server has restarted, and this client's lease and handles are gone");
    else if (!lease || (lease->id.secret[0] ^ id.secret[0]) | (lease->id.secret[1] ^ id.secret[1]))
        error_format(error, STATUS_RESTARTED,
                     "this client's lease has ended, with its handles: connect again");
    else
        return lease;
    return NULL;
}

void lease_renew(struct lease *lease, const struct peer *peer)
{
    lease->peer = peer;
    lease->expires_ms = uv_now(lease->service->loop) + lease->service->options.lease_ms;
}

void lease_end(struct lease *lease)
{
    struct service *service = lease->service;
    if (!lease->active)
        return;
    lease->active = false;
    table_remove(&service->leases_by_id, &lease->entry);
    TAILQ_REMOVE(&service->leases, lease, link);
    service->metrics.leases--;
    refcount_release(lease);
}

static uint64_t handle_prefix(const struct service *service)
{
    return (service->instance | UINT64_C(1) << 63) >> HANDLE_SERIAL_BITS;
}

static bool may_add(const struct lease *lease, size_t host_bytes, struct error *error)
{
    if (lease->anonymous)
        return error_set(error, STATUS_INVALID, "a handle needs a lease: send hello first");
    if (lease->handles_by_id.count >= MAX_HANDLES)
        return error_set(error, STATUS_LIMIT, "a lease may have at most %d handles", MAX_HANDLES);
    return budget_allows(lease->service, host_bytes, error);
}

struct handle *handle_add(struct lease *lease, uint64_t id, struct refcounted *object,
                          size_t host_bytes, struct error *error)
{
    struct service *service = lease->service;
    if (id >> 63 || (id && handle_find(lease, id))) {
        error_format(error, STATUS_INVALID, "a new handle cannot be %#" PRIx64 ": that is %s", id,
                     id >> 63 ? "for the server to choose" : "in use");
        return NULL;
    }
    host_bytes += HANDLE_OVERHEAD_BYTES;
    if (!may_add(lease, host_bytes, error))
        return NULL;
    struct handle *handle = malloc(sizeof *handle);
    if (!handle) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    *handle = (struct handle){
        .object = refcount_retain(object), .host_bytes = host_bytes, .pending = true};
    if (!id)
        id = (handle_prefix(service) << HANDLE_SERIAL_BITS) + ++service->last_handle;
    table_add(&lease->handles_by_id, &handle->entry, id);
    LIST_INSERT_HEAD(&lease->handles, handle, link);
    service->metrics.host_bytes += host_bytes;
    if (object->class == &array_class)
        ((struct device_array *)object)->handles++;
    return handle;
}

struct handle *handle_find(struct lease *lease, uint64_t id)
{
    struct table_entry *entry = table_find(&lease->handles_by_id, id);
    return entry ? CONTAINER_OF(entry, struct handle, entry) : NULL;
}

void handle_remove(struct lease *lease, struct handle *handle)
{
    table_remove(&lease->handles_by_id, &handle->entry);
    LIST_REMOVE(handle, link);
    lease->service->metrics.host_bytes -= handle->host_bytes;
    if (handle->object->class == &array_class) {
        struct device_array *array = (struct device_array *)handle->object;
        array->handles--;
        name_refund_if_unloadable(array);
    }
    refcount_release(handle->object);
    free(handle);
}

void handle_error(const struct lease *lease, uint64_t id, struct error *error)
{
    if (id >> 63 && id >> HANDLE_SERIAL_BITS != handle_prefix(lease->service))
        error_format(
            error, STATUS_RESTARTED,
            "handle %#" PRIx64 " is from another server, or from before this one restarted", id);
    else
        error_format(error, STATUS_NOT_FOUND,
                     "handle %#" PRIx64 " has been freed, or does not belong to this client", id);
}
