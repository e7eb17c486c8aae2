#include "client/lib/gpu/mappings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

#include "client/lib/connection/call.h"
#include "client/lib/connection/descriptors.h"
#include "client/lib/connection/releases.h"

enum {
    /* The program cannot really free an allocation of its own while that is mapped. */
    FOREIGN_IDLE_MS = 100,
    OWN_IDLE_MS = 2000,
    SPARE_ALLOWANCE = 64 << 20,
    /* The driver shares whole pages, typically of 2 MiB. Small allocations are slots of one. */
    MAX_SLOTS = 512,
};

struct mapping {
    TAILQ_ENTRY(mapping) link;
    c32_conn *conn;  /* NULL once that has closed */
    uint64_t handle; /* 0 if the daemon could not map it */
    int ordinal;
    cu_address start;
    size_t size;
    int users; /* acquired ranges, and slots that are taken */
    int64_t idle_since_ms;

    unsigned long long buffer_id; /* of an allocation that is the program's */

    size_t slot_size; /* 0 for an allocation that is the program's */
    bool spoiled;     /* work on it may still be running, so no slot is to be taken again */
    bool taken[MAX_SLOTS];
};

/* Guards the rest. It is never held while waiting for a daemon, since a wait calls the program's
 * interrupt function, which may free memory. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(mapping_list, mapping) mappings =
    TAILQ_HEAD_INITIALIZER(mappings); /* most recently used first */
static size_t peak_bytes;             /* of our own mappings that were in use at once */
static bool reaper_runs;

/* ---- Ending ---- */

static void unmap(const struct mapping *mapping)
{
    if (!mapping->slot_size || cuda_enter(mapping->ordinal) != C32_OK)
        return;
    cuda.cuMemUnmap(mapping->start, mapping->size);
    cuda.cuMemAddressFree(mapping->start, mapping->size);
    cuda_leave();
}

/* With the mutex held. It does not wait for the daemon. */
static void end(struct mapping *mapping)
{
    if (mapping->conn && mapping->handle)
        releases_add(mapping->conn, mapping->handle);
    unmap(mapping);
    TAILQ_REMOVE(&mappings, mapping, link);
    free(mapping);
    if (TAILQ_EMPTY(&mappings))
        peak_bytes = 0;
}

/* Ends those that have been idle long enough. True if others are idle. */
static bool end_expired(void)
{
    bool any_idle = false;
    for (struct mapping *mapping = TAILQ_FIRST(&mappings), *next; mapping; mapping = next) {
        next = TAILQ_NEXT(mapping, link);
        if (mapping->users)
            continue;
        if (clock_ms() - mapping->idle_since_ms >=
            (mapping->slot_size ? OWN_IDLE_MS : FOREIGN_IDLE_MS))
            end(mapping);
        else
            any_idle = true;
    }
    return any_idle;
}

static void *reap(void *unused)
{
    for (bool again = true; again;) {
        nanosleep(&(struct timespec){.tv_nsec = FOREIGN_IDLE_MS * 1000000L / 2}, NULL);
        pthread_mutex_lock(&mutex);
        again = reaper_runs = end_expired();
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

/* With the mutex held. */
static void drop_user(struct mapping *mapping)
{
    if (--mapping->users)
        return;
    mapping->idle_since_ms = clock_ms();
    pthread_t reaper;
    if (!reaper_runs && (reaper_runs = conn_start_thread(NULL, &reaper, reap)))
        pthread_detach(reaper);
    if (!mapping->conn || !reaper_runs)
        end(mapping);
}

static void forget_connection(c32_conn *conn)
{
    pthread_mutex_lock(&mutex);
    for (struct mapping *mapping = TAILQ_FIRST(&mappings), *next; mapping; mapping = next) {
        next = TAILQ_NEXT(mapping, link);
        if (mapping->conn != conn)
            continue;
        mapping->conn = NULL;
        if (!mapping->users)
            end(mapping);
    }
    pthread_mutex_unlock(&mutex);
}

/* Before `size` more bytes are allocated: ends our oldest idle mappings, until what is left of them
 * is within the peak use, or with `all` until none is. So ever new sizes cannot fill the GPU. */
static void trim_spares(size_t size, bool all)
{
    pthread_mutex_lock(&mutex);
    size_t used = size, spare = 0;
    for (const struct mapping *mapping = TAILQ_FIRST(&mappings); mapping;
         mapping = TAILQ_NEXT(mapping, link))
        if (mapping->slot_size)
            *(mapping->users ? &used : &spare) += mapping->size;
    peak_bytes = used > peak_bytes ? used : peak_bytes;
    size_t allowed = all ? 0 : peak_bytes + SPARE_ALLOWANCE;
    for (struct mapping *mapping = TAILQ_LAST(&mappings, mapping_list), *previous; mapping;
         mapping = previous) {
        previous = TAILQ_PREV(mapping, mapping_list, link);
        if (mapping->users || (!all && (!mapping->slot_size || spare <= allowed)))
            continue;
        spare -= mapping->slot_size ? mapping->size : 0;
        end(mapping);
    }
    pthread_mutex_unlock(&mutex);
}

/* ---- Finding and adding ---- */

static const C32__V1__Welcome *welcome_of(const c32_conn *conn)
{
    return conn->hello->reply->results[0]->welcome;
}

/* The ordinal that the daemon's device has in this process, or -1 if it is not to be used. */
static int ordinal_of(const c32_conn *conn, size_t device)
{
    const C32__V1__Welcome *welcome = welcome_of(conn);
    if (conn->memory_socket < 0 || device >= welcome->n_gpu_ids ||
        welcome->gpu_ids[device].len != sizeof(struct cu_uuid) ||
        (*conn_device(conn) && strcmp(conn_device(conn), welcome->devices[device]) != 0) ||
        cuda_load() != C32_OK)
        return -1;
    for (int ordinal = 0; ordinal < cuda.gpu_count; ordinal++)
        if (memcmp(&cuda.gpus[ordinal].uuid, welcome->gpu_ids[device].data,
                   sizeof(struct cu_uuid)) == 0)
            return ordinal;
    return -1;
}

char *gpu_device_name(const c32_conn *conn, int ordinal)
{
    for (size_t device = 0; ordinal >= 0 && device < welcome_of(conn)->n_devices; device++)
        if (ordinal_of(conn, device) == ordinal)
            return welcome_of(conn)->devices[device];
    return NULL;
}

int c32_gpu_ordinal(c32_conn *conn, size_t index)
{
    for (size_t device = 0; conn_check(conn) == C32_OK && device < welcome_of(conn)->n_devices;
         device++) {
        int ordinal = ordinal_of(conn, device);
        if (ordinal >= 0 && index-- == 0)
            return ordinal;
    }
    return -1;
}

/* With the mutex held. */
static void add_user(struct mapping *mapping)
{
    mapping->users++;
    TAILQ_REMOVE(&mappings, mapping, link);
    TAILQ_INSERT_HEAD(&mappings, mapping, link);
}

/* Adds a mapping that has one user. */
static void add(struct mapping *mapping)
{
    mapping->users = 1;
    pthread_mutex_lock(&mutex);
    mapping->conn->before_closing = forget_connection;
    TAILQ_INSERT_HEAD(&mappings, mapping, link);
    pthread_mutex_unlock(&mutex);
}

static bool holds(const struct mapping *mapping, const void *data)
{
    return (uintptr_t)data - mapping->start < mapping->size;
}

/* ---- The program's allocations ---- */

static struct mapping *find(const c32_conn *conn, const void *data,
                            const struct cuda_pointer *pointer)
{
    pthread_mutex_lock(&mutex);
    struct mapping *mapping = TAILQ_FIRST(&mappings);
    /* The program may free its allocation, and be given the same address for another. */
    while (mapping && (mapping->conn != conn || !holds(mapping, data) ||
                       (!mapping->slot_size && mapping->buffer_id != pointer->buffer_id)))
        mapping = TAILQ_NEXT(mapping, link);
    if (mapping)
        add_user(mapping);
    pthread_mutex_unlock(&mutex);
    return mapping;
}

/* Leaves mapping->handle 0 if the driver or the daemon refuses, as between containers. */
static c32_status send_ipc_handle(struct mapping *mapping, char *device)
{
    c32_status status = cuda_enter(mapping->ordinal);
    if (status)
        return status;
    struct cu_ipc_handle ipc;
    int result = cuda.cuIpcGetMemHandle(&ipc, mapping->start);
    cuda_leave();
    if (result)
        return C32_OK;
    C32__V1__Map map = MESSAGE(Map, map, .device = device, .ipc_handle = {sizeof ipc, ipc.bytes});
    status = call_for_handle(mapping->conn, &COMMAND(MAP, .map = &map), &mapping->handle);
    return status == C32_INVALID || status == C32_DENIED ? C32_OK : status;
}

static c32_status map_foreign(c32_conn *conn, const struct cuda_pointer *pointer, char *device,
                              struct mapping **made)
{
    struct mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return fail_no_memory();
    *mapping = (struct mapping){.conn = conn,
                                .ordinal = pointer->ordinal,
                                .start = pointer->start,
                                .size = pointer->size,
                                .buffer_id = pointer->buffer_id};
    c32_status status = send_ipc_handle(mapping, device);
    if (status)
        free(mapping);
    else
        add(*made = mapping);
    return status;
}

c32_status gpu_range_acquire(c32_conn *conn, const void *data, size_t size, struct gpu_range *range)
{
    *range = (struct gpu_range){0};
    struct cuda_pointer pointer;
    c32_status status = conn_check(conn) ?: cuda_describe(data, size, &pointer);
    if (status)
        return status;
    range->ordinal = pointer.ordinal;
    char *device = gpu_device_name(conn, pointer.ordinal);
    struct mapping *mapping = device ? find(conn, data, &pointer) : NULL;
    if (!mapping && device && pointer.has_ipc_handle)
        status = map_foreign(conn, &pointer, device, &mapping);
    if (!mapping)
        return status;
    range->mapping = mapping;
    range->span = MESSAGE(Span, span, .offset = (uintptr_t)data - mapping->start, .length = size,
                          .memory = mapping->handle);
    size_t left =
        mapping->slot_size ? mapping->slot_size - range->span.offset % mapping->slot_size : size;
    if (size > left)
        status = fail(C32_INVALID,
                      "%zu bytes at %p pass the end of their allocation, which has %zu from there",
                      size, data, left);
    if (status || !mapping->handle)
        gpu_range_release(range, true);
    return status;
}

void gpu_range_release(struct gpu_range *range, bool done)
{
    if (!range->mapping || conn_forked())
        return;
    pthread_mutex_lock(&mutex);
    range->mapping->spoiled |= !done;
    drop_user(range->mapping);
    pthread_mutex_unlock(&mutex);
    range->mapping = NULL;
}

/* ---- Our allocations ---- */

static struct cu_allocation shareable(int ordinal)
{
    return (struct cu_allocation){.type = CU_ALLOCATION_PINNED,
                                  .handle_types = CU_HANDLE_FILE_DESCRIPTOR,
                                  .location_type = CU_LOCATION_DEVICE,
                                  .device = cuda.gpus[ordinal].device};
}

/* Allocates mapping->size bytes, sets mapping->start and gives a descriptor. Returns a CUresult. */
static int create(struct mapping *mapping, int *fd)
{
    struct cu_allocation properties = shareable(mapping->ordinal);
    struct cu_access access = {CU_LOCATION_DEVICE, properties.device, CU_ACCESS_READ_WRITE};
    cu_memory memory;
    int result = cuda.cuMemCreate(&memory, mapping->size, &properties, 0);
    if (result)
        return result;
    if (!(result = cuda.cuMemAddressReserve(&mapping->start, mapping->size, 0, 0, 0))) {
        result = cuda.cuMemMap(mapping->start, mapping->size, 0, memory, 0)
            ?: cuda.cuMemSetAccess(mapping->start, mapping->size, &access, 1)
            ?: cuda.cuMemExportToShareableHandle(fd, memory, CU_HANDLE_FILE_DESCRIPTOR, 0);
        if (result)
            unmap(mapping);
    }
    cuda.cuMemRelease(memory); /* it lives as long as it is mapped */
    return result;
}

static c32_status create_and_send(struct mapping *mapping, char *device)
{
    c32_conn *conn = mapping->conn;
    int fd = -1;
    trim_spares(mapping->size, false);
    c32_status status = cuda_enter(mapping->ordinal);
    if (status)
        return status;
    int result = create(mapping, &fd);
    /* The memory of a mapping comes back a little later, when the daemon has ended it too. */
    for (int delay_ms = 1; result == CU_OUT_OF_MEMORY && delay_ms <= FOREIGN_IDLE_MS;
         delay_ms *= 2) {
        trim_spares(0, true);
        nanosleep(&(struct timespec){.tv_nsec = delay_ms * 1000000L}, NULL);
        result = create(mapping, &fd);
    }
    cuda_leave();
    if (result)
        return cuda_check(result, "allocate shared GPU memory");
    C32__V1__Map map = MESSAGE(Map, map, .device = device, .bytes = mapping->size);
    pthread_mutex_lock(&conn->mapping_mutex);
    status = shared_send_descriptor(conn, fd, &map.key)
                 ?: call_for_handle(conn, &COMMAND(MAP, .map = &map), &mapping->handle);
    pthread_mutex_unlock(&conn->mapping_mutex);
    close(fd);
    if (status)
        unmap(mapping);
    return status;
}

/* A power of two up to a page, and whole pages beyond. */
static size_t slot_size_for(size_t size, size_t page)
{
    size_t slot = page / MAX_SLOTS;
    while (slot < size && slot < page)
        slot *= 2;
    return slot >= size ? slot : (size + page - 1) / page * page;
}

static void *slot_address(const struct mapping *mapping, size_t slot)
{
    uintptr_t address = mapping->start + slot * mapping->slot_size;
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

/* NULL if no mapping has one free. */
static void *take_slot(const c32_conn *conn, int ordinal, size_t slot_size)
{
    void *memory = NULL;
    pthread_mutex_lock(&mutex);
    for (struct mapping *mapping = TAILQ_FIRST(&mappings); mapping;
         mapping = TAILQ_NEXT(mapping, link)) {
        if (mapping->conn != conn || mapping->ordinal != ordinal ||
            mapping->slot_size != slot_size || mapping->spoiled)
            continue;
        bool *slot = memchr(mapping->taken, false, mapping->size / slot_size);
        if (slot) {
            *slot = true;
            add_user(mapping);
            memory = slot_address(mapping, (size_t)(slot - mapping->taken));
            break;
        }
    }
    pthread_mutex_unlock(&mutex);
    return memory;
}

c32_status c32_gpu_alloc(c32_conn *conn, int ordinal, size_t size, void **memory)
{
    *memory = NULL;
    c32_status status = conn_check(conn);
    char *device = status ? NULL : gpu_device_name(conn, ordinal);
    if (!device)
        return status
                   ?: fail(C32_UNSUPPORTED, "%s shares no memory of GPU %d with this process",
                           conn->url, ordinal);
    if (size > PTRDIFF_MAX)
        return fail(C32_NO_MEMORY, "no GPU has %zu bytes", size);
    size_t page;
    struct cu_allocation properties = shareable(ordinal);
    if ((status = cuda_check(cuda.cuMemGetAllocationGranularity(&page, &properties, 0),
                             "share GPU memory")))
        return status;
    size_t slot_size = slot_size_for(size, page);
    if ((*memory = take_slot(conn, ordinal, slot_size)))
        return C32_OK;

    struct mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return fail_no_memory();
    *mapping = (struct mapping){.conn = conn,
                                .ordinal = ordinal,
                                .size = slot_size > page ? slot_size : page,
                                .slot_size = slot_size,
                                .taken = {true}};
    if ((status = create_and_send(mapping, device))) {
        free(mapping);
        return status;
    }
    *memory = slot_address(mapping, 0);
    add(mapping);
    return C32_OK;
}

/* With the mutex held. NULL unless `memory` is a slot that is taken. */
static struct mapping *find_slot(const void *memory, size_t *slot)
{
    struct mapping *mapping = TAILQ_FIRST(&mappings);
    while (mapping && !(mapping->slot_size && holds(mapping, memory)))
        mapping = TAILQ_NEXT(mapping, link);
    if (!mapping)
        return NULL;
    *slot = ((uintptr_t)memory - mapping->start) / mapping->slot_size;
    return mapping->taken[*slot] && slot_address(mapping, *slot) == memory ? mapping : NULL;
}

c32_status c32_gpu_free(void *memory)
{
    if (!memory || conn_forked())
        return C32_OK;
    size_t slot;
    pthread_mutex_lock(&mutex);
    struct mapping *mapping = find_slot(memory, &slot);
    pthread_mutex_unlock(&mutex);
    if (!mapping)
        return fail(C32_INVALID, "%p is not from c32_gpu_alloc, or has been freed", memory);
    /* Kernels of the program's may still be queued, and the daemon's next write would not wait. */
    c32_status status = cuda_enter(mapping->ordinal);
    if (!status) {
        status = cuda_check(cuda.cuCtxSynchronize(), "wait for the GPU");
        cuda_leave();
    }
    pthread_mutex_lock(&mutex);
    mapping->spoiled |= status != C32_OK;
    mapping->taken[slot] = false;
    drop_user(mapping);
    pthread_mutex_unlock(&mutex);
    return status;
}
