#include "server/runtime/scheduling/side.h"

#include <math.h>

#include "server/base/log.h"

enum {
    MAX_SIDES_OF_CLIENT = MAX_SIDES / 2,
    BRIEF_MICROSECONDS = 1000 * 1000, /* one side is kept for runs that take less than this */
    /* A run goes aside only if it takes this many times as long as copying its arrays there. */
    COPY_SHARE = 20,
};

static const struct loaded_plan *plan_of(const struct task *task)
{
    return task->execution.loaded;
}

static uint64_t owner_for(const struct task *task)
{
    return plan_of(task)->user_kernel ? task->task_queue->account->serial : 0;
}

static double array_bytes(const struct task *task)
{
    const struct task_execution *run = &task->execution;
    const struct program *program = run->loaded->plan->program;
    double bytes = 0;
    for (int i = 0; i < program->inputs.count; i++)
        bytes += run->inputs[i] ? (double)array_memory_bytes(&run->inputs[i]->type) : 0;
    for (int i = 0; i < program->outputs.count; i++)
        bytes += (double)array_memory_bytes(&run->outputs[i]->type);
    return bytes;
}

bool side_is_wanted(const struct task *task)
{
    const struct device *device = task->worker->device;
    if (task->kind != TASK_RUN || task->started || task->declined || !device->ops->open_side)
        return false;
    double longest = plan_longest_microseconds(plan_of(task));
    return plan_of(task)->user_kernel ||
           (longest > device->long_microseconds &&
            (device->host_memory ||
             longest > COPY_SHARE * array_bytes(task) / device->speed.copied_bytes));
}

/* When no side can take it, a long run falls back to the device's own stream. A client's kernel
 * must never run there. */
static enum side_outcome decline(const struct task *task, const struct error *why)
{
    if (plan_of(task)->user_kernel || why->status == STATUS_CANCELLED)
        return SIDE_FAILED;
    log_event(LOG_WARNING, 0, "a long run holds up the others on %s: %s", task->worker->name,
              why->text);
    return SIDE_DECLINED;
}

/* From worst to best. The first two must close their device, and the device for c32's own code,
 * which any client can use, is the one more worth keeping. */
enum suitability { FOR_OWN_CODE, FOR_A_CLIENT, NO_DEVICE, UNUSED_DEVICE, SAME_OWNER };

static enum suitability suitability(const struct side *side, uint64_t owner)
{
    if (!side->device)
        return NO_DEVICE;
    if (!side->used)
        return UNUSED_DEVICE;
    if (side->owner == owner)
        return SAME_OWNER;
    return side->owner ? FOR_A_CLIENT : FOR_OWN_CODE;
}

static bool is_brief(const struct task *task)
{
    return !plan_of(task)->user_kernel &&
           plan_longest_microseconds(plan_of(task)) < BRIEF_MICROSECONDS;
}

struct side *side_choose(struct side *sides, const struct task *task)
{
    struct side *best = NULL;
    int of_client = 0, lengthy = 0;
    for (struct side *side = sides; side < sides + MAX_SIDES; side++) {
        if (side->task) {
            of_client += side->task->task_queue->account == task->task_queue->account;
            lengthy += !is_brief(side->task);
        } else if (!best ||
                   suitability(side, owner_for(task)) > suitability(best, owner_for(task))) {
            best = side;
        }
    }
    bool has_room = of_client < MAX_SIDES_OF_CLIENT && (lengthy < MAX_SIDES - 1 || is_brief(task));
    return has_room ? best : NULL;
}

static void close_device(struct side *side)
{
    if (side->device)
        side->device->ops->close(side->device);
    side->device = NULL;
    side->used = side->outdated = false;
}

/* ---- On the side's thread ---- */

static struct side_buffers buffers_of(const struct task *task)
{
    struct activation *root = task->execution.cursor.root;
    const struct program *program = plan_of(task)->plan->program;
    return (struct side_buffers){root->inputs, root->outputs, &root->scratch, program->inputs.count,
                                 program->outputs.count};
}

/* Gets the side's device ready, and stages the inputs there. */
static bool stage_inputs(struct side *side)
{
    struct task *task = side->task;
    struct device *device = task->worker->device;
    if (side->outdated)
        close_device(side);
    if (!side->device && !(side->device = device->ops->open_side(device, &side->error)))
        return false;
    side->used = true;
    const struct device_ops *ops = side->device->ops;
    return !ops->stage ||
           ops->stage(side->device, buffers_of(task), &task->task_queue->cancelled, &side->error);
}

/* A helper may have died while it was idle, so a second gets its chance. */
static bool stage_on_living_device(struct side *side)
{
    if (stage_inputs(side))
        return true;
    side->outdated = true;
    return side->error.status == STATUS_UNAVAILABLE && stage_inputs(side);
}

static bool run_sections(struct side *side)
{
    struct task *task = side->task;
    struct run_cursor *cursor = &task->execution.cursor;
    const atomic_bool *cancelled = &task->task_queue->cancelled;
    while (cursor->current) {
        if (*cancelled)
            return error_set(&side->error, STATUS_CANCELLED, "cancelled");
        uint64_t began = uv_hrtime();
        if (!cursor_launch(cursor, side->device, cancelled, &side->error))
            return false;
        task->worker->counters.runs += cursor_latest(cursor)->section->executable != NULL;
        if (!cursor_finish(cursor, (double)(uv_hrtime() - began) / 1000, &side->error))
            return false;
    }
    return true;
}

static bool copy_outputs_back(struct side *side)
{
    const struct task_execution *run = &side->task->execution;
    struct side_buffers staged = buffers_of(side->task);
    for (int i = 0; i < staged.output_count; i++)
        if (!copy_buffer(side->device, STREAM_COMPUTE, run->outputs[i]->block->buffer,
                         staged.outputs[i], &side->error))
            return false;
    return true;
}

static void run_aside(void *context)
{
    struct side *side = context;
    if (!stage_on_living_device(side))
        side->outcome = decline(side->task, &side->error);
    else
        side->outcome =
            run_sections(side) && copy_outputs_back(side) ? SIDE_SUCCEEDED : SIDE_FAILED;
    if (side->device && side->device->ops->unstage && !side->device->ops->unstage(side->device))
        close_device(side);
    worker_post(side->task->worker, &side->done);
}

/* ---- On the worker's thread ---- */

enum admission side_admit(struct task *task, struct error *error)
{
    struct worker *worker = task->worker;
    if (!worker->device->host_memory)
        task->staged_bytes =
            (size_t)fmin(array_bytes(task) + (double)plan_of(task)->scratch_bytes, 0x1p62);
    enum admission admission = admit(task, error);
    if (admission != REFUSED)
        return admission;
    size_t room = pool_room(&worker->pool), needed = task_needed_bytes(task);
    bool only_copies_lack_room = needed <= room && task->staged_bytes > room - needed;
    if (!only_copies_lack_room)
        return REFUSED;
    error_prefix(error, "a helper process works on copies of the arrays");
    if (decline(task, error) == SIDE_FAILED)
        return REFUSED;
    task->declined = true;
    task->staged_bytes = 0;
    task->task_queue->starved = false;
    return DEFERRED;
}

void side_start(struct side *side, struct task *task, void (*on_done)(struct message *))
{
    /* It stays outdated if an earlier task changed the owner, but could not start its thread. */
    side->outdated |= side->used && side->owner != owner_for(task);
    side->owner = owner_for(task);
    side->task = task;
    side->done.deliver = on_done;
    task->aside = true;
    if (uv_thread_create(&side->thread, run_aside, side) == 0)
        return;
    side->thread = 0;
    error_format(&side->error, STATUS_NO_MEMORY, "cannot start a thread");
    side->outcome = decline(side->task, &side->error);
    worker_post(task->worker, &side->done);
}

struct task *side_finish(struct side *side)
{
    struct task *task = side->task;
    if (side->thread)
        uv_thread_join(&side->thread);
    side->task = NULL;
    task->aside = false;
    task->declined = side->outcome == SIDE_DECLINED;
    return task;
}

int side_count_busy(const struct side *sides)
{
    int count = 0;
    for (const struct side *side = sides; side < sides + MAX_SIDES; side++)
        count += side->task != NULL;
    return count;
}

void side_prepare_spare(struct side *sides, struct device *device)
{
    struct side *empty = NULL;
    for (struct side *side = sides; side < sides + MAX_SIDES; side++) {
        if (!side->task && side->device && !side->used)
            return;
        if (!side->task && !side->device)
            empty = side;
    }
    struct error ignored; /* the run that needs it will meet the failure again */
    if (empty)
        empty->device = device->ops->open_side(device, &ignored);
}

void side_close_idle(struct side *sides, bool keep_ready)
{
    bool keep_unused = keep_ready, keep_for_own_code = keep_ready;
    for (struct side *side = sides; side < sides + MAX_SIDES; side++) {
        if (side->task || !side->device)
            continue;
        if (keep_unused && !side->used)
            keep_unused = false;
        else if (keep_for_own_code && side->used && !side->owner)
            keep_for_own_code = false;
        else
            close_device(side);
    }
}
