/* A short queue of pointers from one thread to another. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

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

/* Both wait only until handoff_deadline, and are then false, so that a caller can look around. */
bool handoff_put(struct handoff *handoff, void *item);
bool handoff_take(struct handoff *handoff, void **item);
/* A moment from now, by CLOCK_MONOTONIC. */
struct timespec handoff_deadline(void);
