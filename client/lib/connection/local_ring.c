#include "client/lib/connection/local_ring.h"

#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "client/lib/base/message.h"
#include "client/lib/connection/descriptors.h"
#include "proto/spin.h"

enum {
    /* With fewer cores to run on, polling could keep the server or the program from working. */
    LEAST_CORES_TO_POLL = 3,
    MAX_POLL_MICROSECONDS = 1000,
};

struct local_ring {
    /* Constant. The memory stays mapped after a loss, since threads may be waiting on it. */
    struct ring_memory *memory;
    int doorbell;
    pthread_t thread;
    bool has_cores;

    struct ring_end requests, replies;
    STAILQ_HEAD(, queued_frame) unwritten;
    TAILQ_HEAD(, remote_call) calls; /* those that await a reply, oldest first */
    bool lost;
    bool polling;     /* a thread is, so the others sleep */
    bool poll_failed; /* no frame has passed since a thread polled in vain */
};

bool local_ring_is_open(const c32_conn *conn)
{
    return conn->ring && !conn->ring->lost;
}

void local_ring_forget(struct remote_call *call)
{
    TAILQ_REMOVE(&call->conn->ring->calls, call, ring_link);
    call_mark_done(call);
}

/* The background thread then sees the end of the doorbell, as the server does. */
void local_ring_hang_up(c32_conn *conn)
{
    if (conn->ring)
        shutdown(conn->ring->doorbell, SHUT_RDWR);
}

static void lose(c32_conn *conn)
{
    struct local_ring *ring = conn->ring;
    ring->lost = true;
    local_ring_hang_up(conn);
    while (!TAILQ_EMPTY(&ring->calls))
        local_ring_forget(TAILQ_FIRST(&ring->calls));
    for (struct queued_frame *first; (first = STAILQ_FIRST(&ring->unwritten)); free(first))
        STAILQ_REMOVE_HEAD(&ring->unwritten, link);
    ring_end_free(&ring->replies);
    syscall(SYS_futex, &ring->memory->replies.written, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/* ---- Sending ---- */

static void write_requests(c32_conn *conn)
{
    struct local_ring *ring = conn->ring;
    enum ring_result result = RING_DONE;
    for (struct queued_frame *first; (first = STAILQ_FIRST(&ring->unwritten)); free(first)) {
        result =
            ring_write(&ring->requests, &(struct ring_frame){first->id, first->size, first->bytes});
        if (result != RING_DONE)
            break;
        STAILQ_REMOVE_HEAD(&ring->unwritten, link);
    }
    _Atomic uint32_t *sleeping = &ring->memory->requests.sleeping;
    if (result == RING_BROKEN)
        lose(conn);
    else if (*sleeping && atomic_exchange(sleeping, 0))
        doorbell_ring(ring->doorbell);
}

void local_ring_send(struct remote_call *call, struct queued_frame *frame)
{
    struct local_ring *ring = call->conn->ring;
    call->through_ring = true;
    frame->id = call->tag;
    ring->poll_failed = false;
    TAILQ_INSERT_TAIL(&ring->calls, call, ring_link);
    STAILQ_INSERT_TAIL(&ring->unwritten, frame, link);
    if (ring->lost) /* since the frame was packed */
        lose(call->conn);
    else
        write_requests(call->conn);
}

/* ---- Receiving ---- */

static void deliver(struct local_ring *ring, struct ring_frame reply)
{
    ring->poll_failed = false;
    struct remote_call *call = TAILQ_FIRST(&ring->calls);
    while (call && call->tag != reply.id)
        call = TAILQ_NEXT(call, ring_link);
    if (!call) {
        free(reply.bytes);
        return;
    }
    call->ring_reply = reply;
    local_ring_forget(call);
}

void local_ring_receive(c32_conn *conn)
{
    if (!local_ring_is_open(conn))
        return;
    enum ring_result result;
    for (struct ring_frame reply; (result = ring_read(&conn->ring->replies, &reply)) == RING_DONE;)
        deliver(conn->ring, reply);
    if (result == RING_BROKEN)
        lose(conn);
}

static int64_t clock_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* False if nothing was written in the time that the server allows. */
static bool poll_for_reply(const struct ring_memory *memory, uint32_t seen)
{
    uint32_t allowed = memory->poll_microseconds;
    int64_t until =
        clock_microseconds() + (allowed < MAX_POLL_MICROSECONDS ? allowed : MAX_POLL_MICROSECONDS);
    while (memory->replies.written == seen) {
        if (clock_microseconds() >= until)
            return false;
        spin_pause();
    }
    return true;
}

/* The count rises before the kernel compares `written`, so no reply can slip between the two. */
static void sleep_for_reply(struct ring *replies, uint32_t seen, int64_t until_ms)
{
    struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
    replies->sleeping++;
    syscall(SYS_futex, &replies->written, FUTEX_WAIT_BITSET, seen, &until, NULL,
            FUTEX_BITSET_MATCH_ANY);
    replies->sleeping--;
}

void local_ring_wait(c32_conn *conn, int64_t until_ms)
{
    struct local_ring *ring = conn->ring;
    uint32_t seen = ring->replies.position;
    bool polls = ring->has_cores && !ring->polling && !ring->poll_failed, came = false;
    ring->polling |= polls;
    pthread_mutex_unlock(&conn->mutex);
    if (polls)
        came = poll_for_reply(ring->memory, seen);
    else
        sleep_for_reply(&ring->memory->replies, seen, until_ms);
    pthread_mutex_lock(&conn->mutex);
    if (polls) {
        ring->polling = false;
        ring->poll_failed = !came;
    }
    local_ring_receive(conn);
}

/* ---- The background thread ---- */

static void *answer_doorbell(void *context)
{
    c32_conn *conn = context;
    struct local_ring *ring = conn->ring;
    for (bool lost = false; !lost;) {
        poll(&(struct pollfd){.fd = ring->doorbell, .events = POLLIN}, 1, -1);
        bool connected = doorbell_clear(ring->doorbell);
        pthread_mutex_lock(&conn->mutex);
        local_ring_receive(conn); /* a server that has stopped may have left replies */
        if (!connected)
            lose(conn);
        else if (!STAILQ_EMPTY(&ring->unwritten))
            write_requests(conn);
        lost = ring->lost;
        pthread_mutex_unlock(&conn->mutex);
    }
    return NULL;
}

/* ---- Opening and closing ---- */

static bool has_cores_to_poll(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
           CPU_COUNT(&allowed) >= LEAST_CORES_TO_POLL;
}

/* Makes the memory and the doorbell, and sends their descriptors to the server. */
static bool share(c32_conn *conn, struct local_ring *ring, C32__V1__Ring *keys)
{
    int memfd, ends[2];
    if (shared_create(sizeof *ring->memory, (void **)&ring->memory, &memfd) != C32_OK)
        return false;
    madvise(ring->memory, sizeof *ring->memory, MADV_DONTFORK);
    bool sent = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
    if (sent) {
        ring->doorbell = ends[0];
        sent = shared_send_descriptor(conn, memfd, &keys->memory_key) == C32_OK &&
               shared_send_descriptor(conn, ends[1], &keys->doorbell_key) == C32_OK;
        close(ends[1]);
    }
    close(memfd);
    return sent;
}

static void free_ring(struct local_ring *ring)
{
    if (ring->memory)
        munmap(ring->memory, sizeof *ring->memory);
    if (ring->doorbell >= 0)
        close(ring->doorbell);
    free(ring);
}

/* If the server has opened the ring after all, freeing it makes the socket reconnect. */
void local_ring_open(c32_conn *conn, c32_status (*request)(c32_conn *, C32__V1__Ring *))
{
    struct local_ring *ring = conn->memory_socket < 0 ? NULL : malloc(sizeof *ring);
    if (!ring)
        return;
    *ring = (struct local_ring){.doorbell = -1, .has_cores = has_cores_to_poll()};
    STAILQ_INIT(&ring->unwritten);
    TAILQ_INIT(&ring->calls);
    struct error kept = *failure_last();
    C32__V1__Ring keys = MESSAGE(Ring, ring);
    if (share(conn, ring, &keys) && request(conn, &keys) == C32_OK) {
        ring->requests = (struct ring_end){&ring->memory->requests, .doorbell = ring->doorbell};
        ring->replies = (struct ring_end){&ring->memory->replies, .doorbell = ring->doorbell};
        pthread_mutex_lock(&conn->mutex);
        conn->ring = ring;
        if (!conn_start_thread(conn, &ring->thread, answer_doorbell))
            conn->ring = NULL;
        pthread_mutex_unlock(&conn->mutex);
    }
    if (!conn->ring)
        free_ring(ring);
    *failure_last() = kept;
}

void local_ring_close(c32_conn *conn)
{
    struct local_ring *ring = conn->ring;
    if (!ring)
        return;
    local_ring_hang_up(conn);
    pthread_join(ring->thread, NULL);
    pthread_mutex_lock(&conn->mutex);
    conn->ring = NULL;
    pthread_mutex_unlock(&conn->mutex);
    free_ring(ring);
}
