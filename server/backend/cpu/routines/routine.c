/* Finds a call's implementation, lays out its workspace, and runs its phases on the thread pool. */
#include "server/backend/cpu/routines/routine.h"

#include <math.h>

#include "server/backend/cpu/routines/forked.h"

/* The operations that make a chunk of items worth handing to a thread. */
enum { CHUNK_WORK = 1 << 16 };
/* A LAPACK call of this many operations, about 0.1 s, runs in a child process (forked.h). */
enum { FORKED_WORK = 2000000000 };

static const struct cpu_routine *const implementations[ROUTINE_COUNT] = {
#define ROUTINE(name, ...) &cpu_routine_##name,
#include "server/compiler/program/routines.def"
#undef ROUTINE
};

struct prepared_phase {
    const struct routine_phase *phase;
    int64_t items, chunk_items, chunks;
    size_t thread_bytes;
    int threads;
    bool forks; /* each chunk, which is then one item, runs in a child process */
};

/* The workspace holds the shared memory, and then the memory of each thread. */
struct prepared_call {
    const struct routine_call *call;
    const struct plan *plan;
    struct routine_arguments arguments; /* each run fills in the addresses */
    LIST(struct prepared_phase) phases;
    size_t shared_bytes;
};

const struct prepared_call *routine_prepare(struct preparation *preparation,
                                            const struct routine_call *call)
{
    struct arena *arena = preparation->arena;
    struct prepared_call *prepared = arena_new(arena, struct prepared_call, 1);
    prepared->call = call;
    prepared->plan = preparation->plan;
    prepared->arguments = (struct routine_arguments){
        .attributes = &call->call->attributes,
        .shapes = call->shapes.items,
        .dtypes = call->call->operand_dtypes,
        .isa = preparation->isa,
        .arena = arena,
    };
    if (call->operands.count) {
        enum dtype dtype = preparation->plan->buffers.items[call->operands.items[0]].dtype;
        prepared->arguments.type = dtype_scalar(dtype);
        prepared->arguments.size = dtypes[dtype].size;
    }

    const struct cpu_routine *routine = implementations[call->call->routine->id];
    size_t all_threads_bytes = 0;
    for (int p = 0; p < routine->phase_count; p++) {
        struct phase_size size = routine->phases[p].measure(&prepared->arguments);
        struct prepared_phase phase = {.phase = &routine->phases[p],
                                       .items = size.items,
                                       .chunk_items = (int64_t)ceil(CHUNK_WORK / size.item_work),
                                       .thread_bytes = array_padded(size.thread_bytes),
                                       .forks = size.calls_lapack && size.item_work >= FORKED_WORK};
        phase.chunks = divide_up(phase.items, phase.chunk_items);
        phase.threads = thread_pool_width(preparation->pool, phase.chunks);
        list_push(arena, &prepared->phases, phase);
        if (prepared->shared_bytes < size.shared_bytes)
            prepared->shared_bytes = array_padded(size.shared_bytes);
        if (all_threads_bytes < (size_t)phase.threads * phase.thread_bytes)
            all_threads_bytes = (size_t)phase.threads * phase.thread_bytes;
    }
    prepared->arguments.arena = NULL;
    need_workspace(preparation, prepared->shared_bytes + all_threads_bytes);
    return prepared;
}

struct running_phase {
    const struct prepared_call *call;
    const struct prepared_phase *prepared;
    const struct routine_arguments *arguments;
    char *thread_memory;
};

struct running_chunk {
    const struct running_phase *phase;
    int64_t first;
    int thread;
};

static void run_items(void *context)
{
    const struct running_chunk *chunk = context;
    const struct prepared_phase *prepared = chunk->phase->prepared;
    prepared->phase->run(chunk->phase->arguments, chunk->first,
                         least(chunk->first + prepared->chunk_items, prepared->items),
                         chunk->phase->thread_memory +
                             (size_t)chunk->thread * prepared->thread_bytes);
}

static bool run_item_in_child(struct running_chunk *chunk)
{
    const struct running_phase *phase = chunk->phase;
    const struct routine_call *call = phase->call->call;
    struct iovec shares[call->results.count];
    for (int r = 0; r < call->results.count; r++) {
        const struct buffer *result = &phase->call->plan->buffers.items[call->results.items[r]];
        size_t bytes = buffer_bytes(result) / (size_t)phase->prepared->items;
        shares[r] = (struct iovec){phase->arguments->results[r] + chunk->first * bytes, bytes};
    }
    return forked_run(&(struct forked_call){run_items, chunk, shares, call->results.count,
                                            phase->arguments->cancelled});
}

static void run_chunk(void *context, int64_t number, int thread)
{
    const struct running_phase *phase = context;
    struct running_chunk chunk = {phase, number * phase->prepared->chunk_items, thread};
    if (!phase->prepared->forks || !run_item_in_child(&chunk))
        run_items(&chunk);
}

void routine_run(const struct prepared_call *prepared, const struct execution *execution)
{
    const struct routine_call *call = prepared->call;
    struct routine_arguments arguments = prepared->arguments;
    const char *operands[call->operands.count + 1];
    char *results[call->results.count];
    arguments.operands = operands;
    arguments.results = results;
    for (int o = 0; o < call->operands.count; o++)
        arguments.operands[o] = execution->buffers[call->operands.items[o]];
    for (int r = 0; r < call->results.count; r++)
        arguments.results[r] = execution->buffers[call->results.items[r]];
    arguments.shared = execution->workspace;
    arguments.cancelled = execution->cancelled;
    /* A cancelled phase leaves its output unfinished, so the next must not read it. */
    for (int p = 0; p < prepared->phases.count && !is_cancelled(execution->cancelled); p++) {
        const struct prepared_phase *phase = &prepared->phases.items[p];
        struct running_phase running = {prepared, phase, &arguments,
                                        execution->workspace + prepared->shared_bytes};
        parallel_for(execution, run_chunk, &running, phase->chunks, phase->threads);
    }
}
