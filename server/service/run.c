/* The run command. A loop is one task, unless a carried value starts weak: then its type changes
 * with the first step, which therefore is a stretch of its own, with a plan of its own.
 *
 * A graph that rounds to complex32 has a plain and a scaled form (server/graph/range.h). A stretch
 * that turns out to have run in the wrong one is redone in the other, with the same seed, before
 * anything has seen its outputs. A loop starts plain, and stays scaled from its first misfit on. A
 * single run takes the form that was right the last time. */
#include "server/service/commands.h"
#include "server/service/invocation.h"
#include "server/service/move.h"
#include "server/service/outcome.h"

enum { MAX_STRETCHES = 8 };

/* Steps that share a plan. */
struct stretch {
    struct compiled *compiled;
    digest invariants_key;
    struct task *setup; /* or NULL */
    struct task *steps;
};

struct running {
    struct invocation invocation;
    struct worker *worker;
    struct move move;
    int moved;
    uint64_t seed;
    struct compiled *compiled; /* for the next stretch */
    bool building;
    LIST(struct stretch) stretches;
    uint64_t steps_before; /* the latest stretch */
    bool resting;          /* until the latest stretch is done, to decide what follows it */
    task_list fetches;

    struct compiled *plain; /* the plain form of the latest stretch, unless it began scaled */
    bool scaled;            /* the form in use */
    bool form_is_right;     /* a run has shown that */
    struct array **reused;  /* the outputs of a stretch that is to be redone, or NULL */
};

/* ---- Before the device ---- */

static bool move_inputs(struct job *job, struct running *run)
{
    struct invocation *invocation = &run->invocation;
    for (; run->moved < invocation->graph->inputs.count; run->moved++) {
        struct array *array = invocation_array(invocation, run->moved);
        if (!array)
            continue;
        if (!(array = move_array(job, &run->move, array, run->worker)))
            return false;
        invocation->objects[run->moved] = &array->object;
    }
    return true;
}

static bool build(void *context, struct error *error)
{
    const struct running *run = context;
    return compiled_build(run->compiled, run->invocation.graph, run->invocation.bindings, error);
}

static bool find_form(struct job *job, struct running *run)
{
    if (run->building)
        compiled_publish(run->compiled);
    run->building = false;
    if (run->compiled)
        return true;
    digest key = invocation_key(job, &run->invocation, run->scaled);
    struct compiled *found = cache_find(&run->worker->plans, key);
    if (found) {
        run->worker->counters.plan_hits++;
        run->compiled = job_own(job, found);
        return true;
    }
    if (!job_may_offload(job))
        return false;
    run->worker->counters.plan_misses++;
    run->compiled = job_own(job, compiled_new(run->worker, key, run->scaled));
    run->building = true;
    return job_offload(job, build, run);
}

static bool find_plan(struct job *job, struct running *run)
{
    if (!find_form(job, run))
        return false;
    if (run->scaled || run->form_is_right)
        return true;
    run->plain = run->compiled;
    if (run->plain->latest_fit != FIT_SCALED || run->invocation.wire->loop)
        return true;
    run->scaled = true;
    run->compiled = NULL;
    return find_form(job, run);
}

/* ---- Tasks ---- */

/* Its outputs are new arrays, or else the `reused` ones. */
static struct task *new_run(struct job *job, struct running *run, struct runnable *runnable,
                            uint64_t steps, struct array **reused)
{
    const struct program *program = runnable->executable->plan->program;
    struct task *task = task_run(&job->arena, runnable, steps);
    task->execution.seed = run->seed;
    for (int i = 0; i < program->outputs.count; i++) {
        const struct array_type *type = &program->outputs.items[i].type;
        if (reused)
            array_reset(reused[i], type);
        task->execution.outputs[i] = reused ? reused[i] : job_new_array(job, run->worker, type);
    }
    return task;
}

static struct array *setup_input(const struct running *run, int input)
{
    bool read = !run->compiled->lowered->setup_is_constant &&
                run->invocation.bindings[input].motion == MOTION_FIXED;
    return read ? invocation_array(&run->invocation, input) : NULL;
}

/* Fills in the outputs of the setup: from an earlier run on the same arrays, or from a new task. */
static void find_invariants(struct job *job, struct running *run, struct stretch *stretch,
                            struct array **invariants)
{
    int inputs = run->invocation.graph->inputs.count;
    uint64_t *serials = job_new(job, uint64_t, inputs);
    for (int i = 0; i < inputs; i++)
        serials[i] = setup_input(run, i) ? setup_input(run, i)->serial : 0;
    stretch->invariants_key = digest_of(serials, inputs * sizeof *serials);

    struct array **found = stretch->compiled->invariants;
    if (!compiled_has_invariants(stretch->compiled, stretch->invariants_key)) {
        stretch->setup = new_run(job, run, &stretch->compiled->setup, 1, NULL);
        for (int i = 0; i < inputs; i++)
            stretch->setup->execution.inputs[i] = setup_input(run, i);
        found = stretch->setup->execution.outputs;
    }
    for (int i = 0; i < stretch->compiled->lowered->setup->outputs.count; i++)
        invariants[i] = job_hold(job, found[i]);
}

/* Whether the next step can bind this one's carried outputs with no new plan. */
static bool is_steady(const struct invocation *invocation, const struct lowered *lowered)
{
    for (int i = 0; i < invocation->graph->inputs.count; i++) {
        const struct binding *binding = &invocation->bindings[i];
        if (binding->motion != MOTION_CARRIED)
            continue;
        const struct description *next = &lowered->outputs[binding->carried_from];
        if (binding->kind != BINDING_ARRAY || binding->weak != next->weak ||
            binding->type.dtype != next->type.dtype || binding->type.scaled != next->type.scaled ||
            !shape_equal(&binding->type.shape, &next->type.shape))
            return false;
    }
    return true;
}

static struct stretch new_stretch(struct job *job, struct running *run, uint64_t steps)
{
    const struct invocation *invocation = &run->invocation;
    struct stretch stretch = {.compiled = run->compiled};
    stretch.steps = new_run(job, run, &run->compiled->main, steps, run->reused);
    struct execution *execution = &stretch.steps->execution;
    int inputs = invocation->graph->inputs.count;
    for (int i = 0; i < inputs; i++) {
        const struct binding *binding = &invocation->bindings[i];
        execution->inputs[i] = i == invocation->iteration_input
                                   ? job_new_array(job, run->worker, &binding->type)
                                   : invocation_array(invocation, i);
        if (binding->motion == MOTION_CARRIED)
            execution->carried_to[binding->carried_from] = i;
    }
    execution->iteration_input = invocation->iteration_input;
    execution->first_iteration = (int64_t)run->steps_before;
    execution->until = invocation->until;
    execution->stops_at_misfit = !run->scaled && !run->form_is_right;
    if (run->compiled->lowered->setup)
        find_invariants(job, run, &stretch, execution->inputs + inputs);
    return stretch;
}

static struct stretch *latest(struct running *run)
{
    return &run->stretches.items[run->stretches.count - 1];
}

static void submit_all(struct job *job, struct running *run, const task_list *tasks)
{
    for (int i = 0; i < tasks->count; i++)
        job_submit(job, run->worker, tasks->items[i]);
}

/* Submits those tasks, and then the ones that deliver the outputs. Nothing starts if that fails.
 * After a redo, the outputs go to the same places again. */
static void deliver_after(struct job *job, struct running *run, task_list *tasks)
{
    const struct stretch *last = latest(run);
    const struct lowered *lowered = last->compiled->lowered;
    if (!job->order->result.outcome)
        job_result(job, OUTCOME)->outcome =
            outcome_start(job, run->invocation.wire, lowered, last->steps, &run->fetches);
    for (int i = 0; i < lowered->program->outputs.count; i++) {
        struct array *output = last->steps->execution.outputs[i];
        if (output->type.scaled)
            list_push(&job->arena, tasks, task_exponent(&job->arena, TASK_DOWNLOAD, output));
    }
    for (int i = 0; i < run->fetches.count; i++)
        list_push(&job->arena, tasks,
                  task_transfer(&job->arena, TASK_DOWNLOAD, run->fetches.items[i]->transfer));
    submit_all(job, run, tasks);
    job->order->tentative = last->compiled->main.may_misfit;
}

/* Whether later commands should wait until the form of the next stretch has proved right. They
 * would hold memory that a redo needs, which is likely at a plan's first run. And they may use the
 * shared memory that a redo would write again. */
static bool must_prove_form(const struct running *run)
{
    const C32__V1__Run *wire = run->invocation.wire;
    if (!run->compiled->main.may_misfit || run->form_is_right)
        return false;
    for (size_t i = 0; i < wire->n_destinations; i++)
        if (wire->destinations[i]->into)
            return true;
    return wire->loop || run->plain->latest_fit == FIT_UNKNOWN;
}

/* False if the command must rest until the stretch is done. */
static bool start_stretch(struct job *job, struct running *run)
{
    const struct invocation *invocation = &run->invocation;
    const C32__V1__Loop *loop = invocation->wire->loop;
    invocation_check(job, invocation, run->compiled->lowered);
    uint64_t left = loop ? loop->count - run->steps_before : 1;
    bool last = left == 1 || is_steady(invocation, run->compiled->lowered);
    run->resting = !last || must_prove_form(run);
    list_push(&job->arena, &run->stretches, new_stretch(job, run, last ? left : 1));
    run->compiled = NULL;
    run->reused = NULL;

    const struct stretch *stretch = latest(run);
    if (loop)
        job->loop = (struct progress){stretch->steps, run->steps_before, loop->count};
    task_list tasks = {0};
    if (stretch->setup)
        list_push(&job->arena, &tasks, stretch->setup);
    list_push(&job->arena, &tasks, stretch->steps);
    if (run->resting)
        submit_all(job, run, &tasks);
    else
        deliver_after(job, run, &tasks);
    return !run->resting;
}

/* Once the latest stretch is done. If its form was wrong, takes it back to be redone. */
static bool take_back_if_wrong(struct running *run)
{
    const struct execution *execution = &latest(run)->steps->execution;
    if (run->form_is_right)
        return false;
    run->plain->latest_fit = execution->misfit ? FIT_SCALED : FIT_PLAIN;
    if (execution->misfit == run->scaled)
        return false;
    run->scaled = execution->misfit;
    run->form_is_right = true;
    run->reused = execution->outputs;
    run->stretches.count--;
    return true;
}

static bool has_ended(struct running *run)
{
    const C32__V1__Loop *loop = run->invocation.wire->loop;
    const struct task *steps = latest(run)->steps;
    return !loop || steps->execution.met || run->steps_before + steps->finished == loop->count;
}

static void carry_over(struct job *job, struct running *run)
{
    struct invocation *invocation = &run->invocation;
    const struct stretch *stretch = latest(run);
    if (run->stretches.count == MAX_STRETCHES)
        job_fail(job, STATUS_INVALID, "a carried value changes its shape at every step");
    for (int i = 0; i < invocation->graph->inputs.count; i++) {
        struct binding *binding = &invocation->bindings[i];
        int output = binding->carried_from;
        if (binding->motion != MOTION_CARRIED)
            continue;
        struct array *array = stretch->steps->execution.outputs[output];
        const struct lowered *lowered = stretch->compiled->lowered;
        *binding =
            (struct binding){.type = array->type,
                             .weak = lowered->outputs[output].weak,
                             .keeps_range = lowered->program->outputs.items[output].keeps_range,
                             .motion = MOTION_CARRIED,
                             .carried_from = output};
        invocation->objects[i] = &array->object;
    }
    run->steps_before++;
}

static bool issue_run(struct job *job)
{
    struct running *run = job_state(job, sizeof *run);
    if (!run->worker) {
        run->invocation.wire = job->order->command->run;
        if (!invocation_bind(job, &run->invocation))
            return false;
        run->worker = invocation_place(job, &run->invocation);
        run->seed = worker_next_seed(run->worker);
    }
    if (run->resting) {
        if (!job_is_settled(job))
            return false;
        run->resting = false;
        if (!take_back_if_wrong(run)) {
            if (has_ended(run)) {
                deliver_after(job, run, &(task_list){0});
                return true;
            }
            carry_over(job, run);
        }
    }
    return find_plan(job, run) && move_inputs(job, run) && job_may_use(job, run->worker) &&
           start_stretch(job, run);
}

/* ---- After the device ---- */

static bool confirm_run(struct job *job)
{
    struct running *run = job->order->state;
    if (!run->reused && !take_back_if_wrong(run))
        return true;
    if (job_pause(job) && find_plan(job, run))
        start_stretch(job, run);
    return false;
}

/* An output that fits is plain, though the scaled form made it. */
static void drop_needless_exponents(const struct execution *execution)
{
    const struct program *program = execution->runnable->executable->plan->program;
    for (int i = 0; i < program->outputs.count; i++)
        if (program->outputs.items[i].keeps_range && !execution->outputs[i]->exponent)
            execution->outputs[i]->type.scaled = false;
}

static void conclude_run(struct job *job)
{
    struct running *run = job->order->state;
    C32__V1__Outcome *outcome = job->order->result.outcome;
    for (int i = 0; i < run->stretches.count; i++) {
        const struct stretch *stretch = &run->stretches.items[i];
        if (stretch->setup)
            outcome_add_report(job, outcome, stretch->setup, false);
        outcome_add_report(job, outcome, stretch->steps, true);
    }
    outcome_finish(job, outcome);

    const struct stretch *last = latest(run);
    drop_needless_exponents(&last->steps->execution);
    if (run->invocation.wire->loop) {
        outcome->steps = run->steps_before + last->steps->finished;
        outcome->met = last->steps->execution.met;
    }
    if (last->setup &&
        (*run->invocation.wire->chunked || last->compiled->lowered->setup_is_constant))
        compiled_keep_invariants(last->compiled, last->invariants_key,
                                 last->setup->execution.outputs);
}

const struct command_kind run_command = {"run", issue_run, confirm_run, .conclude = conclude_run};
