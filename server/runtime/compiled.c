#include "server/runtime/compiled.h"

#include <stdlib.h>

enum { MAX_INVARIANT_BYTES = 256 << 20 };

static int invariant_count(const struct compiled *compiled)
{
    return compiled->invariants ? compiled->lowered->hoisted->outputs.count : 0;
}

static void unload(struct worker *worker, struct loaded_plan *loaded)
{
    pool_count_plan(&worker->pool, -(ptrdiff_t)loaded->held_bytes);
    plan_unload(loaded, worker->device);
}

static void on_unload(struct message *message)
{
    struct compiled *compiled = CONTAINER_OF(message, struct compiled, unload);
    unload(compiled->worker, &compiled->main);
    unload(compiled->worker, &compiled->hoisted);
    arena_free(&compiled->arena);
    free(compiled);
}

static void release_invariants(struct compiled *compiled)
{
    for (int i = 0; i < invariant_count(compiled) && compiled->invariants[i]; i++) {
        compiled->worker->invariant_bytes -= compiled->invariants[i]->block->buffer.bytes;
        refcount_release(compiled->invariants[i]);
    }
}

static void destroy(struct refcounted *object)
{
    struct compiled *compiled = (struct compiled *)object;
    release_invariants(compiled);
    compiled->unload.deliver = on_unload;
    worker_post(compiled->worker, &compiled->unload);
}

struct compiled *compiled_new(struct worker *worker, digest key, bool scaled)
{
    static const struct refcount_class class = {"a plan", destroy};
    struct compiled *compiled = refcount_new(&class, sizeof *compiled);
    if (!compiled)
        return NULL;
    compiled->cached.key = key;
    compiled->worker = worker;
    compiled->scaled = scaled;
    compiled->arena = plan_memory_arena(PLANNING_ARENA_BYTES);
    return compiled;
}

static bool load(struct compiled *compiled, const struct program *program,
                 struct loaded_plan *loaded, struct error *error)
{
    struct worker *worker = compiled->worker;
    const struct plan *plan = plan_build(&compiled->arena, program, &worker->device->target, error);
    /* Loading makes FFT plans and tables, which is slow for a plan too large to run. */
    if (plan && plan->peak_bytes > worker->pool.capacity)
        return worker_has_no_room(worker, plan->peak_bytes, error);
    bool done = plan && plan_load(loaded, plan, worker->device, &compiled->arena, error);
    pool_count_plan(&worker->pool, (ptrdiff_t)loaded->held_bytes);
    worker->counters.kernels_compiled += (uint64_t)loaded->compiled;
    return done;
}

struct building {
    struct compiled *compiled;
    const struct graph *graph;
    const struct binding *bindings;
    const struct repeat *repeat;
    const answer_list *answers;
};

static struct user_kernel *copy_kernel(struct arena *arena, const struct user_kernel *kernel)
{
    struct user_kernel *copy = arena_copy(arena, kernel, sizeof *kernel);
    copy->source = arena_format(arena, "%s", kernel->source);
    copy->function = arena_format(arena, "%s", kernel->function);
    copy->parameters =
        arena_copy(arena, kernel->parameters, kernel->parameter_count * sizeof *kernel->parameters);
    return copy;
}

/* Copies clients' kernels too, since a cached plan may outlive their handles. */
static void copy_bindings(void *context)
{
    struct building *building = context;
    struct arena *arena = &building->compiled->arena;
    int count = building->graph->inputs.count;
    struct binding *copies = arena_copy(arena, building->bindings, count * sizeof *copies);
    for (int i = 0; i < count; i++)
        if (copies[i].kind == BINDING_KERNEL)
            copies[i].kernel = copy_kernel(arena, copies[i].kernel);
    building->bindings = copies;
}

static void make_room_for_invariants(void *context)
{
    struct compiled *compiled = context;
    compiled->invariants = arena_new(&compiled->arena, struct device_array *,
                                     compiled->lowered->hoisted->outputs.count);
}

static bool build(struct building building, struct error *error)
{
    struct compiled *compiled = building.compiled;
    struct arena *arena = &compiled->arena;
    if (!arena_guard(arena, copy_bindings, &building, error))
        return false;
    const struct lowered *lowered = graph_lower_stage(
        arena, building.graph, building.bindings, &compiled->worker->device->target,
        building.repeat, compiled->scaled, building.answers, error);
    compiled->lowered = lowered;
    if (!lowered || !load(compiled, lowered->program, &compiled->main, error))
        return false;
    return !lowered->hoisted || (load(compiled, lowered->hoisted, &compiled->hoisted, error) &&
                                 arena_guard(arena, make_room_for_invariants, compiled, error));
}

bool compiled_build(struct compiled *compiled, const struct graph *graph,
                    const struct binding *bindings, const struct repeat *repeat,
                    const answer_list *answers, struct error *error)
{
    compiled->cached.transient = answers->count > 0;
    uint64_t began = uv_hrtime();
    bool built = build((struct building){compiled, graph, bindings, repeat, answers}, error);
    compiled->worker->counters.compile_nanoseconds += uv_hrtime() - began;
    if (!built && error->status == STATUS_DEVICE_LOST)
        worker_lose(compiled->worker, error);
    return built;
}

void compiled_publish(struct compiled *compiled)
{
    compiled->cached.bytes =
        compiled->arena.held + compiled->main.host_bytes + compiled->hoisted.host_bytes;
    compiled->cached.device_bytes = compiled->main.held_bytes + compiled->hoisted.held_bytes;
    cache_add(&compiled->worker->plans, &compiled->cached);
}

/* The plans of one graph form a decision tree, which branches on the value of the first pin that
 * fails. Each plan checks all of its own pins, so evicting any of them is safe. */
bool compiled_suits(const struct compiled *compiled, const struct binding *bindings,
                    union number *slots, digest *next)
{
    int failed = scalars_evaluate(&compiled->lowered->scalars, bindings, slots);
    if (failed < 0)
        return true;
    struct {
        digest parent;
        int64_t slot;
        union number value;
    } branch = {compiled->cached.key, failed, slots[failed]};
    *next = digest_of(&branch, sizeof branch);
    return false;
}

bool compiled_has_invariants(const struct compiled *compiled, digest key)
{
    return XXH128_isEqual(compiled->invariants_key, key);
}

static bool has_any_invariants(const struct cached *cached)
{
    const struct compiled *compiled = (const struct compiled *)cached;
    return invariant_count(compiled) && compiled->invariants[0];
}

void compiled_keep_invariants(struct compiled *compiled, digest key,
                              struct device_array *const *arrays)
{
    struct worker *worker = compiled->worker;
    if (!has_any_invariants(&compiled->cached) && worker->invariant_bytes > MAX_INVARIANT_BYTES)
        cache_drop(&worker->plans, has_any_invariants);
    compiled->invariants_key = key;
    release_invariants(compiled);
    for (int i = 0; i < invariant_count(compiled); i++) {
        compiled->invariants[i] = refcount_retain(arrays[i]);
        worker->invariant_bytes += arrays[i]->block->buffer.bytes;
        array_mark_cached(arrays[i]);
    }
}

bool compiled_holds_device_memory(const struct cached *cached)
{
    return has_any_invariants(cached) || cached->device_bytes;
}
