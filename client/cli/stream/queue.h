/* A short queue of pointers from one thread to another. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

enum { QUEUE_DEPTH = 2 };

struct bounded_queue {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    void *items[QUEUE_DEPTH];
    unsigned put, taken;
};

#define QUEUE_INIT                                                                                 \
    {                                                                                              \
        .mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER                    \
    }

/* Both wait only until handoff_deadline, and are then false, so that a caller can look around. */
bool queue_put(struct bounded_queue *queue, void *item);
bool queue_take(struct bounded_queue *queue, void **item);
/* A moment from now, by CLOCK_MONOTONIC. */
struct timespec queue_deadline(void);
