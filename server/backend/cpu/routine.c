#include "server/backend/cpu/routine.h"

#include <math.h>

enum { TASK_WORK = 1 << 16 };

static const struct cpu_routine *const routines[] = {
    [ROUTINE_CUMSUM] = &routine_cumsum,           [ROUTINE_SORT] = &routine_sort,
    [ROUTINE_SCATTER_ADD] = &routine_scatter_add, [ROUTINE_SOLVE] = &routine_solve,
    [ROUTINE_CHOLESKY] = &routine_cholesky,
};

struct shared_call {
    const struct routine_call *call;
    struct arguments arguments; /* without the addresses */
    struct routine_size size;
    int64_t task_items, tasks;
    int workers;
};

bool routine_refuse_user_kernel(struct error *error)
{
    return error_set(error, STATUS_UNSUPPORTED,
                     "a CUDA kernel cannot run on a cpu device; it needs a GPU");
}

const struct shared_call *routine_prepare(struct preparation *preparation,
                                          const struct routine_call *call)
{
    if (call->call->routine == ROUTINE_USER) {
        struct error refusal;
        routine_refuse_user_kernel(&refusal);
        arena_fail(preparation->arena, refusal.status, "%s", refusal.text);
    }
    const struct buffer *buffers = preparation->plan->buffers.items;
    struct shared_call *shared = arena_new(preparation->arena, struct shared_call, 1);
    shared->call = call;
    enum dtype dtype = buffers[call->operands.items[0]].dtype;
    shared->arguments = (struct arguments){.type = dtype_scalar(dtype), .size = dtypes[dtype].size};
    for (int o = 0; o < call->operands.count; o++)
        shared->arguments.shapes[o] = call->shapes.items[o];
    shared->size = routines[call->call->routine]->measure(&shared->arguments);
    shared->size.worker_bytes = array_padded(shared->size.worker_bytes);
    shared->task_items = (int64_t)ceil(TASK_WORK / shared->size.item_work);
    shared->tasks = divide_up(shared->size.items, shared->task_items);
    shared->workers = thread_pool_width(preparation->pool, shared->tasks);
    need_workspace(preparation, (size_t)shared->workers * shared->size.worker_bytes);
    return shared;
}

struct job {
    const struct shared_call *shared;
    struct arguments arguments;
    char *workspace;
};

static void run_task(void *context, int64_t task, int worker)
{
    const struct job *job = context;
    const struct shared_call *shared = job->shared;
    int64_t first = task * shared->task_items;
    routines[shared->call->call->routine]->run(
        &job->arguments, first, least(first + shared->task_items, shared->size.items),
        job->workspace + (size_t)worker * shared->size.worker_bytes);
}

void routine_run(const struct shared_call *shared, const struct execution *execution)
{
    const struct routine_call *call = shared->call;
    struct job job = {shared, shared->arguments, execution->workspace};
    for (int o = 0; o < call->operands.count; o++)
        job.arguments.operands[o] = execution->buffers[call->operands.items[o]];
    for (int r = 0; r < call->results.count; r++)
        job.arguments.results[r] = execution->buffers[call->results.items[r]];
    job.arguments.cancelled = execution->cancelled;
    parallel_for(execution, run_task, &job, shared->tasks, shared->workers);
}
