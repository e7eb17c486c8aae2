#include "server/runtime/scheduling/dispatcher.h"

#include <math.h>
#include <stdlib.h>

#include "proto/spin.h"
#include "server/runtime/scheduling/admit.h"
#include "server/runtime/scheduling/side.h"

enum {
    QUEUED_MICROSECONDS = 2000, /* the expected work that is kept queued on a stream */
    /* An event between two kernels keeps them from overlapping, so a turn is long. But no step is
     * reported done before its turn's event, so a turn has a limited number of steps. */
    TURN_MICROSECONDS = 1000,
    TURN_STEPS = 32,
    LENGTHY_MICROSECONDS = 10000, /* nothing is queued behind this much work: see has_room */
    MAX_BATCHES = 32,             /* in flight on a stream */
    SLICE_MICROSECONDS = 2500,    /* the time slice that a GPU gives each process */
};

enum {
    MICROSECOND = 1000,
    POLL_NANOSECONDS = 50 * MICROSECOND,   /* between queries of work in flight */
    RETRY_NANOSECONDS = 500 * MICROSECOND, /* between tries of a deferred task */
};

/* After this long with nothing to do, spare memory goes back to the device. */
static const uint64_t IDLE_NANOSECONDS = UINT64_C(10) * 1000 * 1000 * MICROSECOND;

/* One turn: steps of one task queue, queued back to back with one event after them. */
struct batch {
    struct task_queue *task_queue;
    struct event event;
    int steps;
    double microseconds; /* expected */
    uint64_t began;      /* when it was queued, by uv_hrtime */
    bool seen_running;   /* a query found it incomplete while it was the oldest of its stream */
};

/* The batches in flight on one stream, oldest first. */
struct stream_queue {
    struct batch batches[MAX_BATCHES]; /* a ring */
    int first, count;
    double microseconds;  /* expected, of them all */
    uint64_t last_finish; /* when a batch was last seen complete, by uv_hrtime */
};

/* A worker, with what only its thread uses. */
struct dispatcher {
    struct worker worker;
    uv_thread_t thread;
    TAILQ_HEAD(, client_queue) client_queues; /* those with work, in the order of their turns */
    struct stream_queue streams[STREAM_COUNT];
    struct side sides[MAX_SIDES];
    struct message stop;
    bool stopping;
};

static struct dispatcher *dispatcher_of(struct worker *worker)
{
    return CONTAINER_OF(worker, struct dispatcher, worker);
}

/* ---- On the loop's thread ---- */

static void on_task_done(struct message *message)
{
    struct task *task = CONTAINER_OF(message, struct task, message);
    struct worker *worker = task->worker;
    struct quota *quota = refcount_retain(task->task_queue->quota);
    bool admitted = task->admitted;
    worker->counters.queued--;
    worker->mailbox->expected -= !worker->device->host_memory;
    task->done(task); /* releases arrays, and may free the task */
    quota->busy -= admitted;
    worker->busy -= admitted;
    refcount_release(quota);
}

/* ---- Task queues ---- */

static struct client_queue *client_queue_of(struct worker *worker, struct task_queue *task_queue)
{
    return &task_queue->account->client_queues[worker->index];
}

/* Sets the task that the task queue starts next. Only a task queue that has one takes turns. */
static void set_next(struct worker *worker, struct task_queue *task_queue, struct task *next)
{
    struct client_queue *client_queue = client_queue_of(worker, task_queue);
    if (next && !task_queue->next) {
        if (TAILQ_EMPTY(&client_queue->task_queues))
            TAILQ_INSERT_TAIL(&dispatcher_of(worker)->client_queues, client_queue, link);
        TAILQ_INSERT_TAIL(&client_queue->task_queues, task_queue, link);
    } else if (!next && task_queue->next) {
        TAILQ_REMOVE(&client_queue->task_queues, task_queue, link);
        if (TAILQ_EMPTY(&client_queue->task_queues))
            TAILQ_REMOVE(&dispatcher_of(worker)->client_queues, client_queue, link);
    }
    task_queue->next = next;
}

static void return_first_task(struct worker *worker, struct task_queue *task_queue)
{
    struct task *task = STAILQ_FIRST(&task_queue->tasks);
    STAILQ_REMOVE_HEAD(&task_queue->tasks, link);
    if (task->admitted)
        task_free_temporaries(task);
    task->message.deliver = on_task_done;
    message_queue_push(&worker->outbox, &task->message);
}

/* Returns a failed queue's remaining tasks, once the device has finished with their memory. */
static void skip_if_failed(struct worker *worker, struct task_queue *task_queue)
{
    while (task_queue->failed && !task_queue->in_flight && !STAILQ_EMPTY(&task_queue->tasks)) {
        STAILQ_FIRST(&task_queue->tasks)->failed = true;
        return_first_task(worker, task_queue);
    }
}

static void fail(struct worker *worker, struct task *task, const struct error *error)
{
    struct task_queue *task_queue = task->task_queue;
    if (error->status == STATUS_DEVICE_LOST)
        worker_lose(worker, error);
    if (!task_queue->failed)
        task_queue->error = *error;
    task_queue->failed = task->failed = true;
    task_queue->starved = false;
    set_next(worker, task_queue, NULL);
}

static void on_task(struct message *message)
{
    struct task *task = CONTAINER_OF(message, struct task, message);
    struct task_queue *task_queue = task->task_queue;
    if (STAILQ_EMPTY(&task_queue->tasks))
        STAILQ_INIT(&task_queue->tasks);
    STAILQ_INSERT_TAIL(&task_queue->tasks, task, link);
    if (!task_queue->failed && !task_queue->next)
        set_next(task->worker, task_queue, task);
    skip_if_failed(task->worker, task_queue);
}

/* ---- Starting ---- */

static bool lost_error(const struct worker *worker, struct error *error)
{
    return error_set(error, STATUS_DEVICE_LOST, "device %s is lost, and the server must restart",
                     worker->name);
}

static bool may_continue(const struct worker *worker, const struct task_queue *task_queue,
                         struct error *error)
{
    if (worker->lost)
        return lost_error(worker, error);
    return !task_queue->cancelled || error_set(error, STATUS_CANCELLED, "cancelled");
}

/* Two batches fit, so that the device has the next while the host sees to the last. After a lengthy
 * one that gap hardly counts, and a second would double the wait of whoever comes next. */
static bool has_room(const struct stream_queue *queue)
{
    return queue->count < (queue->microseconds < LENGTHY_MICROSECONDS ? 2 : 1) ||
           (queue->count < MAX_BATCHES && queue->microseconds < QUEUED_MICROSECONDS);
}

/* Whether the queue may start a step on that stream now. It has work on one stream at a time, so no
 * stream ever has to wait for another. */
static bool is_in_order(const struct task_queue *task_queue, enum stream stream)
{
    return !task_queue->in_flight ||
           (stream == task_queue->stream && !task_blocks_queue(task_queue->latest));
}

static void on_side_done(struct message *message)
{
    struct side *side = CONTAINER_OF(message, struct side, done);
    struct task *task = side_finish(side);
    struct worker *worker = task->worker;
    struct task_queue *task_queue = task->task_queue;
    task_queue->in_flight--;
    if (task->execution.loaded->user_kernel)
        side_prepare_spare(dispatcher_of(worker)->sides, worker->device);
    if (side->outcome == SIDE_FAILED) {
        fail(worker, task, &side->error);
        skip_if_failed(worker, task_queue);
    } else if (side->outcome == SIDE_SUCCEEDED) {
        set_next(worker, task_queue, STAILQ_NEXT(task, link));
        return_first_task(worker, task_queue);
    }
}

/* Starts the task queue's next task on a side, if it can start now. */
static void start_aside(struct worker *worker, struct task_queue *task_queue)
{
    struct task *task = task_queue->next;
    if (task_queue->in_flight)
        return;
    struct error error;
    struct side *side = side_choose(dispatcher_of(worker)->sides, task);
    enum admission admission = !may_continue(worker, task_queue, &error) ? REFUSED
                               : !side                                   ? DEFERRED
                               : task->admitted                          ? ADMITTED
                                                                         : side_admit(task, &error);
    if (admission == REFUSED)
        fail(worker, task, &error);
    if (admission != ADMITTED)
        return;
    task_queue->in_flight++;
    side_start(side, task, on_side_done);
}

/* Queues the task queue's next step, as part of the batch. False if it cannot start now. */
static bool start_step(struct worker *worker, struct batch *batch)
{
    struct task_queue *task_queue = batch->task_queue;
    struct task *task = task_queue->next;
    if (task->aside || side_is_wanted(task)) {
        start_aside(worker, task_queue);
        return false;
    }
    enum stream stream = task_stream(task);
    struct error error;
    enum admission admission = ADMITTED;
    if (!may_continue(worker, task_queue, &error))
        admission = REFUSED;
    else if (!is_in_order(task_queue, stream) || !has_room(&dispatcher_of(worker)->streams[stream]))
        admission = DEFERRED;
    else if (!task->admitted)
        admission = admit(task, &error);
    if (admission == REFUSED && !task_queue->in_flight)
        fail(worker, task, &error);
    if (admission != ADMITTED)
        return false;

    /* A step that fails may have queued something, so it waits for the event as any other does. */
    bool queued = task_start_step(task, stream, &error);
    task->in_flight++;
    task_queue->latest = task;
    task_queue->stream = stream;
    task_queue->in_flight++;
    batch->steps++;
    batch->microseconds += task_expected_microseconds(task);
    if (!queued)
        fail(worker, task, &error);
    else if (!task_has_next_step(task))
        set_next(worker, task_queue, STAILQ_NEXT(task, link));
    return true;
}

/* Gives the task queue a turn. False if it neither started a step nor failed. */
static bool serve_task_queue(struct worker *worker, struct task_queue *task_queue)
{
    struct batch batch = {.task_queue = task_queue, .began = uv_hrtime()};
    while (task_queue->next && batch.microseconds < TURN_MICROSECONDS && batch.steps < TURN_STEPS &&
           start_step(worker, &batch) && !task_ends_turn(task_queue->latest))
        continue;
    if (!batch.steps) {
        skip_if_failed(worker, task_queue);
        return task_queue->failed;
    }
    struct error error;
    if (!worker->device->ops->record_event(worker->device, task_queue->stream, &batch.event,
                                           &error))
        worker_lose(worker, &error);
    struct stream_queue *queue = &dispatcher_of(worker)->streams[task_queue->stream];
    queue->batches[(queue->first + queue->count++) % MAX_BATCHES] = batch;
    queue->microseconds += batch.microseconds;
    return true;
}

/* Serves the first client that can use a turn, and moves it to the back of the line. */
static bool serve(struct worker *worker)
{
    for (struct client_queue *client_queue = TAILQ_FIRST(&dispatcher_of(worker)->client_queues);
         client_queue; client_queue = TAILQ_NEXT(client_queue, link))
        for (struct task_queue *task_queue = TAILQ_FIRST(&client_queue->task_queues); task_queue;
             task_queue = TAILQ_NEXT(task_queue, link)) {
            if (!serve_task_queue(worker, task_queue))
                continue;
            if (task_queue->next) {
                TAILQ_REMOVE(&client_queue->task_queues, task_queue, link);
                TAILQ_INSERT_TAIL(&client_queue->task_queues, task_queue, link);
            }
            if (!TAILQ_EMPTY(&client_queue->task_queues)) {
                TAILQ_REMOVE(&dispatcher_of(worker)->client_queues, client_queue, link);
                TAILQ_INSERT_TAIL(&dispatcher_of(worker)->client_queues, client_queue, link);
            }
            return true;
        }
    return false;
}

/* ---- Finishing ---- */

static void finish_step(struct worker *worker, struct task_queue *task_queue, double microseconds)
{
    struct task *task = STAILQ_FIRST(&task_queue->tasks);
    struct error error;
    task_queue->in_flight--;
    task->in_flight--;
    if (task->failed)
        return;
    if (worker->lost ? lost_error(worker, &error) : task_finish_step(task, microseconds, &error)) {
        if (task->in_flight || task_has_next_step(task))
            return;
        if (task_queue->next == task) /* a loop that stopped at a misfit */
            set_next(worker, task_queue, STAILQ_NEXT(task, link));
        return_first_task(worker, task_queue);
    } else {
        fail(worker, task, &error);
    }
}

static bool is_complete(struct worker *worker, struct event event)
{
    struct error error;
    bool complete = false;
    if (!worker->lost &&
        !worker->device->ops->query_event(worker->device, event, &complete, &error))
        worker_lose(worker, &error);
    return complete || worker->lost;
}

static bool has_work_in_flight(struct worker *worker)
{
    bool in_flight = false;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        in_flight |= dispatcher_of(worker)->streams[stream].count > 0;
    return in_flight;
}

/* Estimates when the device began the oldest batch. */
static uint64_t oldest_began(const struct stream_queue *queue)
{
    uint64_t began = queue->batches[queue->first].began;
    return began > queue->last_finish ? began : queue->last_finish;
}

/* Finishes the steps of the oldest batch, if its event is complete. */
static bool finish_batch(struct worker *worker, struct stream_queue *queue)
{
    struct batch *batch = &queue->batches[queue->first];
    if (!queue->count)
        return false;
    if (!is_complete(worker, batch->event)) {
        batch->seen_running = true;
        return false;
    }
    uint64_t now = uv_hrtime();
    double took = (double)(now - oldest_began(queue)) / MICROSECOND;
    /* A batch that ran while this thread was busy seems to have taken no time. Believing that would
     * let its client queue far more than a turn's work, so its estimate is kept. */
    if (!batch->seen_running && batch->began < queue->last_finish && took < batch->microseconds)
        took = batch->microseconds;
    /* Busy helper processes take time slices of the GPU, which are not this batch's time. If they
     * counted, small batches would seem long, and too few be queued to fill the daemon's slice. */
    int helpers = worker->device->host_memory ? 0 : side_count_busy(dispatcher_of(worker)->sides);
    took = fmax(took - helpers * SLICE_MICROSECONDS, fmin(took, batch->microseconds));
    double each = took / batch->steps;
    for (int i = 0; i < batch->steps; i++)
        finish_step(worker, batch->task_queue, each);
    skip_if_failed(worker, batch->task_queue);
    queue->last_finish = now;
    queue->first = (queue->first + 1) % MAX_BATCHES;
    queue->microseconds = --queue->count ? queue->microseconds - batch->microseconds : 0;
    return true;
}

/* ---- The thread ---- */

static void give_back_spares(struct worker *worker, bool keep_ready)
{
    pool_empty(&worker->pool);
    side_close_idle(dispatcher_of(worker)->sides, keep_ready);
}

/* Lets other threads see a stream that is stuck, or a call of the driver that does not return. */
static void note_progress(struct worker *worker, uint64_t now)
{
    uint64_t since = now;
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        const struct stream_queue *queue = &dispatcher_of(worker)->streams[stream];
        if (queue->count && oldest_began(queue) < since)
            since = oldest_began(queue);
    }
    atomic_store_explicit(&worker->progressed_at, since, memory_order_relaxed);
}

/* A device cannot signal the worker, so work in flight is polled: continuously if threads may
 * spin, and otherwise with short sleeps. */
static void wait_for_work(struct worker *worker)
{
    bool in_flight = has_work_in_flight(worker);
    if (in_flight && worker->mailbox->spin_ns)
        return;
    if (in_flight || !TAILQ_EMPTY(&dispatcher_of(worker)->client_queues)) {
        worker_sleep(worker, in_flight ? POLL_NANOSECONDS : RETRY_NANOSECONDS);
        return;
    }
    worker->progressed_at = 0;
    if (!worker_sleep(worker, IDLE_NANOSECONDS)) {
        note_progress(worker, uv_hrtime());
        give_back_spares(worker, true);
    }
}

static void dispatch(void *context)
{
    struct worker *worker = context;
    uint64_t last_active = 0;
    while (!dispatcher_of(worker)->stopping) {
        note_progress(worker, uv_hrtime());
        bool active = worker_deliver_messages(worker);
        active |= serve(worker);
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            while (finish_batch(worker, &dispatcher_of(worker)->streams[stream]))
                active = true;
        /* Tasks go back only here, since the loop may free a task queue once it has the last. */
        mailbox_post_all(worker->mailbox, &worker->outbox);
        if (active)
            last_active = uv_hrtime();
        else if (uv_hrtime() - last_active >= worker->mailbox->spin_ns)
            wait_for_work(worker);
        else
            spin_pause();
    }
    give_back_spares(worker, false);
    pool_free(&worker->pool);
}

/* ---- The interface ---- */

struct worker *dispatcher_start(struct device *device, const char *name, int index, size_t capacity,
                                struct mailbox *mailbox, struct error *error)
{
    struct dispatcher *dispatcher = calloc(1, sizeof *dispatcher);
    if (dispatcher) {
        struct worker *worker = &dispatcher->worker;
        TAILQ_INIT(&dispatcher->client_queues);
        if (worker_init(worker, device, name, index, capacity, mailbox) &&
            uv_thread_create(&dispatcher->thread, dispatch, worker) == 0)
            return worker;
    }
    error_format(error, STATUS_NO_MEMORY, "cannot start a thread for %s", name);
    device->ops->close(device);
    free(dispatcher);
    return NULL;
}

static void on_stop(struct message *message)
{
    CONTAINER_OF(message, struct dispatcher, stop)->stopping = true;
}

void dispatcher_stop(struct worker *worker)
{
    struct dispatcher *dispatcher = dispatcher_of(worker);
    dispatcher->stop.deliver = on_stop;
    worker_post(worker, &dispatcher->stop);
    uv_thread_join(&dispatcher->thread);
    worker_destroy(worker);
    free(dispatcher);
}

void dispatcher_add_task(struct worker *worker, struct task_queue *task_queue, struct task *task,
                         struct message_queue *pending)
{
    task->worker = worker;
    task->task_queue = task_queue;
    task->message.deliver = on_task;
    worker->counters.queued++;
    worker->mailbox->expected += !worker->device->host_memory;
    message_queue_push(pending, &task->message);
}
