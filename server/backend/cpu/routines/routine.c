/* Finds a call's implementation, lays out its workspace, and runs its phases on the thread pool. */
#include "server/backend/cpu/routines/routine.h"

#include <math.h>

/* The operations that make a chunk of items worth handing to a thread. */
enum { CHUNK_WORK = 1 << 16 };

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
};

/* The workspace holds the shared memory, and then the memory of each thread. */
struct prepared_call {
    const struct routine_call *call;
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
    prepared->arguments = (struct routine_arguments){
        .attributes = &call->call->attributes,
        .shapes = call->shapes.items,
        .dtypes = call->call->operand_dtypes,
        .isa = preparation->isa,
        .arena = arena,
        .operands = arena_new(arena, const char *, call->operands.count),
        .results = arena_new(arena, char *, call->results.count),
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
                                       .thread_bytes = array_padded(size.thread_bytes)};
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
    const struct prepared_phase *prepared;
    const struct routine_arguments *arguments;
    char *thread_memory;
};

static void run_chunk(void *context, int64_t chunk, int thread)
{
    const struct running_phase *running = context;
    const struct prepared_phase *prepared = running->prepared;
    int64_t first = chunk * prepared->chunk_items;
    prepared->phase->run(running->arguments, first,
                         least(first + prepared->chunk_items, prepared->items),
                         running->thread_memory + (size_t)thread * prepared->thread_bytes);
}

void routine_run(const struct prepared_call *prepared, const struct execution *execution)
{
    const struct routine_call *call = prepared->call;
    struct routine_arguments arguments = prepared->arguments;
    for (int o = 0; o < call->operands.count; o++)
        arguments.operands[o] = execution->buffers[call->operands.items[o]];
    for (int r = 0; r < call->results.count; r++)
        arguments.results[r] = execution->buffers[call->results.items[r]];
    arguments.shared = execution->workspace;
    arguments.cancelled = execution->cancelled;
    /* A cancelled phase leaves its output unfinished, so the next must not read it. */
    for (int p = 0; p < prepared->phases.count && !is_cancelled(execution->cancelled); p++) {
        const struct prepared_phase *phase = &prepared->phases.items[p];
        struct running_phase running = {phase, &arguments,
                                        execution->workspace + prepared->shared_bytes};
        parallel_for(execution, run_chunk, &running, phase->chunks, phase->threads);
    }
}
