/* How threads hand work to each other. A letter lives inside what it is about, so posting one
 * cannot fail. */
#pragma once

#include <stdbool.h>
#include <uv.h>

struct letter {
    void (*open)(struct letter *); /* runs on the receiving thread, and may free the letter */
    struct letter *next;
};

/* A queue. Start it zeroed. */
struct letters {
    struct letter *first, *last;
};

void letters_add(struct letters *letters, struct letter *letter);
/* These two leave `from` empty. */
void letters_move(struct letters *to, struct letters *from);
void letters_open(struct letters *from);

/* The mail of a libuv loop. */
struct mailbox {
    uv_mutex_t mutex;
    struct letters letters;
    uv_async_t bell;
    uv_idle_t lingering;
    /* Waking a thread takes longer than a small job does. So one that has just had work may look
     * for more for this many nanoseconds before it sleeps. Set it before any worker starts. */
    uint64_t linger;
    uint64_t linger_until;
    int awaited; /* letters that are sure to come. A loop that may linger stays awake for them. */
};

bool mailbox_init(struct mailbox *mailbox, uv_loop_t *loop);
/* From any thread. */
void mailbox_post(struct mailbox *mailbox, struct letter *letter);
void mailbox_post_all(struct mailbox *mailbox, struct letters *from);
/* On the loop's thread: opens what has come. */
void mailbox_collect(struct mailbox *mailbox);
/* Once nobody posts any more. The loop must run again before the mailbox's memory goes. */
void mailbox_close(struct mailbox *mailbox);
