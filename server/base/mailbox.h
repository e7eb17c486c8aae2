/* Messages between threads: a callback that one thread queues for another to run. A message is a
 * member of the struct that it is about, so posting one allocates nothing and cannot fail. That
 * struct must stay alive until the message is delivered. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <uv.h>

struct message {
    void (*deliver)(struct message *); /* runs on the receiving thread, and may free the message */
    struct message *next;
};

/* First in, first out, with no lock. Initialize it to zero. */
struct message_queue {
    struct message *first, *last;
};

void message_queue_push(struct message_queue *messages, struct message *message);
/* These two leave `from` empty. */
void message_queue_move(struct message_queue *to, struct message_queue *from);
void message_queue_deliver(struct message_queue *from);

/* Another source of work, which the loop looks at without a system call while it polls. */
struct poller {
    /* `now` is by uv_hrtime. Returns whether it needs to be called again before the loop sleeps. */
    bool (*poll)(struct poller *, uint64_t now);
};

/* The queue of messages for a libuv loop. main.c owns the daemon's one mailbox. */
struct mailbox {
    uv_mutex_t mutex; /* guards `messages` */
    struct message_queue messages;
    atomic_bool has_messages;
    atomic_bool polling; /* the loop will see `has_messages` without a wake-up */
    uv_async_t wakeup;
    uv_idle_t spinner;
    /* Waking a thread takes longer than a small job does. So a thread that has just had work polls
     * for this many nanoseconds before it sleeps. 0 for never. Set it before any worker starts. */
    uint64_t spin_ns;
    int spare_cores; /* that no thread of the daemon polls on; set along with spin_ns */

    /* Only on the loop's thread. */
    uint64_t spin_until;
    int expected; /* tasks that GPUs' workers will post back; a spinning loop stays awake for them
                   */
    struct poller *poller; /* may be NULL */
};

bool mailbox_init(struct mailbox *mailbox, uv_loop_t *loop);
/* From any thread. */
void mailbox_post(struct mailbox *mailbox, struct message *message);
void mailbox_post_all(struct mailbox *mailbox, struct message_queue *from);
/* On the loop's thread: delivers the queued messages now. The loop also does so when it wakes. */
void mailbox_deliver(struct mailbox *mailbox);
/* On the loop's thread: keeps the loop awake until the poller has no more to do. */
void mailbox_start_polling(struct mailbox *mailbox);
/* Call it once no thread posts any more. The loop must run again before the mailbox is freed. */
void mailbox_close(struct mailbox *mailbox);
