#include "server/service/commands/run/stream_state.h"

#include <stdlib.h>

#include "server/service/commands/lookup.h"
#include "server/service/commands/outputs.h"

struct stream_state {
    struct refcounted base;
    int count;
    struct kept_piece {
        struct stream_slot slot;
        struct device_array *array; /* held; NULL unless the slot has one */
    } pieces[];
};

static void destroy(struct refcounted *object)
{
    struct stream_state *state = (struct stream_state *)object;
    for (int i = 0; i < state->count; i++)
        refcount_release(state->pieces[i].array);
    free(state);
}

static const struct refcount_class stream_state_class = {"a stream's state", destroy};

static const struct stream_state *find_state(struct job *job, const struct invocation *invocation)
{
    static const struct stream_state none;
    const C32__V1__StreamStep *step = invocation->wire->stream;
    if (!step || !step->state)
        return &none;
    C32__V1__Object object = C32__V1__OBJECT__INIT;
    object.kind_case = C32__V1__OBJECT__KIND_HANDLE;
    object.handle = step->state;
    return job_find(job, &object, &stream_state_class);
}

void stream_state_bind(struct job *job, struct invocation *invocation)
{
    const struct stream_state *state = find_state(job, invocation);
    int own = invocation->graph->inputs.count;
    invocation->bindings = job_new(job, struct binding, own + state->count);
    invocation->objects = job_new(job, struct refcounted *, own + state->count);
    if (!state->count)
        return;
    struct graph *graph = arena_copy(&job->arena, invocation->graph, sizeof *graph);
    graph->inputs.count += state->count;
    graph->inputs.items = job_new(job, const char *, graph->inputs.count);
    memcpy(graph->inputs.items, invocation->graph->inputs.items, own * sizeof(const char *));
    invocation->graph = graph;
    for (int i = 0; i < state->count; i++) {
        struct device_array *array = state->pieces[i].array;
        graph->inputs.items[own + i] = "(history)";
        invocation->objects[own + i] = array ? &array->base : NULL;
        invocation->bindings[own + i] =
            (struct binding){.kind = array ? BINDING_ARRAY : BINDING_SCALAR,
                             .type = array ? array->type : (struct array_type){0},
                             .loop_variance = LOOP_STATE,
                             .slot = state->pieces[i].slot};
    }
}

static uint64_t add_state(struct job *job, const struct lowered *lowered,
                          struct device_array *const *arrays)
{
    int count = lowered->stream.slots.count;
    size_t bytes = sizeof(struct stream_state) + count * sizeof(struct kept_piece);
    struct stream_state *state = job_own(job, refcount_new(&stream_state_class, bytes));
    for (; state->count < count; state->count++) {
        struct stream_slot slot = lowered->stream.slots.items[state->count];
        state->pieces[state->count] =
            (struct kept_piece){slot, slot.has_array ? refcount_retain(*arrays++) : NULL};
    }
    return job_add_handle(job, job_add_output(job, state), bytes);
}

C32__V1__StreamProgress *stream_progress(struct job *job, const struct invocation *invocation,
                                         const struct lowered *lowered,
                                         struct device_array *const *outputs)
{
    if (!invocation->wire->stream)
        return NULL;
    C32__V1__StreamProgress *progress =
        job_message(job, C32__V1__StreamProgress, c32__v1__stream_progress__descriptor);
    progress->holds_samples = lowered->stream.holds_samples;
    progress->period = lowered->stream.period;
    progress->depends_on_cuts = lowered->stream.depends_on_cuts;
    if (outputs && !invocation->wire->stream->last)
        progress->state = add_state(job, lowered, outputs + invocation->graph->outputs.count);
    return progress;
}
