#include "server/service/commands/prepare.h"

#include <stdlib.h>
#include <string.h>

#include "server/backend/cuda/codegen/signature.h"
#include "server/runtime/memory/plan_memory.h"
#include "server/service/commands/commands.h"

enum { MAX_KERNEL_PARAMETERS = 64, MAX_KERNEL_SOURCE_BYTES = 1 << 20 };

static digest digest_of_message(struct job *job, const ProtobufCMessage *message)
{
    uint8_t *bytes = job_scratch(job, protobuf_c_message_get_packed_size(message));
    return digest_of(bytes, protobuf_c_message_pack(message, bytes));
}

/* ---- Graphs ---- */

static void destroy_prepared(struct refcounted *object)
{
    arena_free(&((struct prepared *)object)->arena);
    free(object);
}

const struct refcount_class prepared_class = {"a graph", destroy_prepared};

static bool check_graph(void *context, struct error *error)
{
    struct prepared *prepared = context;
    const struct graph *graph = graph_check(&prepared->arena, prepared->message, error);
    if (!graph)
        return false;
    if (graph->inputs.count > MAX_GRAPH_PORTS || graph->outputs.count > MAX_GRAPH_PORTS)
        return error_set(error, STATUS_LIMIT, "a graph may have %d inputs and %d outputs",
                         MAX_GRAPH_PORTS, MAX_GRAPH_PORTS);
    prepared->graph = graph;
    prepared->cached.bytes = prepared->arena.held;
    return true;
}

bool prepare_graph(struct job *job, const C32__V1__Graph *message, struct prepared **prepared)
{
    struct cache *graphs = &job->service->graphs;
    if (*prepared) {
        cache_add(graphs, &(*prepared)->cached);
        return true;
    }
    if (!message)
        job_fail(job, STATUS_INVALID, "%s has no graph", job->command->kind->name);
    digest key = digest_of_message(job, &message->base);
    struct prepared *found = cache_find(graphs, key);
    if (found) {
        *prepared = job_own(job, found);
        return true;
    }
    if (!job_may_offload(job))
        return false;
    *prepared = job_own(job, refcount_new(&prepared_class, sizeof **prepared));
    (*prepared)->cached.key = key;
    (*prepared)->arena = plan_memory_arena(FRAME_ARENA_BYTES);
    (*prepared)->message = message;
    return job_offload(job, check_graph, *prepared);
}

/* Makes the object the command's output. Without a lease it gets no handle, but later commands can
 * still refer to it. */
static bool return_object(struct job *job, void *object, size_t host_bytes)
{
    struct command_output *output = job_add_output(job, object);
    if (!job->lease->anonymous)
        job_result(job, HANDLE)->handle = job_add_handle(job, output, host_bytes);
    return true;
}

static bool issue_prepare(struct job *job)
{
    struct prepared **prepared = job_command_data(job, sizeof *prepared);
    return prepare_graph(job, job->command->wire->prepare->graph, prepared) &&
           return_object(job, *prepared, (*prepared)->arena.held);
}

/* ---- Kernels ---- */

struct compile_state {
    const C32__V1__Compile *wire;
    struct client_kernel *kernel;
    struct device *device;
};

static void destroy_kernel(struct refcounted *object)
{
    arena_free(&((struct client_kernel *)object)->arena);
    free(object);
}

const struct refcount_class client_kernel_class = {"a kernel", destroy_kernel};

static void read_kernel(void *context)
{
    const struct compile_state *state = context;
    const C32__V1__Compile *wire = state->wire;
    struct arena *arena = &state->kernel->arena;
    if (strlen(wire->source) > MAX_KERNEL_SOURCE_BYTES ||
        wire->n_parameters > MAX_KERNEL_PARAMETERS)
        arena_fail(arena, STATUS_LIMIT, "a kernel may have %d bytes of source and %d parameters",
                   MAX_KERNEL_SOURCE_BYTES, MAX_KERNEL_PARAMETERS);
    if (!*wire->function)
        arena_fail(arena, STATUS_INVALID, "the kernel's function has no name");

    struct user_parameter *parameters = arena_new(arena, struct user_parameter, wire->n_parameters);
    for (size_t i = 0; i < wire->n_parameters; i++) {
        const C32__V1__Parameter *parameter = wire->parameters[i];
        if (!dtype_is_valid((int)parameter->dtype) || (unsigned)parameter->role > PARAMETER_SCALAR)
            arena_fail(arena, STATUS_INVALID, "parameter %zu has an unknown dtype or role", i);
        parameters[i] = (struct user_parameter){(int)parameter->role, (int)parameter->dtype};
    }
    struct user_kernel *kernel = &state->kernel->kernel;
    *kernel = (struct user_kernel){
        .source = wire->source,
        .function = arena_format(arena, "%s", wire->function),
        .parameter_count = (int)wire->n_parameters,
        .parameters = parameters,
    };
    kernel->source = signature_checked_source(arena, kernel);
}

_Static_assert((int)PARAMETER_OUTPUT == C32__V1__PARAMETER__ROLE__ROLE_OUTPUT &&
                   (int)PARAMETER_SCALAR == C32__V1__PARAMETER__ROLE__ROLE_SCALAR,
               "roles have their wire numbers");

static bool check_kernel(void *context, struct error *error)
{
    struct compile_state *state = context;
    struct device *device = state->device;
    return arena_guard(&state->kernel->arena, read_kernel, state, error) &&
           device->ops->check_kernel(device, &state->kernel->kernel, error);
}

static bool issue_compile(struct job *job)
{
    struct compile_state *state = job_command_data(job, sizeof *state);
    if (state->kernel)
        return return_object(job, state->kernel, state->kernel->arena.held);
    if (!job->service->options.allow_kernels)
        job_fail(job, STATUS_DENIED,
                 "this server runs no kernels from clients: start c32d with --allow-kernels");
    if (!job_may_offload(job))
        return false;
    const struct scheduler *scheduler = job->service->scheduler;
    const struct worker *gpu = scheduler_first_gpu(scheduler);
    state->device = (gpu ? gpu : scheduler->workers[0])->device;
    state->wire = job->command->wire->compile;
    state->kernel = job_own(job, refcount_new(&client_kernel_class, sizeof *state->kernel));
    state->kernel->arena.limit = FRAME_ARENA_BYTES;
    state->kernel->key = digest_of_message(job, &state->wire->base);
    return job_offload(job, check_kernel, state);
}

const struct command_kind prepare_command = {.name = "prepare", .issue = issue_prepare};
const struct command_kind compile_command = {"compile", issue_compile, .writes = true};
