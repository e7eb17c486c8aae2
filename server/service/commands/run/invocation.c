#include "server/service/commands/run/invocation.h"

#include <inttypes.h>
#include <string.h>

#include "server/service/commands/lookup.h"
#include "server/service/commands/outputs.h"
#include "server/service/commands/run/stream_state.h"

/* ---- The request's bindings ---- */

struct operand {
    struct binding binding;
    struct refcounted *object; /* an array or a kernel, held; or NULL */
    bool consumed;
};

static bool read_object(struct job *job, const struct invocation *invocation,
                        const C32__V1__Binding *wire, struct operand *operand)
{
    struct refcounted *object = operand->object = job_find(job, wire->object, NULL);
    if (!object)
        return false;
    if (object->class == &client_kernel_class) {
        operand->binding.kind = BINDING_KERNEL;
        operand->binding.kernel = &((struct client_kernel *)object)->kernel;
    } else if (object->class != &array_class) {
        job_fail(job, STATUS_INVALID, "'%.64s' is bound to %s", wire->name, object->class->noun);
    } else if (job_is_written(job, (struct device_array *)object)) {
        operand->binding.type = ((struct device_array *)object)->type;
    } else {
        return false;
    }
    if (wire->consume && !invocation->explaining)
        operand->consumed = job_free_handle(job, wire->object);
    return true;
}

static void read_scalar(struct job *job, const C32__V1__Binding *wire, struct binding *binding)
{
    binding->kind = BINDING_SCALAR;
    switch (wire->value_case) {
    case C32__V1__BINDING__VALUE_BOOLEAN:
        binding->scalar_type = SCALAR_BOOL;
        binding->scalar.b = wire->boolean;
        break;
    case C32__V1__BINDING__VALUE_INTEGER:
        binding->scalar_type = SCALAR_INT;
        binding->scalar.i = wire->integer;
        break;
    case C32__V1__BINDING__VALUE_REAL:
        binding->scalar_type = SCALAR_DOUBLE;
        binding->scalar.d = wire->real;
        break;
    case C32__V1__BINDING__VALUE_COMPLEX:
        binding->scalar_type = SCALAR_CDOUBLE;
        binding->scalar.cd[0] = wire->complex->real;
        binding->scalar.cd[1] = wire->complex->imag;
        break;
    default:
        job_fail(job, STATUS_INVALID, "'%.64s' is bound to no value", wire->name);
    }
}

static bool read_operand(struct job *job, const struct invocation *invocation,
                         const C32__V1__Binding *wire, struct operand *operand)
{
    struct binding *binding = &operand->binding;
    if (wire->value_case == C32__V1__BINDING__VALUE_OBJECT) {
        if (!read_object(job, invocation, wire, operand))
            return false;
    } else if (wire->value_case != C32__V1__BINDING__VALUE_TYPE || !invocation->explaining) {
        read_scalar(job, wire, binding);
    } else if (!array_type_from_wire(wire->type, &binding->type, &job->error)) {
        job_fail_with_error(job);
    }
    if (binding->kind == BINDING_ARRAY)
        binding->origin = wire->origin & INT16_MAX; /* as much as the plan's key holds */
    if (wire->weak && binding->kind == BINDING_ARRAY) {
        enum dtype dtype = binding->type.dtype;
        if (dtype != DTYPE_BOOL && dtype != DTYPE_INT64 && dtype != DTYPE_FLOAT64 &&
            dtype != DTYPE_COMPLEX128)
            job_fail(job, STATUS_INVALID, "'%.64s' is %s, and so cannot be weak", wire->name,
                     dtypes[dtype].name);
        binding->weak = true;
    }
    return true;
}

/* The bound arrays are taken before the graph is checked, which may wait for the thread pool. So a
 * client may free its handles as soon as it has sent the request. */
static bool read_operands(struct job *job, struct invocation *invocation)
{
    const C32__V1__Run *wire = invocation->wire;
    if (wire->n_bindings > MAX_GRAPH_PORTS || wire->n_carried > MAX_GRAPH_PORTS)
        job_fail(job, STATUS_LIMIT, "a run may bind or carry at most %d inputs", MAX_GRAPH_PORTS);
    if (!invocation->operands)
        invocation->operands = job_new(job, struct operand, wire->n_bindings);
    for (size_t i; (i = invocation->operand_count) < wire->n_bindings; invocation->operand_count++)
        if (!read_operand(job, invocation, wire->bindings[i], &invocation->operands[i]))
            return false;
    return true;
}

static bool find_graph(struct job *job, struct invocation *invocation)
{
    const C32__V1__Run *wire = invocation->wire;
    if (wire->program_case != C32__V1__RUN__PROGRAM_PREPARED)
        return prepare_graph(job, wire->graph, &invocation->prepared);
    return (invocation->prepared = job_find(job, wire->prepared, &prepared_class)) != NULL;
}

/* ---- The graph's inputs ---- */

static const struct operand *find_operand(struct job *job, const struct invocation *invocation,
                                          const char *name)
{
    const struct operand *found = NULL;
    for (size_t i = 0; i < invocation->operand_count; i++) {
        if (strcmp(invocation->wire->bindings[i]->name, name) != 0)
            continue;
        if (found)
            job_fail(job, STATUS_INVALID, "'%.64s' is bound twice", name);
        found = &invocation->operands[i];
    }
    return found;
}

static bool bind_input(struct job *job, struct invocation *invocation, int input)
{
    const char *name = invocation->graph->inputs.items[input];
    struct binding *binding = &invocation->bindings[input];
    const struct operand *operand = find_operand(job, invocation, name);
    if (operand) {
        *binding = operand->binding;
        invocation->objects[input] = operand->object;
    } else if (invocation->wire->loop && strcmp(name, "iteration") == 0) {
        *binding = (struct binding){BINDING_STEP, .loop_variance = LOOP_COUNTER};
    } else {
        struct device_array *array = job_find_name(job, name);
        if (!array)
            return false;
        binding->type = array->type;
        invocation->objects[input] = &array->base;
    }
    return true;
}

static int index_of(const char *const *names, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return NONE;
}

static int input_named(const struct graph *graph, const char *name)
{
    return index_of(graph->inputs.items, graph->inputs.count, name);
}

static int output_named(const struct graph *graph, const char *name)
{
    return index_of(graph->outputs.items, graph->outputs.count, name);
}

static struct binding *mark_chunk(struct job *job, struct invocation *invocation, const char *name)
{
    int input = input_named(invocation->prepared->graph, name);
    if (input == NONE || invocation->bindings[input].kind != BINDING_ARRAY ||
        invocation->bindings[input].type.shape.rank == 0)
        job_fail(job, STATUS_INVALID, "'%.64s' is not an input with an axis to cut into chunks",
                 name);
    invocation->bindings[input].loop_variance = LOOP_STREAMED;
    return &invocation->bindings[input];
}

static void mark_chunks(struct job *job, struct invocation *invocation)
{
    const C32__V1__StreamStep *step = invocation->wire->stream;
    if (!step->n_chunks || invocation->wire->loop || *invocation->wire->chunked)
        job_fail(job, STATUS_INVALID, "a stream's step needs chunks, and no loop and no `chunked`");
    int64_t rows = mark_chunk(job, invocation, step->chunks[0])->type.shape.extent[0];
    for (size_t i = 0; i < step->n_chunks; i++) {
        struct binding *chunk = mark_chunk(job, invocation, step->chunks[i]);
        chunk->first = !step->state;
        chunk->last = step->last;
        if (chunk->type.shape.extent[0] != rows)
            job_fail(job, STATUS_INVALID,
                     "chunks must be cut in step, but '%.64s' has %" PRId64
                     " rows and '%.64s' has %" PRId64,
                     step->chunks[0], rows, step->chunks[i], chunk->type.shape.extent[0]);
    }
}

static void mark_stream(struct job *job, struct invocation *invocation)
{
    if (invocation->wire->stream)
        mark_chunks(job, invocation);
    else
        mark_chunk(job, invocation, invocation->wire->chunked)->stateless = true;
    for (const char *const *name = (const char *[]){"offset", "iteration", NULL}; *name; name++) {
        int counter = input_named(invocation->graph, *name);
        if (counter != NONE && invocation->bindings[counter].loop_variance != LOOP_STREAMED &&
            invocation->bindings[counter].kind == BINDING_ARRAY)
            invocation->bindings[counter].loop_variance = LOOP_COUNTER;
    }
}

static void mark_loop_variance(struct job *job, struct invocation *invocation)
{
    const C32__V1__Run *wire = invocation->wire;
    const struct graph *graph = invocation->graph;
    if (wire->stream || *wire->chunked)
        mark_stream(job, invocation);
    for (size_t i = 0; i < wire->n_carried; i++) {
        const char *name = wire->carried[i];
        int input = input_named(graph, name), output = output_named(graph, name);
        if (input == NONE || output == NONE || invocation->bindings[input].kind == BINDING_STEP ||
            invocation->bindings[input].kind == BINDING_KERNEL ||
            invocation->bindings[input].loop_variance == LOOP_STREAMED)
            job_fail(job, STATUS_INVALID,
                     "'%.64s' cannot be carried: it must be a bound input and an output", name);
        invocation->bindings[input].loop_variance = LOOP_CARRIED;
        invocation->bindings[input].carried_from = output;
        invocation->bindings[input].last =
            wire->stream ? wire->stream->last : !wire->loop && !*wire->chunked;
    }
    if (!wire->loop)
        return;
    if (!wire->loop->count)
        job_fail(job, STATUS_INVALID, "a loop must have at least one step");
    invocation->repeat = job_new(job, struct repeat, 1);
    invocation->repeat->until = *wire->loop->until ? output_named(graph, wire->loop->until) : NONE;
    if (*wire->loop->until && invocation->repeat->until == NONE)
        job_fail(job, STATUS_INVALID, "the loop waits for '%.64s', which is not an output",
                 wire->loop->until);
}

bool invocation_bind(struct job *job, struct invocation *invocation)
{
    if (!invocation->graph) {
        if (!read_operands(job, invocation) || !find_graph(job, invocation))
            return false;
        invocation->graph = invocation->prepared->graph;
        stream_state_bind(job, invocation);
    }
    int count = invocation->prepared->graph->inputs.count;
    for (; invocation->bound_count < count; invocation->bound_count++)
        if (!bind_input(job, invocation, invocation->bound_count))
            return false;
    mark_loop_variance(job, invocation);
    return true;
}

/* ---- Once it is bound ---- */

struct device_array *invocation_array(const struct invocation *invocation, int input)
{
    bool is_array = invocation->bindings[input].kind == BINDING_ARRAY;
    return is_array ? (struct device_array *)invocation->objects[input] : NULL;
}

bool invocation_consumes(const struct invocation *invocation, int input)
{
    for (size_t i = 0; i < invocation->operand_count; i++) {
        const C32__V1__Binding *wire = invocation->wire->bindings[i];
        const struct operand *operand = &invocation->operands[i];
        if (strcmp(wire->name, invocation->graph->inputs.items[input]) == 0)
            return invocation->explaining
                       ? wire->consume
                       : operand->consumed && operand->object == invocation->objects[input];
    }
    return false;
}

static char *add_to_key(char *key, const struct binding *binding, const struct refcounted *object)
{
    const struct array_type *type = &binding->type;
    int16_t head[] = {binding->kind,
                      binding->loop_variance,
                      binding->carried_from,
                      binding->weak,
                      type->dtype,
                      binding->scalar_type,
                      type->scaled,
                      type->shape.rank,
                      binding->first | binding->last << 1 | binding->stateless << 2,
                      binding->keeps_range,
                      (int16_t)binding->origin};
    key = mempcpy(key, head, sizeof head);
    if (binding->loop_variance == LOOP_STATE) {
        const struct stream_slot *slot = &binding->slot;
        int64_t place[] = {slot->node, slot->index, slot->started, slot->held, slot->overlap};
        key = mempcpy(key, place, sizeof place);
    }
    if (binding->kind == BINDING_KERNEL)
        return mempcpy(key, &((const struct client_kernel *)object)->key, sizeof(digest));
    if (binding->kind == BINDING_SCALAR)
        return key;
    return mempcpy(key, type->shape.extent, type->shape.rank * sizeof(int64_t));
}

digest invocation_key(struct job *job, const struct invocation *invocation, bool scaled)
{
    int count = invocation->graph->inputs.count;
    int form[] = {scaled, invocation->repeat != NULL,
                  invocation->repeat ? invocation->repeat->until : NONE};
    char *key = job_scratch(job, sizeof(digest) + sizeof form + count * sizeof(struct binding));
    char *end = mempcpy(key, &invocation->prepared->cached.key, sizeof(digest));
    end = mempcpy(end, form, sizeof form);
    for (int i = 0; i < count; i++)
        end = add_to_key(end, &invocation->bindings[i], invocation->objects[i]);
    return digest_of(key, (size_t)(end - key));
}

struct worker *invocation_choose_worker(struct job *job, const struct invocation *invocation)
{
    for (size_t i = 0; i < invocation->wire->n_destinations; i++) {
        struct gpu_span into = job_gpu_span(job, invocation->wire->destinations[i]->into);
        if (into.owner)
            return into.owner->worker;
    }
    const struct scheduler *scheduler = job->service->scheduler;
    size_t resident[MAX_DEVICES] = {0};
    bool has_arrays = false, needs_gpu = false;
    for (int i = 0; i < invocation->graph->inputs.count; i++) {
        struct device_array *array = invocation_array(invocation, i);
        needs_gpu |= invocation->bindings[i].kind == BINDING_KERNEL;
        has_arrays |= array != NULL;
        for (int w = 0; array && w < scheduler->count; w++)
            if (array->worker->index == w || array_replica(array, scheduler->workers[w]))
                resident[w] += array_memory_bytes(&array->type);
    }
    for (int w = 0; needs_gpu && w < scheduler->count; w++)
        if (scheduler->workers[w]->device->host_memory)
            resident[w] = 0;
    return job_choose_worker(job, invocation->wire->device,
                             has_arrays || needs_gpu ? resident : NULL);
}

void invocation_check(struct job *job, const struct invocation *invocation,
                      const struct lowered *lowered)
{
    const C32__V1__Run *wire = invocation->wire;
    if (invocation->repeat && invocation->repeat->until != NONE) {
        const struct array_type *type = &lowered->outputs[invocation->repeat->until].type;
        if (type->dtype != DTYPE_BOOL || shape_count(&type->shape) != 1)
            job_fail(job, STATUS_INVALID,
                     "the loop waits for '%.64s', which must be one bool, but is %s %s",
                     wire->loop->until, dtypes[type->dtype].name, shape_text(&type->shape).text);
    }
}
