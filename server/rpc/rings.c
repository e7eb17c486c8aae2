#include "server/rpc/rings.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/ring.h"
#include "server/base/log.h"
#include "server/base/memfd.h"

enum {
    REQUESTS_PER_TURN = 8, /* then other clients get theirs */
    MAX_CLIENT_POLL_MICROSECONDS = 1000,
};

/* One connection's rings. The doorbell's handle and each exchange hold a reference. */
struct ring_link {
    struct refcounted base;
    struct rings *rings;
    struct ring_owner *owner; /* NULL once it is closed, and the memory unmapped */
    struct ring_memory *memory;
    struct ring_end requests, replies;
    uv_poll_t doorbell;
    STAILQ_HEAD(, ring_exchange) unwritten; /* replies that wait for room */
    TAILQ_ENTRY(ring_link) open_link, polled_link;
    bool polled;
    uint64_t poll_until; /* by uv_hrtime */
};

struct ring_exchange {
    struct exchange exchange;
    struct ring_link *link;
    struct ring_frame frame; /* the request, and then the reply */
    STAILQ_ENTRY(ring_exchange) next;
};

static void hang_up(struct ring_link *link)
{
    if (!link->owner)
        return;
    nng_pipe_close(link->owner->pipe);
    ring_link_close(link);
}

static void hang_up_on_broken(struct ring_link *link)
{
    log_event(LOG_WARNING, 0, "hanging up on a client whose ring has a bad position or length");
    hang_up(link);
}

/* ---- Polling ---- */

static void start_polling(struct ring_link *link)
{
    struct rings *rings = link->rings;
    uint64_t spin_ns = rings->mailbox->spin_ns;
    link->poll_until = uv_hrtime() + spin_ns;
    if (!link->polled) {
        link->polled = true;
        link->memory->requests.sleeping = 0;
        TAILQ_INSERT_TAIL(&rings->polled, link, polled_link);
        rings->polled_count++;
        mailbox_start_polling(rings->mailbox);
    }
    uint64_t allowed = rings->polled_count <= rings->polling_clients ? spin_ns / 1000 : 0;
    if (allowed > MAX_CLIENT_POLL_MICROSECONDS)
        allowed = MAX_CLIENT_POLL_MICROSECONDS;
    if (link->memory->poll_microseconds != allowed)
        link->memory->poll_microseconds = (uint32_t)allowed;
}

static void stop_polling(struct ring_link *link)
{
    if (!link->polled)
        return;
    link->polled = false;
    TAILQ_REMOVE(&link->rings->polled, link, polled_link);
    link->rings->polled_count--;
}

/* The flag is set before the last look, so a request is either seen here or rings the doorbell. */
static void try_to_sleep(struct ring_link *link)
{
    link->memory->requests.sleeping = 1;
    if (!ring_has_news(&link->requests))
        stop_polling(link);
}

/* ---- Replies ---- */

static void end_exchange(struct ring_exchange *exchange)
{
    struct ring_link *link = exchange->link;
    if (link->owner)
        link->owner->unanswered--;
    link->rings->answering--;
    service_end_exchange(link->rings->service, &exchange->exchange);
    free(exchange->frame.bytes);
    free(exchange);
    refcount_release(link);
}

static void write_replies(struct ring_link *link)
{
    struct ring *ring = link->replies.ring;
    uint32_t before = link->replies.position;
    enum ring_result result = RING_DONE;
    for (struct ring_exchange *first;
         (first = STAILQ_FIRST(&link->unwritten)) &&
         (result = ring_write(&link->replies, &first->frame)) == RING_DONE;) {
        STAILQ_REMOVE_HEAD(&link->unwritten, next);
        end_exchange(first);
    }
    if (result == RING_BROKEN)
        hang_up_on_broken(link);
    else if (link->replies.position != before && ring->sleeping)
        syscall(SYS_futex, &ring->written, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void *reserve(struct exchange *exchange, size_t bytes)
{
    struct ring_frame *frame = &((struct ring_exchange *)exchange)->frame;
    if (bytes > frame->size) {
        free(frame->bytes);
        frame->bytes = malloc(bytes);
    }
    frame->size = bytes;
    return frame->bytes;
}

static void finish(struct exchange *finished, bool has_reply)
{
    struct ring_exchange *exchange = (struct ring_exchange *)finished;
    struct ring_link *link = exchange->link;
    if (!has_reply)
        hang_up(link);
    if (!link->owner) {
        end_exchange(exchange);
        return;
    }
    if (link->rings->mailbox->spin_ns) /* the client's next request is likely to come soon */
        start_polling(link);
    STAILQ_INSERT_TAIL(&link->unwritten, exchange, next);
    write_replies(link);
}

/* ---- Requests ---- */

static void dispatch(struct ring_link *link, struct ring_frame frame)
{
    struct ring_owner *owner = link->owner;
    struct ring_exchange *exchange =
        frame.bytes && owner->unanswered < MAX_UNANSWERED ? malloc(sizeof *exchange) : NULL;
    if (!exchange) {
        free(frame.bytes);
        hang_up(link);
        return;
    }
    *exchange = (struct ring_exchange){.exchange = {.peer = owner->peer,
                                                    .request = frame.bytes,
                                                    .request_bytes = frame.size,
                                                    .reserve = reserve,
                                                    .finish = finish},
                                       .link = refcount_retain(link),
                                       .frame = frame};
    owner->unanswered++;
    link->rings->answering++;
    service_receive(link->rings->service, &exchange->exchange);
}

/* It may close the link, which stays allocated until the loop next runs its close callbacks. */
static void read_requests(struct ring_link *link)
{
    enum ring_result result = RING_DONE;
    struct ring_frame frame;
    for (int i = 0; i < REQUESTS_PER_TURN && link->owner &&
                    (result = ring_read(&link->requests, &frame)) == RING_DONE;
         i++)
        dispatch(link, frame);
    if (result == RING_BROKEN)
        hang_up_on_broken(link);
}

static bool poll_rings(struct poller *poller, uint64_t now)
{
    struct rings *rings = CONTAINER_OF(poller, struct rings, poller);
    for (int turns = rings->polled_count; turns > 0 && rings->polled_count; turns--) {
        struct ring_link *link = TAILQ_FIRST(&rings->polled);
        TAILQ_REMOVE(&rings->polled, link, polled_link);
        TAILQ_INSERT_TAIL(&rings->polled, link, polled_link);
        if (ring_has_news(&link->requests)) {
            link->poll_until = now + rings->mailbox->spin_ns;
            read_requests(link);
        }
        if (link->owner && now >= link->poll_until)
            try_to_sleep(link);
    }
    return rings->polled_count > 0;
}

static void on_doorbell(uv_poll_t *doorbell, int status, int events)
{
    (void)events;
    struct ring_link *link = doorbell->data;
    if (status != 0 || !doorbell_clear(link->requests.doorbell)) {
        hang_up(link);
        return;
    }
    start_polling(link);
    write_replies(link);
}

/* ---- Opening and closing ---- */

static void destroy(struct refcounted *object)
{
    free(object);
}

static bool has_option(int fd, int option, int wanted)
{
    int value;
    socklen_t size = sizeof value;
    return getsockopt(fd, SOL_SOCKET, option, &value, &size) == 0 && value == wanted;
}

/* NULL on failure. */
static struct ring_memory *map_memory(int fd, struct error *error)
{
    size_t bytes;
    if (!memfd_size(fd, &bytes, error))
        return NULL;
    if (bytes >= sizeof(struct ring_memory))
        return memfd_map(fd, sizeof(struct ring_memory), true, error);
    error_format(error, STATUS_INVALID, "a ring needs %zu bytes of shared memory, not %zu",
                 sizeof(struct ring_memory), bytes);
    return NULL;
}

bool ring_link_open(struct rings *rings, struct ring_owner *owner, int memory, int doorbell,
                    struct error *error)
{
    static const struct refcount_class class = {"a ring", destroy};
    if (!has_option(doorbell, SO_DOMAIN, AF_UNIX) || !has_option(doorbell, SO_TYPE, SOCK_STREAM))
        return error_set(error, STATUS_INVALID, "a ring's doorbell must be a Unix stream socket");
    struct ring_memory *mapped = map_memory(memory, error);
    if (!mapped)
        return false;
    int fd = fcntl(doorbell, F_DUPFD_CLOEXEC, 0);
    struct ring_link *link = fd < 0 ? NULL : refcount_new(&class, sizeof *link);
    if (!link || uv_poll_init(rings->mailbox->wakeup.loop, &link->doorbell, fd) != 0) {
        refcount_release(link);
        if (fd >= 0)
            close(fd);
        munmap(mapped, sizeof *mapped);
        return error_set(error, STATUS_NO_MEMORY, "out of host memory or of file descriptors");
    }
    link->rings = rings;
    link->owner = owner;
    link->memory = mapped;
    link->requests = (struct ring_end){.ring = &mapped->requests, .doorbell = fd};
    link->replies = (struct ring_end){.ring = &mapped->replies, .doorbell = fd};
    link->doorbell.data = owner->link = link;
    STAILQ_INIT(&link->unwritten);
    TAILQ_INSERT_TAIL(&rings->open, link, open_link);
    uv_poll_start(&link->doorbell, UV_READABLE, on_doorbell);
    start_polling(link);
    return true;
}

static void on_closed(uv_handle_t *doorbell)
{
    refcount_release(doorbell->data);
}

void ring_link_close(struct ring_link *link)
{
    if (!link)
        return;
    for (struct ring_exchange *first; (first = STAILQ_FIRST(&link->unwritten));) {
        STAILQ_REMOVE_HEAD(&link->unwritten, next);
        end_exchange(first);
    }
    stop_polling(link);
    TAILQ_REMOVE(&link->rings->open, link, open_link);
    link->owner->link = NULL;
    link->owner = NULL;
    ring_end_free(&link->requests);
    munmap(link->memory, sizeof *link->memory);
    uv_close((uv_handle_t *)&link->doorbell, on_closed);
    /* A child that the client forked may hold this end too, so closing it is not enough. */
    shutdown(link->requests.doorbell, SHUT_RDWR);
    close(link->requests.doorbell);
}

void rings_init(struct rings *rings, struct service *service, struct mailbox *mailbox)
{
    *rings = (struct rings){.poller.poll = poll_rings,
                            .service = service,
                            .mailbox = mailbox,
                            .polling_clients = mailbox->spare_cores / 2};
    TAILQ_INIT(&rings->open);
    TAILQ_INIT(&rings->polled);
    mailbox->poller = &rings->poller;
}

void rings_close(struct rings *rings)
{
    while (!TAILQ_EMPTY(&rings->open))
        ring_link_close(TAILQ_FIRST(&rings->open));
    rings->mailbox->poller = NULL;
}
