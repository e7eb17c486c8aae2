#include "server/runtime/scheduling/task.h"

enum {
    /* A transfer this small is quicker on its request's current stream than on a copy stream. */
    SMALL_TRANSFER_BYTES = 64 << 10,
    TRANSFER_BYTES_PER_MICROSECOND = 20000,
    COPY_BYTES_PER_MICROSECOND = 1000000,
    MIN_MICROSECONDS = 2,
};

static const struct plan *plan_of(const struct task_execution *execution)
{
    return execution->loaded->plan;
}

static int output_count(const struct task_execution *execution)
{
    return plan_of(execution)->program->outputs.count;
}

/* ---- Making ---- */

struct task *task_transfer(struct arena *arena, enum task_kind kind, struct transfer transfer)
{
    struct task *task = arena_new(arena, struct task, 1);
    task->kind = kind;
    task->transfer = transfer;
    return task;
}

struct task *task_copy(struct arena *arena, struct device_array *to, struct device_buffer from)
{
    return task_transfer(arena, TASK_COPY_IN,
                         (struct transfer){.array = to, .bytes = from.bytes, .other = from});
}

struct task *task_exponent(struct arena *arena, enum task_kind kind, struct device_array *array)
{
    size_t offset = array_exponent_offset(&array->type);
    return task_transfer(
        arena, kind,
        (struct transfer){array, offset, sizeof array->exponent, .host = &array->exponent});
}

struct task *task_run(struct arena *arena, struct loaded_plan *loaded)
{
    const struct program *program = loaded->plan->program;
    struct task *task = arena_new(arena, struct task, 1);
    task->kind = TASK_RUN;
    struct task_execution *run = &task->execution;
    run->loaded = loaded;
    run->inputs = arena_new(arena, struct device_array *, program->inputs.count);
    run->outputs = arena_new(arena, struct device_array *, program->outputs.count);
    run->overwrites = arena_new(arena, int, program->outputs.count);
    for (int i = 0; i < program->outputs.count; i++)
        run->overwrites[i] = NONE;
    cursor_init(&run->cursor, arena, loaded);
    return task;
}

/* ---- Memory ---- */

static struct device_buffer buffer_of(const struct block *block)
{
    return block ? block->buffer : (struct device_buffer){0};
}

typedef bool block_visitor(struct task *, struct block **, size_t bytes, void *context);

static bool visit_array(struct task *task, struct device_array *array, block_visitor *visit,
                        void *context)
{
    return visit(task, &array->block, array_memory_bytes(&array->type), context);
}

/* Visits each block that the task has to allocate. Stops at the first visit that returns false. */
static bool visit_blocks(struct task *task, block_visitor *visit, void *context)
{
    if (task->kind != TASK_RUN) {
        struct device_array *array = task->transfer.array;
        return !array || array->block || visit_array(task, array, visit, context);
    }
    struct task_execution *run = &task->execution;
    for (int i = 0; i < output_count(run); i++) {
        bool has_memory = run->overwrites[i] != NONE || run->outputs[i]->lender;
        if (!has_memory && !visit_array(task, run->outputs[i], visit, context))
            return false;
    }
    size_t scratch = run->loaded->scratch_bytes;
    return !scratch || visit(task, &run->scratch, scratch, context);
}

static bool add_up(struct task *task, struct block **block, size_t bytes, void *total)
{
    (void)task;
    (void)block;
    if (__builtin_add_overflow(*(size_t *)total, bytes, (size_t *)total))
        *(size_t *)total = SIZE_MAX;
    return true;
}

static bool take(struct task *task, struct block **block, size_t bytes, void *error)
{
    return (*block = pool_take(&task->worker->pool, bytes, error)) != NULL;
}

static bool give_back(struct task *task, struct block **block, size_t bytes, void *context)
{
    (void)bytes;
    (void)context;
    pool_give(&task->worker->pool, *block);
    *block = NULL;
    return true;
}

size_t task_needed_bytes(const struct task *task)
{
    size_t total = 0;
    visit_blocks((struct task *)task, add_up, &total);
    return total;
}

static void bind_buffers(struct task_execution *run)
{
    struct activation *root = run->cursor.root;
    root->scratch = buffer_of(run->scratch);
    for (int i = 0; i < plan_of(run)->program->inputs.count; i++)
        root->inputs[i] = buffer_of(run->inputs[i] ? run->inputs[i]->block : NULL);
    for (int i = 0; i < output_count(run); i++) {
        if (run->overwrites[i] != NONE) {
            struct device_array *base = run->inputs[run->overwrites[i]];
            run->outputs[i]->block = base->block;
            base->block = NULL;
        }
        root->outputs[i] = run->outputs[i]->block->buffer;
    }
}

bool task_take_memory(struct task *task, struct error *error)
{
    if (!visit_blocks(task, take, error) ||
        (task->staged_bytes && !pool_reserve(&task->worker->pool, task->staged_bytes, error))) {
        visit_blocks(task, give_back, NULL);
        return false;
    }
    if (task->kind == TASK_RUN)
        bind_buffers(&task->execution);
    return true;
}

void task_free_temporaries(struct task *task)
{
    if (task->staged_bytes)
        pool_unreserve(&task->worker->pool, task->staged_bytes);
    struct block *scratch = task->kind == TASK_RUN ? task->execution.scratch : NULL;
    if (!scratch)
        return;
    task->task_queue->quota->held -= scratch->buffer.bytes;
    pool_give(&task->worker->pool, scratch);
}

/* ---- Order ---- */

/* Such a copy takes the GPU's memory bandwidth as a kernel does, so it is queued among them. */
static bool is_copy_within_device(const struct task *task)
{
    return (task->kind == TASK_COPY_IN || task->kind == TASK_COPY_OUT) &&
           task->transfer.other.memory->device == task->worker->device;
}

enum stream task_stream(const struct task *task)
{
    const struct task_queue *task_queue = task->task_queue;
    if (task->kind == TASK_RUN || is_copy_within_device(task) || task->worker->device->host_memory)
        return STREAM_COMPUTE;
    bool small = task->transfer.bytes <= SMALL_TRANSFER_BYTES;
    if (small && task_queue->in_flight)
        return task_queue->stream;
    if (small && STAILQ_NEXT(task, link))
        return STREAM_COMPUTE;
    return task->kind == TASK_DOWNLOAD ? STREAM_DOWNLOAD : STREAM_UPLOAD;
}

bool task_has_next_step(const struct task *task)
{
    return task->kind == TASK_RUN ? task->execution.cursor.current != NULL : !task->started;
}

double task_expected_microseconds(const struct task *task)
{
    if (task->kind == TASK_RUN) {
        double average = cursor_latest(&task->execution.cursor)->section->microseconds;
        return average > MIN_MICROSECONDS ? average : MIN_MICROSECONDS;
    }
    int rate =
        is_copy_within_device(task) ? COPY_BYTES_PER_MICROSECOND : TRANSFER_BYTES_PER_MICROSECOND;
    return MIN_MICROSECONDS + (double)task->transfer.bytes / rate;
}

bool task_ends_turn(const struct task *task)
{
    return task->kind == TASK_RUN && cursor_latest(&task->execution.cursor)->tested;
}

bool task_blocks_queue(const struct task *task)
{
    if (task->kind != TASK_RUN)
        return false;
    const struct task_execution *run = &task->execution;
    if (run->cursor.current)
        return cursor_must_wait(&run->cursor);
    /* What follows must not start if this task may yet fail, or has stopped at a misfit. */
    return run->loaded->may_fail || run->cursor.misfit;
}

/* ---- Steps ---- */

static bool import_memory(struct device *device, const struct import *import, struct error *error)
{
    *import->memory =
        import->ipc_handle
            ? device->ops->open_ipc_memory(device, import->ipc_handle, error)
            : device->ops->import_memory(device, import->fd, import->bytes, true, error);
    return *import->memory != NULL;
}

bool task_start_step(struct task *task, enum stream stream, struct error *error)
{
    struct device *device = task->worker->device;
    task->started = true;
    if (task->kind == TASK_RUN) {
        struct run_cursor *cursor = &task->execution.cursor;
        bool queued = cursor_launch(cursor, device, &task->task_queue->cancelled, error);
        task->worker->counters.runs += cursor_latest(cursor)->section->executable != NULL;
        return queued;
    }
    if (task->kind == TASK_IMPORT)
        return import_memory(device, task->import, error);
    struct transfer transfer = task->transfer;
    if (!transfer.bytes)
        return true;
    if (task->kind == TASK_PIN)
        return device->ops->pin(device, transfer.host, transfer.bytes, error);
    struct device_buffer part =
        buffer_slice(transfer.array->block->buffer, transfer.offset, transfer.bytes);
    if (task->kind == TASK_DOWNLOAD)
        return device->ops->download(device, stream, transfer.host, part, error);
    if (task->kind == TASK_COPY_IN)
        return copy_buffer(device, stream, part, transfer.other, error);
    if (task->kind == TASK_COPY_OUT)
        return copy_buffer(device, stream, transfer.other, part, error);
    return device->ops->upload(device, stream, part, transfer.host, error);
}

bool task_finish_step(struct task *task, double microseconds, struct error *error)
{
    return task->kind != TASK_RUN || cursor_finish(&task->execution.cursor, microseconds, error);
}
