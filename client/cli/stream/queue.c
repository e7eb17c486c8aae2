#include "client/cli/stream/queue.h"

#include "client/cli/base/progress.h"

struct timespec queue_deadline(void)
{
    double until = seconds_now() + 0.05;
    return (struct timespec){(time_t)until, (long)((until - (double)(time_t)until) * 1e9)};
}

/* Waits briefly while the queue holds exactly `count` items. True if it no longer does. */
static bool wait_while_holding(struct bounded_queue *queue, unsigned count)
{
    struct timespec deadline = queue_deadline();
    if (queue->put - queue->taken == count)
        pthread_cond_clockwait(&queue->changed, &queue->mutex, CLOCK_MONOTONIC, &deadline);
    return queue->put - queue->taken != count;
}

bool queue_put(struct bounded_queue *queue, void *item)
{
    pthread_mutex_lock(&queue->mutex);
    bool room = wait_while_holding(queue, QUEUE_DEPTH);
    if (room)
        queue->items[queue->put++ % QUEUE_DEPTH] = item;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->mutex);
    return room;
}

bool queue_take(struct bounded_queue *queue, void **item)
{
    pthread_mutex_lock(&queue->mutex);
    bool waiting = wait_while_holding(queue, 0);
    if (waiting)
        *item = queue->items[queue->taken++ % QUEUE_DEPTH];
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->mutex);
    return waiting;
}
