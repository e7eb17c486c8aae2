#include "client/cli/handoff.h"

#include "client/cli/progress.h"

struct timespec handoff_deadline(void)
{
    double until = seconds_now() + 0.05;
    return (struct timespec){(time_t)until, (long)((until - (double)(time_t)until) * 1e9)};
}

/* Waits a moment, unless the queue holds another number of items. True if it then does. */
static bool wait_while_holding(struct handoff *handoff, unsigned count)
{
    struct timespec deadline = handoff_deadline();
    if (handoff->put - handoff->taken == count)
        pthread_cond_clockwait(&handoff->changed, &handoff->mutex, CLOCK_MONOTONIC, &deadline);
    return handoff->put - handoff->taken != count;
}

bool handoff_put(struct handoff *handoff, void *item)
{
    pthread_mutex_lock(&handoff->mutex);
    bool room = wait_while_holding(handoff, HANDOFF_DEPTH);
    if (room)
        handoff->items[handoff->put++ % HANDOFF_DEPTH] = item;
    pthread_cond_signal(&handoff->changed);
    pthread_mutex_unlock(&handoff->mutex);
    return room;
}

bool handoff_take(struct handoff *handoff, void **item)
{
    pthread_mutex_lock(&handoff->mutex);
    bool waiting = wait_while_holding(handoff, 0);
    if (waiting)
        *item = handoff->items[handoff->taken++ % HANDOFF_DEPTH];
    pthread_cond_signal(&handoff->changed);
    pthread_mutex_unlock(&handoff->mutex);
    return waiting;
}
