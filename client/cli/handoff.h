/* A short queue of pointers from one thread to another. */
#pragma once

#include <pthread.h>

enum { HANDOFF_DEPTH = 2 };

struct handoff {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    void *items[HANDOFF_DEPTH];
    unsigned put, taken;
};

#define HANDOFF_INIT                                                                               \
    {                                                                                              \
        .mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER                    \
    }

/* Both wait, and quit if the session is interrupted meanwhile. */
void handoff_put(struct handoff *handoff, void *item);
void *handoff_take(struct handoff *handoff);
