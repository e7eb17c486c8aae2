#include "client/cli/handoff.h"

#include <time.h>

#include "client/cli/progress.h"
#include "client/cli/session.h"

static void wait_for_change(struct handoff *handoff)
{
    double until = seconds_now() + 0.1;
    struct timespec time = {(time_t)until, (long)((until - (double)(time_t)until) * 1e9)};
    pthread_cond_clockwait(&handoff->changed, &handoff->mutex, CLOCK_MONOTONIC, &time);
    if (session_interrupted(NULL))
        quit(EXIT_FAILED);
}

void handoff_put(struct handoff *handoff, void *item)
{
    pthread_mutex_lock(&handoff->mutex);
    while (handoff->put - handoff->taken == HANDOFF_DEPTH)
        wait_for_change(handoff);
    handoff->items[handoff->put++ % HANDOFF_DEPTH] = item;
    pthread_cond_signal(&handoff->changed);
    pthread_mutex_unlock(&handoff->mutex);
}

void *handoff_take(struct handoff *handoff)
{
    pthread_mutex_lock(&handoff->mutex);
    while (handoff->put == handoff->taken)
        wait_for_change(handoff);
    void *item = handoff->items[handoff->taken++ % HANDOFF_DEPTH];
    pthread_cond_signal(&handoff->changed);
    pthread_mutex_unlock(&handoff->mutex);
    return item;
}
