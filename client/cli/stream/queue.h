/* A bounded queue of pointers from one producer thread to one consumer thread. An item's
 * ownership passes with it. */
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

/* Both give up at queue_deadline and return false, so that the caller can check for signals. */
bool queue_put(struct bounded_queue *queue, void *item);
bool queue_take(struct bounded_queue *queue, void **item);
/* 50 ms from now, by CLOCK_MONOTONIC. */
struct timespec queue_deadline(void);
