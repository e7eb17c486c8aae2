#include "server/runtime/worker.h"

#include <stdio.h>
#include <stdlib.h>

#include "server/base/log.h"
#include "server/runtime/scheduling/admit.h"

enum {
    QUEUED_MICROSECONDS = 2000,
    /* An event keeps kernels from overlapping, so a turn is long. But the loop can commit no step
     * before its event, so one is not very many steps. */
    TURN_MICROSECONDS = 1000,
    TURN_STEPS = 32,
    MAX_CACHED_PLANS = 512,
    MAX_CACHED_PLAN_BYTES = 512 << 20,
};

enum {
    MICROSECOND = 1000,
    POLL_NANOSECONDS = 50 * MICROSECOND,
    RETRY_NANOSECONDS = 500 * MICROSECOND,
};

/* After this long with nothing to do, spare memory goes back to the device. */
static const uint64_t IDLE_NANOSECONDS = UINT64_C(10) * 1000 * 1000 * MICROSECOND;

/* ---- On the loop's thread ---- */

static void on_task_done(struct message *message)
{
    struct task *task = CONTAINER_OF(message, struct task, message);
    struct worker *worker = task->worker;
    struct account *account = refcount_retain(task->task_queue->account);
    bool begun = task->begun;
    worker->counters.queued--;
    worker->mailbox->expected--;
    task->done(task); /* which releases arrays, and may free the task */
    account->busy -= begun;
    worker->busy -= begun;
    refcount_release(account);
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
            TAILQ_INSERT_TAIL(&worker->client_queues, client_queue, link);
        TAILQ_INSERT_TAIL(&client_queue->task_queues, task_queue, link);
    } else if (!next && task_queue->next) {
        TAILQ_REMOVE(&client_queue->task_queues, task_queue, link);
        if (TAILQ_EMPTY(&client_queue->task_queues))
            TAILQ_REMOVE(&worker->client_queues, client_queue, link);
    }
    task_queue->next = next;
}

static void deliver_first(struct worker *worker, struct task_queue *task_queue)
{
    struct task *task = STAILQ_FIRST(&task_queue->tasks);
    STAILQ_REMOVE_HEAD(&task_queue->tasks, link);
    if (task->begun)
        task_end(task);
    task->message.deliver = on_task_done;
    message_queue_push(&worker->outbox, &task->message);
}

/* What is left of a failed task queue goes back once the device has finished with its memory. */
static void skip_if_failed(struct worker *worker, struct task_queue *task_queue)
{
    while (task_queue->failed && !task_queue->in_flight && !STAILQ_EMPTY(&task_queue->tasks)) {
        STAILQ_FIRST(&task_queue->tasks)->failed = true;
        deliver_first(worker, task_queue);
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

static bool is_wanted(const struct worker *worker, const struct task_queue *task_queue,
                      struct error *error)
{
    if (worker->lost)
        return lost_error(worker, error);
    return !task_queue->cancelled || error_set(error, STATUS_CANCELLED, "cancelled");
}

static bool has_room(const struct stream_queue *queue)
{
    return queue->count < 2 ||
           (queue->count < MAX_BATCHES && queue->microseconds < QUEUED_MICROSECONDS);
}

/* A task queue has work on one stream at a time, which is all the ordering that streams need. */
static bool is_in_order(const struct task_queue *task_queue, enum stream stream)
{
    return !task_queue->in_flight ||
           (stream == task_queue->stream && !task_holds_back(task_queue->latest));
}

/* False if the task queue's next step cannot join the batch. */
static bool start_step(struct worker *worker, struct batch *batch)
{
    struct task_queue *task_queue = batch->task_queue;
    struct task *task = task_queue->next;
    enum stream stream = task_stream(task);
    struct error error;
    enum admission admission = ADMITTED;
    if (!is_wanted(worker, task_queue, &error))
        admission = REFUSED;
    else if (!is_in_order(task_queue, stream) || !has_room(&worker->streams[stream]))
        admission = DEFERRED;
    else if (!task->begun)
        admission = admit(task, &error);
    if (admission == REFUSED && !task_queue->in_flight)
        fail(worker, task, &error);
    if (admission != ADMITTED)
        return false;

    /* A step that fails may have queued something, so it waits for the event as any other does. */
    bool queued = task_start_step(task, stream, &error);
    task->started++;
    task_queue->latest = task;
    task_queue->stream = stream;
    task_queue->in_flight++;
    batch->steps++;
    batch->microseconds += task_expected_microseconds(task);
    if (!queued)
        fail(worker, task, &error);
    else if (task->started == task->steps)
        set_next(worker, task_queue, STAILQ_NEXT(task, link));
    return true;
}

/* Gives the task queue a turn. False if nothing came of it. */
static bool serve_task_queue(struct worker *worker, struct task_queue *task_queue)
{
    struct batch batch = {.task_queue = task_queue, .began = uv_hrtime()};
    while (task_queue->next && batch.microseconds < TURN_MICROSECONDS && batch.steps < TURN_STEPS &&
           start_step(worker, &batch))
        continue;
    if (!batch.steps) {
        skip_if_failed(worker, task_queue);
        return task_queue->failed;
    }
    struct error error;
    if (!worker->device->ops->record_event(worker->device, task_queue->stream, &batch.event,
                                           &error))
        worker_lose(worker, &error);
    struct stream_queue *queue = &worker->streams[task_queue->stream];
    queue->batches[(queue->first + queue->count++) % MAX_BATCHES] = batch;
    queue->microseconds += batch.microseconds;
    return true;
}

/* Serves the first client that can use a turn, and sends it to the back. */
static bool serve(struct worker *worker)
{
    for (struct client_queue *client_queue = TAILQ_FIRST(&worker->client_queues); client_queue;
         client_queue = TAILQ_NEXT(client_queue, link))
        for (struct task_queue *task_queue = TAILQ_FIRST(&client_queue->task_queues); task_queue;
             task_queue = TAILQ_NEXT(task_queue, link)) {
            if (!serve_task_queue(worker, task_queue))
                continue;
            if (task_queue->next) {
                TAILQ_REMOVE(&client_queue->task_queues, task_queue, link);
                TAILQ_INSERT_TAIL(&client_queue->task_queues, task_queue, link);
            }
            if (!TAILQ_EMPTY(&client_queue->task_queues)) {
                TAILQ_REMOVE(&worker->client_queues, client_queue, link);
                TAILQ_INSERT_TAIL(&worker->client_queues, client_queue, link);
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
    if (task->failed)
        return;
    if (worker->lost ? lost_error(worker, &error) : task_finish_step(task, microseconds, &error)) {
        if (++task->finished < task->steps)
            return;
        if (task_queue->next == task) /* a loop that ended early */
            set_next(worker, task_queue, STAILQ_NEXT(task, link));
        deliver_first(worker, task_queue);
    } else {
        fail(worker, task, &error);
    }
}

static bool has_passed(struct worker *worker, struct event event)
{
    struct error error;
    bool passed = false;
    if (!worker->lost && !worker->device->ops->query_event(worker->device, event, &passed, &error))
        worker_lose(worker, &error);
    return passed || worker->lost;
}

/* When the device began the oldest batch, as far as can be seen from here. */
static uint64_t oldest_began(const struct stream_queue *queue)
{
    uint64_t began = queue->batches[queue->first].began;
    return began > queue->last_finish ? began : queue->last_finish;
}

static bool finish_batch(struct worker *worker, struct stream_queue *queue)
{
    struct batch *batch = &queue->batches[queue->first];
    if (!queue->count)
        return false;
    if (!has_passed(worker, batch->event)) {
        batch->watched = true;
        return false;
    }
    uint64_t now = uv_hrtime();
    double took = (double)(now - oldest_began(queue)) / MICROSECOND;
    /* One that ran while the worker was busy seems to have taken no time. To believe that would
     * let its client fill the device's queue with far more than a turn. */
    if (!batch->watched && batch->began < queue->last_finish && took < batch->microseconds)
        took = batch->microseconds;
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

static bool read_inbox(struct worker *worker)
{
    if (!worker->has_messages)
        return false;
    struct message_queue messages = {0};
    uv_mutex_lock(&worker->mutex);
    message_queue_move(&messages, &worker->inbox);
    worker->has_messages = false;
    uv_mutex_unlock(&worker->mutex);
    message_queue_deliver(&messages);
    return true;
}

/* False if that long went by with no message. */
static bool sleep_for(struct worker *worker, uint64_t nanoseconds)
{
    uv_mutex_lock(&worker->mutex);
    bool woken = worker->has_messages ||
                 uv_cond_timedwait(&worker->wakeup, &worker->mutex, nanoseconds) == 0;
    uv_mutex_unlock(&worker->mutex);
    return woken;
}

/* A device cannot signal the worker, so work in flight is polled: continuously if threads may
 * spin, and otherwise with short sleeps. */
static void rest(struct worker *worker)
{
    bool in_flight = false;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        in_flight |= worker->streams[stream].count > 0;
    if (in_flight && worker->mailbox->spin_ns)
        return;
    if (in_flight || !TAILQ_EMPTY(&worker->client_queues))
        sleep_for(worker, in_flight ? POLL_NANOSECONDS : RETRY_NANOSECONDS);
    else if (!sleep_for(worker, IDLE_NANOSECONDS))
        pool_empty(&worker->pool);
}

static void work(void *context)
{
    struct worker *worker = context;
    uint64_t last_active = 0;
    while (!worker->stopping) {
        bool active = read_inbox(worker);
        active |= serve(worker);
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            while (finish_batch(worker, &worker->streams[stream]))
                active = true;
        /* Only now, since the loop may free a task queue as soon as it has its last task. */
        mailbox_post_all(worker->mailbox, &worker->outbox);
        if (active)
            last_active = uv_hrtime();
        else if (uv_hrtime() - last_active >= worker->mailbox->spin_ns)
            rest(worker);
    }
    pool_free(&worker->pool);
}

/* ---- From outside ---- */

struct worker *worker_start(struct device *device, const char *name, int index, size_t capacity,
                            struct mailbox *mailbox, struct error *error)
{
    struct worker *worker = calloc(1, sizeof *worker);
    if (worker) {
        worker->device = device;
        worker->index = index;
        worker->mailbox = mailbox;
        snprintf(worker->name, sizeof worker->name, "%s", name);
        cache_init(&worker->plans, MAX_CACHED_PLANS, MAX_CACHED_PLAN_BYTES);
        TAILQ_INIT(&worker->client_queues);
        if (uv_random(NULL, NULL, &worker->seed_key, sizeof worker->seed_key, 0, NULL) == 0 &&
            pool_init(&worker->pool, device, capacity) && uv_mutex_init(&worker->mutex) == 0 &&
            uv_cond_init(&worker->wakeup) == 0 &&
            uv_thread_create(&worker->thread, work, worker) == 0)
            return worker;
    }
    error_format(error, STATUS_NO_MEMORY, "cannot start a thread for %s", name);
    device->ops->close(device);
    free(worker);
    return NULL;
}

void worker_drop_caches(struct worker *worker)
{
    array_drop_replicas(worker);
    cache_free(&worker->plans);
}

static void on_stop(struct message *message)
{
    CONTAINER_OF(message, struct worker, stop)->stopping = true;
}

void worker_stop(struct worker *worker)
{
    worker->stop.deliver = on_stop;
    worker_post(worker, &worker->stop);
    uv_thread_join(&worker->thread);
    worker->device->ops->close(worker->device);
    uv_cond_destroy(&worker->wakeup);
    uv_mutex_destroy(&worker->mutex);
    free(worker);
}

void worker_add_task(struct worker *worker, struct task_queue *task_queue, struct task *task,
                     struct message_queue *pending)
{
    task->worker = worker;
    task->task_queue = task_queue;
    task->message.deliver = on_task;
    worker->counters.queued++;
    worker->mailbox->expected++;
    message_queue_push(pending, &task->message);
}

void worker_post_all(struct worker *worker, struct message_queue *messages)
{
    uv_mutex_lock(&worker->mutex);
    message_queue_move(&worker->inbox, messages);
    worker->has_messages = true;
    uv_mutex_unlock(&worker->mutex);
    uv_cond_signal(&worker->wakeup);
}

void worker_post(struct worker *worker, struct message *message)
{
    struct message_queue one = {0};
    message_queue_push(&one, message);
    worker_post_all(worker, &one);
}

void worker_lose(struct worker *worker, const struct error *why)
{
    if (!atomic_exchange(&worker->lost, true))
        log_event(LOG_ERROR, 0, "device %s is lost: %s", worker->name, why->text);
}

uint64_t worker_next_seed(struct worker *worker)
{
    uint64_t number = worker->seeds_given++;
    return XXH3_64bits_withSeed(&number, sizeof number, worker->seed_key);
}

bool worker_has_no_room(struct worker *worker, size_t needed, struct error *error)
{
    return error_set(error, STATUS_NO_MEMORY,
                     "out of memory on %s: %zu bytes are needed, and %zu of %zu are free",
                     worker->name, needed, pool_room(&worker->pool), worker->pool.capacity);
}

size_t worker_used_bytes(struct worker *worker)
{
    size_t used = pool_usage(&worker->pool).used, cached = worker->cached_array_bytes;
    return used > cached ? used - cached : 0;
}

size_t worker_cached_bytes(struct worker *worker)
{
    struct pool_usage usage = pool_usage(&worker->pool);
    return usage.spare + usage.plans + worker->cached_array_bytes;
}
