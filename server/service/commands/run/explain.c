/* The explain command: plans a graph as run would, but prints the plan instead of running it. */
#include <stdlib.h>
#include <string.h>

#include "server/backend/cuda/codegen/generator.h"
#include "server/compiler/plan/text.h"
#include "server/compiler/timing/timing.h"
#include "server/service/commands/commands.h"
#include "server/service/commands/run/invocation.h"
#include "server/service/commands/run/stream_state.h"

enum { MAX_TEXT_BYTES = 4 << 20 };

struct planned_stage {
    const struct lowered *lowered;
    struct part {
        const struct plan *plan;
        const char *steps;
        struct text actions;
        /* The costs are those of one step for a repeat, and so of its loop. Otherwise NULL. */
        const struct planned_loop *repeat;
        int kernels;
    } main, hoisted;
};

/* The plans and their text, which are made on the thread pool. */
struct planned {
    struct refcounted base;
    struct arena arena;
    const struct invocation *invocation;
    struct target target;
    bool with_source;

    LIST(struct planned_stage) stages;
    answer_list guesses;
    /* The last stage. NULL if the guesses do not suit the graph, and then `obstacle` says why. */
    const struct lowered *lowered;
    struct error obstacle;
};

struct explain_state {
    struct invocation invocation;
    struct planned *planned;
};

struct kernel_listing {
    struct planned *planned;
    struct part *part;
};

/* Lists the actions of a section on a GPU. Returns how many kernels it has. */
static int list_section(const struct kernel_listing *listing, const struct plan *section)
{
    struct planned *planned = listing->planned;
    struct arena *arena = &planned->arena;
    if (!planned->target.architecture)
        return section->steps.count;
    struct error error;
    const struct recipe *recipe = recipe_write(arena, section, &planned->target, &error);
    const char *actions = recipe ? recipe_print(arena, recipe, planned->with_source, &error) : NULL;
    if (!actions)
        arena_fail(arena, error.status, "%s", error.text);
    text_add(&listing->part->actions, "%.*s", MAX_TEXT_BYTES, actions);
    return recipe->actions.count;
}

/* The same for a whole plan, in which the kernels of a loop's body count once. */
static int list_plan(const struct kernel_listing *listing, const struct plan *plan)
{
    int all = 0, repeated = NONE;
    for (int next = 0; next <= plan->steps.count; next++) {
        struct plan section = plan_section(plan, next);
        all += list_section(listing, &section);
        if ((next += section.steps.count) == plan->steps.count)
            break;
        const struct planned_loop *loop = plan->steps.items[next].loop;
        int body = list_plan(listing, loop->step);
        all += body;
        if (loop->loop->repeats) {
            listing->part->repeat = loop;
            repeated = body;
        }
    }
    return repeated == NONE ? all : repeated;
}

static void list_kernels(void *context)
{
    const struct kernel_listing *listing = context;
    listing->part->actions = text_new(&listing->planned->arena);
    listing->part->kernels = list_plan(listing, listing->part->plan);
}

static bool plan_part(struct planned *planned, const struct program *program, struct part *part,
                      struct error *error)
{
    struct arena *arena = &planned->arena;
    if (!(part->plan = plan_build(arena, program, &planned->target, error)) ||
        !(part->steps = plan_print(arena, part->plan, error)))
        return false;
    return arena_guard(arena, list_kernels, &(struct kernel_listing){planned, part}, error);
}

static void add_stage(void *context)
{
    struct planned *planned = context;
    list_push(&planned->arena, &planned->stages, {.lowered = planned->lowered});
    if (planned->lowered->cut)
        list_push(&planned->arena, &planned->guesses,
                  {planned->lowered->cut->guess, planned->lowered->cut});
}

/* Nothing is run, so each stage after a cut is planned for a guess at its answer. */
static bool plan_for_explain(void *context, struct error *error)
{
    struct planned *planned = context;
    const struct invocation *invocation = planned->invocation;
    do {
        planned->lowered =
            graph_lower_stage(&planned->arena, invocation->graph, invocation->bindings,
                              &planned->target, invocation->repeat, false, &planned->guesses,
                              planned->stages.count ? &planned->obstacle : error);
        if (!planned->lowered)
            return planned->stages.count > 0;
        if (!arena_guard(&planned->arena, add_stage, planned, error))
            return false;
        struct planned_stage *stage = &planned->stages.items[planned->stages.count - 1];
        const struct program *hoisted = stage->lowered->hoisted;
        if (!plan_part(planned, stage->lowered->program, &stage->main, error) ||
            (hoisted && !plan_part(planned, hoisted, &stage->hoisted, error)))
            return false;
    } while (planned->lowered->cut);
    return true;
}

static struct target choose_target(struct job *job, const struct invocation *invocation)
{
    const char *name = job->command->wire->explain->target;
    const struct worker *gpu = scheduler_first_gpu(job->service->scheduler);
    if (!*name)
        return invocation_choose_worker(job, invocation)->device->target;
    if (strcmp(name, "cpu") == 0)
        return job->service->options.cpu_target;
    if (strcmp(name, "cuda") == 0)
        return gpu ? gpu->device->target : recipe_default_target();
    job_fail(job, STATUS_INVALID, "unknown target '%.32s': there are cuda and cpu", name);
}

static void destroy_planned(struct refcounted *object)
{
    arena_free(&((struct planned *)object)->arena);
    free(object);
}

static C32__V1__Array **describe(struct job *job, const char *const *names,
                                 const struct description *values, int count, size_t *described)
{
    C32__V1__Array **arrays = job_new(job, C32__V1__Array *, count);
    for (int i = 0; i < count; i++) {
        if (values[i].type.dtype == DTYPE_NONE)
            continue;
        C32__V1__Array *wire = arrays[(*described)++] = job_describe_type(job, &values[i].type, 0);
        wire->name = arena_format(&job->arena, "%s", names[i]);
        wire->weak = values[i].weak;
        wire->origin = values[i].origin;
        wire->continuous = values[i].share.continuous;
        wire->absent = values[i].share.absent;
    }
    return arrays;
}

/* Gives a timing to each input whose binding asks for one. */
static void follow_time(struct job *job, struct invocation *invocation)
{
    const struct graph *graph = invocation->graph;
    for (size_t i = 0; i < invocation->wire->n_bindings; i++) {
        const C32__V1__Binding *wire = invocation->wire->bindings[i];
        for (int input = 0; wire->n_time_steps && input < graph->inputs.count; input++) {
            if (strcmp(graph->inputs.items[input], wire->name) != 0)
                continue;
            struct binding *binding = &invocation->bindings[input];
            const struct shape *shape = &binding->type.shape;
            bool fits = binding->kind == BINDING_ARRAY && wire->n_time_steps == (size_t)shape->rank;
            for (int axis = 0; fits && axis < shape->rank; axis++)
                fits = wire->time_steps[axis] >= 0;
            if (!fits)
                job_fail(job, STATUS_INVALID,
                         "'%.64s' must be an array, with a time step of 0 or more for each axis",
                         wire->name);
            struct timing *timing = job_new(job, struct timing, 1);
            *timing = timing_of_input(input, wire->time_steps, shape);
            binding->timing = timing;
        }
    }
}

static C32__V1__Timing *describe_timing(struct job *job, const struct planned *planned, int output,
                                        const struct timing *timing)
{
    C32__V1__Timing *wire = job_message(job, C32__V1__Timing, c32__v1__timing__descriptor);
    wire->output = (uint32_t)output;
    wire->input =
        arena_format(&job->arena, "%s", planned->invocation->graph->inputs.items[timing->input]);
    wire->n_steps = (size_t)planned->lowered->outputs[output].type.shape.rank;
    wire->steps = job_new(job, int64_t, wire->n_steps);
    for (size_t axis = 0; axis < wire->n_steps; axis++)
        wire->steps[axis] = timing_axes(timing) >> axis & 1 ? timing->steps[axis] : 0;
    wire->divisor = timing->divisor;
    wire->begin = timing->begin;
    wire->end = timing->end;
    if (!timing_axes(timing))
        return wire;
    wire->keeps_frequency = timing->keeps_frequency && !timing->spectral;
    wire->mirrored = wire->keeps_frequency && timing->mirrored;
    if ((wire->located = timing->located)) {
        wire->earliest = timing->earliest;
        wire->latest = timing->latest;
        wire->period = timing->period;
    }
    return wire;
}

static void add_timings(struct job *job, const struct planned *planned, C32__V1__Explanation *wire)
{
    LIST(C32__V1__Timing *) timings = {0};
    for (int i = 0; i < planned->invocation->graph->outputs.count; i++)
        for (const struct timing *timing = planned->lowered->timings[i]; timing;
             timing = timing->next)
            list_push(&job->arena, &timings, describe_timing(job, planned, i, timing));
    wire->timings = timings.items;
    wire->n_timings = (size_t)timings.count;
}

static void print_stage(struct text *text, const struct planned_stage *stage)
{
    const struct part *main = &stage->main, *hoisted = &stage->hoisted;
    const struct cut *cut = stage->lowered->cut;
    if (hoisted->plan)
        text_add(text, "Once:\n%s%.*s\nAt every %s:\n", hoisted->steps, MAX_TEXT_BYTES,
                 text_string(&hoisted->actions),
                 stage->lowered->hoisted_across_runs ? "run" : "step");
    text_add(text, "%s%.*s", main->steps, MAX_TEXT_BYTES, text_string(&main->actions));
    if (!cut)
        return;
    enum scalar type = stage->lowered->program->outputs.items[0].value->type;
    text_add(text,
             "\nCut at %s, which needs a number that depends on data. Supposing that is %.0f:\n",
             cut->place, number_convert(cut->guess, type, SCALAR_DOUBLE).d);
}

static char *print(struct job *job, const struct planned *planned)
{
    struct text text = text_new(&job->arena);
    for (int i = 0; i < planned->stages.count && text.length <= MAX_TEXT_BYTES; i++)
        print_stage(&text, &planned->stages.items[i]);
    if (!planned->lowered)
        text_add(&text, "the rest could not run: %s\n", planned->obstacle.text);
    static const char ending[] = "\n(cut short)\n";
    if (text.length > MAX_TEXT_BYTES)
        memcpy(text.bytes + MAX_TEXT_BYTES - sizeof ending, ending, sizeof ending);
    return (char *)text_string(&text);
}

/* The bytes of the arrays that a run, or a loop's later step, must copy before it updates them. */
static uint64_t copied_bytes(const struct invocation *invocation, const struct planned_stage *stage)
{
    const struct planned_loop *repeat = stage->main.repeat;
    const struct plan *plan = repeat ? repeat->step : stage->main.plan;
    uint64_t bytes = 0;
    for (int i = 0; i < plan->program->outputs.count; i++) {
        int input = plan->output_base[i];
        bool in_place = input == NONE;
        if (!in_place && repeat) {
            in_place = input == i && repeat->alternates.items[i] == NONE;
        } else if (!in_place && !stage->lowered->cut && input < invocation->graph->inputs.count) {
            const struct binding *binding = &invocation->bindings[input];
            bool carried = binding->loop_variance == LOOP_CARRIED && binding->carried_from == i;
            in_place = invocation->wire->loop
                           ? carried
                           : (carried || invocation_consumes(invocation, input)) &&
                                 !program_may_misfit(plan->program);
        }
        bytes += in_place ? 0 : array_data_bytes(&plan->program->outputs.items[i].type);
    }
    return bytes;
}

static void add_costs(const struct planned *planned, C32__V1__Explanation *wire)
{
    for (int i = 0; i < planned->stages.count; i++) {
        const struct part *main = &planned->stages.items[i].main;
        const struct plan *hoisted = planned->stages.items[i].hoisted.plan;
        wire->kernels += (uint32_t)main->kernels;
        wire->bytes_moved += (main->repeat ? main->repeat->step : main->plan)->bytes_moved +
                             2 * copied_bytes(planned->invocation, &planned->stages.items[i]);
        wire->peak_bytes += main->plan->peak_bytes + (hoisted ? hoisted->peak_bytes : 0);
    }
}

static C32__V1__Explanation *explanation(struct job *job, const struct planned *planned)
{
    const struct graph *graph = planned->invocation->graph;
    const struct lowered *lowered = planned->lowered;
    C32__V1__Explanation *wire =
        job_message(job, C32__V1__Explanation, c32__v1__explanation__descriptor);
    wire->text = print(job, planned);
    wire->target = (char *)planned->target.name;
    wire->cuts = (uint32_t)planned->guesses.count;
    add_costs(planned, wire);
    if (!lowered)
        return wire;
    wire->outputs = describe(job, graph->outputs.items, lowered->outputs, graph->outputs.count,
                             &wire->n_outputs);
    wire->labels =
        describe(job, graph->labels.items, lowered->labels, graph->labels.count, &wire->n_labels);
    add_timings(job, planned, wire);
    wire->stream = stream_progress(job, planned->invocation, lowered, NULL);
    wire->warnings = job_new(job, char *, lowered->warnings.count);
    for (int i = 0; i < lowered->warnings.count; i++)
        wire->warnings[wire->n_warnings++] =
            arena_format(&job->arena, "%s", lowered->warnings.items[i]);
    return wire;
}

/* Refuses a name that the run could not bind, so that a client learns of it before any work. */
static void check_names(struct job *job, const C32__V1__Run *run)
{
    for (size_t i = 0; i < run->n_destinations; i++)
        if (*run->destinations[i]->name)
            job_reserve_name(job, run->destinations[i]->name);
}

static bool issue_explain(struct job *job)
{
    static const struct refcount_class planned_class = {"an explanation", destroy_planned};
    const C32__V1__Explain *wire = job->command->wire->explain;
    struct explain_state *state = job_command_data(job, sizeof *state);
    if (state->planned) {
        if (!state->planned->guesses.count)
            invocation_check(job, &state->invocation, state->planned->lowered);
        job_result(job, EXPLANATION)->explanation = explanation(job, state->planned);
        return true;
    }
    if (!wire->run)
        job_fail(job, STATUS_INVALID, "explain has no run");
    state->invocation.wire = wire->run;
    state->invocation.explaining = true;
    if (!invocation_bind(job, &state->invocation) || !job_may_offload(job))
        return false;
    follow_time(job, &state->invocation);
    check_names(job, state->invocation.wire);
    struct planned *planned = state->planned =
        job_own(job, refcount_new(&planned_class, sizeof *planned));
    planned->arena = plan_memory_arena(PLANNING_ARENA_BYTES);
    planned->invocation = &state->invocation;
    planned->target = choose_target(job, &state->invocation);
    planned->with_source = wire->source;
    return job_offload(job, plan_for_explain, planned);
}

const struct command_kind explain_command = {"explain", issue_explain, .barrier = true};
