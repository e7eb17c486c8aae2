#include "server/runtime/scheduling/task.h"

#include <inttypes.h>

enum {
    MAX_STEPS_IN_FLIGHT = 128,
    /* A transfer this small is quicker on its request's current stream than on a copy stream. */
    SMALL_TRANSFER_BYTES = 64 << 10,
    TRANSFER_BYTES_PER_MICROSECOND = 20000,
    COPY_BYTES_PER_MICROSECOND = 1000000,
    MIN_MICROSECONDS = 2,
};

static const struct plan *plan_of(const struct task_execution *execution)
{
    return execution->loaded->executable->plan;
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
    task->steps = 1;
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

struct task *task_run(struct arena *arena, struct loaded_plan *loaded, uint64_t steps)
{
    const struct plan *plan = loaded->executable->plan;
    int inputs = plan->program->inputs.count, outputs = plan->program->outputs.count;
    int slots = steps < MAX_STEPS_IN_FLIGHT ? (int)steps : MAX_STEPS_IN_FLIGHT;
    struct task *task = arena_new(arena, struct task, 1);
    task->kind = TASK_RUN;
    task->steps = steps;
    task->execution = (struct task_execution){
        .loaded = loaded,
        .inputs = arena_new(arena, struct device_array *, inputs),
        .outputs = arena_new(arena, struct device_array *, outputs),
        .carried_to = arena_new(arena, int, outputs),
        .overwrites = arena_new(arena, int, outputs),
        .iteration_input = NONE,
        .until = NONE,
        .report = arena_new(arena, int64_t, plan->report_words),
        .alternates = arena_new(arena, struct block *, outputs),
        .input_buffers = arena_new(arena, struct device_buffer, inputs),
        .output_buffers = arena_new(arena, struct device_buffer, outputs),
        .slots = arena_new(arena, struct step_slot, slots),
        .slot_count = slots,
    };
    for (int i = 0; i < outputs; i++)
        task->execution.carried_to[i] = task->execution.overwrites[i] = NONE;
    for (int i = 0; i < slots; i++)
        task->execution.slots[i].report = arena_new(arena, int64_t, plan->report_words);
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
        size_t bytes = array_memory_bytes(&run->outputs[i]->type);
        bool ping_pong = run->carried_to[i] != NONE && task->steps > 1 &&
                         run->carried_to[i] != plan_of(run)->output_base[i];
        bool has_memory = run->overwrites[i] != NONE || run->outputs[i]->lender;
        if ((!has_memory && !visit_array(task, run->outputs[i], visit, context)) ||
            (ping_pong && !visit(task, &run->alternates[i], bytes, context)))
            return false;
    }
    size_t scratch = run->loaded->executable->scratch_bytes;
    return (!scratch || visit(task, &run->scratch, scratch, context)) &&
           (run->iteration_input == NONE ||
            visit_array(task, run->inputs[run->iteration_input], visit, context));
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

bool task_take_memory(struct task *task, struct error *error)
{
    if (!visit_blocks(task, take, error)) {
        visit_blocks(task, give_back, NULL);
        return false;
    }
    if (task->kind == TASK_RUN) {
        struct task_execution *run = &task->execution;
        for (int i = 0; i < plan_of(run)->program->inputs.count; i++)
            run->input_buffers[i] = buffer_of(run->inputs[i] ? run->inputs[i]->block : NULL);
        for (int i = 0; i < output_count(run); i++)
            if (run->overwrites[i] != NONE) {
                struct device_array *base = run->inputs[run->overwrites[i]];
                run->outputs[i]->block = base->block;
                base->block = NULL;
            }
    }
    return true;
}

static void free_temporary(struct task *task, struct block *block)
{
    if (block)
        task->task_queue->account->held -= block->buffer.bytes;
    pool_give(&task->worker->pool, block);
}

void task_free_temporaries(struct task *task)
{
    if (task->kind != TASK_RUN)
        return;
    struct task_execution *run = &task->execution;
    free_temporary(task, run->scratch);
    for (int i = 0; i < output_count(run); i++) {
        struct block *alternate = run->alternates[i];
        /* If the last step wrote the alternate block, the output keeps that one. */
        if (alternate && alternate->buffer.memory == run->output_buffers[i].memory) {
            alternate = run->outputs[i]->block;
            run->outputs[i]->block = run->alternates[i];
        }
        free_temporary(task, alternate);
    }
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

double task_expected_microseconds(const struct task *task)
{
    if (task->kind == TASK_RUN)
        return task->execution.loaded->microseconds;
    int rate =
        is_copy_within_device(task) ? COPY_BYTES_PER_MICROSECOND : TRANSFER_BYTES_PER_MICROSECOND;
    return MIN_MICROSECONDS + (double)task->transfer.bytes / rate;
}

bool task_blocks_queue(const struct task *task)
{
    if (task->kind != TASK_RUN)
        return false;
    const struct task_execution *run = &task->execution;
    /* What follows must not start if this task may yet fail, or swap its outputs' blocks. */
    if (task->started == task->steps)
        return run->loaded->may_fail || task->steps > 1;
    return run->until != NONE || task->started - task->finished == (uint64_t)run->slot_count;
}

/* ---- Steps ---- */

/* Copies a buffer, unless the two are the same memory. */
static bool copy(struct device *device, enum stream stream, struct device_buffer to,
                 struct device_buffer from, struct error *error)
{
    return (to.memory == from.memory && to.offset == from.offset) ||
           device->ops->copy(device, stream, to, from, error);
}

/* Copies each updated input to its output. */
static bool copy_bases(struct task *task, struct error *error)
{
    struct device *device = task->worker->device;
    const struct task_execution *run = &task->execution;
    for (int i = 0; i < output_count(run); i++) {
        int base = plan_of(run)->output_base[i];
        if (base == NONE)
            continue;
        size_t bytes = array_data_bytes(&run->outputs[i]->type);
        struct device_buffer to = buffer_slice(run->output_buffers[i], 0, bytes);
        struct device_buffer from = buffer_slice(run->input_buffers[base], 0, bytes);
        if (!copy(device, STREAM_COMPUTE, to, from, error))
            return false;
    }
    return true;
}

/* Queues one step. A carried output of the previous step becomes an input of this one. */
static bool start_run(struct task *task, struct error *error)
{
    struct device *device = task->worker->device;
    struct task_execution *run = &task->execution;
    struct step_slot *slot = &run->slots[task->started % run->slot_count];
    for (int i = 0; i < output_count(run); i++) {
        if (task->started && run->carried_to[i] != NONE)
            run->input_buffers[run->carried_to[i]] = run->output_buffers[i];
        bool alternate = run->alternates[i] && task->started % 2;
        run->output_buffers[i] = (alternate ? run->alternates[i] : run->outputs[i]->block)->buffer;
    }
    slot->iteration = (int64_t)((uint64_t)run->first_iteration + task->started);
    if (run->iteration_input != NONE &&
        !device->ops->upload(
            device, STREAM_COMPUTE,
            buffer_slice(run->input_buffers[run->iteration_input], 0, sizeof slot->iteration),
            &slot->iteration, error))
        return false;

    uint64_t seed = XXH3_64bits_withSeed(&slot->iteration, sizeof slot->iteration, run->seed);
    run->scalars[RUN_SEED].i = (int64_t)seed;
    struct run_arguments arguments = {
        .inputs = run->input_buffers,
        .outputs = run->output_buffers,
        .scratch = buffer_of(run->scratch),
        .scalars = run->scalars,
        .report = slot->report,
        .cancelled = &task->task_queue->cancelled,
    };
    task->worker->counters.runs++;
    return copy_bases(task, error) &&
           device->ops->run(device, run->loaded->executable, &arguments, error) &&
           (run->until == NONE ||
            device->ops->download(
                device, STREAM_COMPUTE, &slot->until,
                buffer_slice(run->output_buffers[run->until], 0, sizeof slot->until), error));
}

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
    if (task->kind == TASK_RUN)
        return start_run(task, error);
    struct device *device = task->worker->device;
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
        return copy(device, stream, part, transfer.other, error);
    if (task->kind == TASK_COPY_OUT)
        return copy(device, stream, transfer.other, part, error);
    return device->ops->upload(device, stream, part, transfer.host, error);
}

static bool reports_misfit(const struct plan *plan, const int64_t *report)
{
    const struct program *program = plan->program;
    for (int i = 0; i < program->checks.count; i++)
        if (program->checks.items[i].misfit && report[i])
            return true;
    for (int i = 0; i < program->outputs.count; i++) {
        if (!program->outputs.items[i].keeps_range)
            continue;
        const int64_t *words = report + plan->output_report[i];
        bool nonzero = words[REPORT_NORMAL] || words[REPORT_NONZERO];
        if (words[REPORT_OVERFLOWS] || (nonzero && !words[REPORT_LARGE_ENOUGH]))
            return true;
    }
    return false;
}

bool task_finish_step(struct task *task, double microseconds, struct error *error)
{
    if (task->kind != TASK_RUN)
        return true;
    struct task_execution *run = &task->execution;
    const struct plan *plan = plan_of(run);
    const struct step_slot *slot = &run->slots[task->finished % run->slot_count];
    run->loaded->microseconds = (run->loaded->microseconds + microseconds) / 2;
    if (run->loaded->microseconds < MIN_MICROSECONDS)
        run->loaded->microseconds = MIN_MICROSECONDS;

    for (int i = 0; i < plan->report_words; i++)
        run->report[i] = (int64_t)((uint64_t)run->report[i] + (uint64_t)slot->report[i]);
    run->misfit |= reports_misfit(plan, slot->report);
    if (run->misfit && run->stops_at_misfit) {
        task->steps = task->started;
        return true;
    }
    for (int i = 0; i < plan->program->checks.count; i++) {
        const struct check *check = &plan->program->checks.items[i];
        if (check->fatal && slot->report[i]) {
            error_format(error, STATUS_INVALID, "%" PRId64 " %s", slot->report[i], check->text);
            error->kind = check->kind;
            return false;
        }
    }
    if (slot->until) {
        run->met = true;
        task->steps = task->started;
    }
    return true;
}
