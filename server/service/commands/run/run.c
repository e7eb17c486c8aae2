/* The run command: binds the inputs, finds or builds the plan, brings the inputs to the device,
 * and submits the tasks.
 *
 * A run is normally one task, and so is a repeat, which the compiler makes a loop. But a loop's
 * types and shapes are static. A step that changes a carried value's, as a first one does that
 * starts from a weak scalar, runs alone (server/compiler/passes/repeat.h). It is a *phase*, with
 * its own plan and task.
 *
 * A graph whose shapes depend on data runs in *stages* (server/compiler/graph/cut.h). Each is a
 * phase too, which must be done before the next can be planned. A repeat of such a graph goes
 * through all the stages at every step.
 *
 * A graph that rounds to complex32 has a plain and a scaled form (server/compiler/arrays/range.h).
 * A phase that turns out to have run in the wrong form is redone in the other, with the same seed,
 * before anything has seen its outputs. A repeat starts plain, and stays scaled from the first
 * phase whose values do not fit. A single run starts in the form that was right the last time.
 * A staged one starts plain, and is redone from its first stage. */
#include "server/service/commands/commands.h"
#include "server/service/commands/migrate.h"
#include "server/service/commands/run/carry.h"
#include "server/service/commands/run/in_place.h"
#include "server/service/commands/run/invocation.h"
#include "server/service/commands/run/outcome.h"
#include "server/service/commands/run/stages.h"
#include "server/service/commands/run/stream_state.h"

enum { MAX_PHASES = 8 };

struct phase {
    struct compiled *compiled;
    digest invariants_key;
    struct task *hoisted; /* computes the loop invariants, or is NULL */
    struct task *steps;
};

struct run_state {
    struct invocation invocation;
    struct worker *worker;
    struct migration migration;
    int migrated;
    uint64_t seed;
    struct compiled *compiled; /* for the next phase */
    bool building;
    LIST(struct phase) phases; /* of the current step, or steps */
    struct stages stages;
    struct report_totals totals; /* of the earlier steps */
    int unsteady_steps;          /* how many of those ran alone because a carried type changed */
    struct job_mark mark;        /* to which a loop rewinds the job after a step that ran alone */
    struct carried_arrays carry;
    uint8_t met;           /* where `until` arrives after a step that runs alone */
    uint64_t steps_before; /* steps that ran before the latest phase */
    bool awaiting_phase;   /* what comes next depends on the latest phase's results */
    task_list fetches;

    struct compiled *plain;       /* the plain form of the latest phase, unless it began scaled */
    bool scaled;                  /* the form in use */
    bool form_is_right;           /* an earlier attempt showed which form is needed */
    struct device_array **reused; /* the outputs of a phase that is to be redone, or NULL */
};

/* ---- Before the device ---- */

/* A client may change a borrowed array during a run. That only spoils its own results, except in a
 * routine: a sort, for one, could write out of bounds if its keys changed between two passes. */
static bool may_read_borrowed(const struct compiled *compiled)
{
    return !compiled->main.has_routine && !compiled->hoisted.has_routine &&
           !compiled->lowered->staged;
}

static bool migrate_inputs(struct job *job, struct run_state *run)
{
    struct invocation *invocation = &run->invocation;
    for (; run->migrated < invocation->graph->inputs.count; run->migrated++) {
        struct device_array *array = invocation_array(invocation, run->migrated);
        if (!array)
            continue;
        if (!(array = migrate_array(job, &run->migration, array, run->worker)))
            return false;
        if (array->lender && !may_read_borrowed(run->compiled) &&
            !(array = migrate_borrowed(job, array)))
            return false;
        invocation->objects[run->migrated] = &array->base;
    }
    return true;
}

static bool build(void *context, struct error *error)
{
    const struct run_state *run = context;
    return compiled_build(run->compiled, run->invocation.graph, run->invocation.bindings,
                          run->invocation.repeat, &run->stages.answers, error);
}

static bool find_form(struct job *job, struct run_state *run)
{
    if (run->building)
        compiled_publish(run->compiled);
    run->building = false;
    if (run->compiled)
        return true;
    digest key = stages_key(&run->stages, invocation_key(job, &run->invocation, run->scaled));
    for (struct compiled *found; (found = cache_find(&run->worker->plans, key));) {
        job_own(job, found);
        size_t bytes = scalar_slot_count(&found->lowered->scalars) * sizeof(union number);
        if (compiled_suits(found, run->invocation.bindings, job_scratch(job, bytes), &key)) {
            run->worker->counters.plan_hits++;
            run->compiled = found;
            return true;
        }
    }
    if (!job_may_offload(job))
        return false;
    run->worker->counters.plan_misses++;
    run->compiled = job_own(job, compiled_new(run->worker, key, run->scaled));
    run->building = true;
    return job_offload(job, build, run);
}

static bool find_plan(struct job *job, struct run_state *run)
{
    if (!find_form(job, run))
        return false;
    if (run->scaled || run->form_is_right)
        return true;
    run->plain = run->compiled;
    if (run->plain->latest_fit != FIT_SCALED || run->invocation.wire->loop ||
        run->plain->lowered->staged)
        return true;
    run->scaled = true;
    run->compiled = NULL;
    return find_form(job, run);
}

/* ---- Tasks ---- */

/* The scalars of the next phase, by slot. */
static union number *evaluate_scalars(struct job *job, const struct run_state *run)
{
    const struct scalar_program *program = &run->compiled->lowered->scalars;
    union number *slots = job_new(job, union number, scalar_slot_count(program));
    scalars_evaluate(program, run->invocation.bindings, slots);
    slots[RUN_SEED].i = (int64_t)run->seed;
    slots[RUN_STEP].i = (int64_t)run->steps_before;
    return slots;
}

/* The task's outputs are the `reused` arrays or, if that is NULL, new ones. */
static struct task *new_run(struct job *job, struct run_state *run, struct loaded_plan *loaded,
                            struct device_array **reused)
{
    const struct program *program = loaded->plan->program;
    struct task *task = task_run(&job->arena, loaded);
    task->execution.cursor.scalars = evaluate_scalars(job, run);
    for (int i = 0; i < program->outputs.count; i++) {
        const struct array_type *type = &program->outputs.items[i].type;
        if (reused)
            array_reset(reused[i], type);
        task->execution.outputs[i] = reused ? reused[i] : job_new_array(job, run->worker, type);
    }
    return task;
}

static struct device_array *hoisted_input(const struct run_state *run, int input)
{
    bool read = run->compiled->lowered->hoisted->inputs.items[input].dtype != DTYPE_NONE;
    return read ? invocation_array(&run->invocation, input) : NULL;
}

/* A digest of the arrays and the scalars that the hoisted program reads. */
static digest invariants_key(struct job *job, const struct run_state *run,
                             const union number *scalars)
{
    const struct program *hoisted = run->compiled->lowered->hoisted;
    LIST(union number) words = {0};
    for (int i = 0; i < run->invocation.graph->inputs.count; i++)
        if (hoisted_input(run, i))
            list_push(&job->arena, &words,
                      number_zero_padded(
                          (union number){.i = (int64_t)hoisted_input(run, i)->serial}, SCALAR_INT));
    for (int i = 0; i < hoisted->values.count; i++)
        if (hoisted->values.items[i]->primitive == PRIM_SCALAR)
            list_push(&job->arena, &words, scalars[hoisted->values.items[i]->scalar]);
    return digest_of(words.items, words.count * sizeof *words.items);
}

/* Finds the loop invariants: cached from an earlier run on the same inputs, or from a new task. */
static void find_invariants(struct job *job, struct run_state *run, struct phase *phase,
                            struct device_array **invariants)
{
    int inputs = run->invocation.graph->inputs.count;
    phase->invariants_key = invariants_key(job, run, phase->steps->execution.cursor.scalars);

    struct device_array **found = phase->compiled->invariants;
    if (!compiled_has_invariants(phase->compiled, phase->invariants_key)) {
        phase->hoisted = new_run(job, run, &phase->compiled->hoisted, NULL);
        for (int i = 0; i < inputs; i++)
            phase->hoisted->execution.inputs[i] = hoisted_input(run, i);
        found = phase->hoisted->execution.outputs;
    }
    for (int i = 0; i < phase->compiled->lowered->hoisted->outputs.count; i++)
        invariants[i] = job_hold(job, found[i]);
}

static struct phase new_phase(struct job *job, struct run_state *run)
{
    const struct invocation *invocation = &run->invocation;
    struct phase phase = {.compiled = run->compiled};
    phase.steps = new_run(job, run, &run->compiled->main, run->reused);
    struct task_execution *execution = &phase.steps->execution;
    int inputs = invocation->graph->inputs.count;
    for (int i = 0; i < inputs; i++)
        execution->inputs[i] = invocation_array(invocation, i);
    for (int i = 0; i < run->stages.kept.count; i++)
        execution->inputs[inputs++] = run->stages.kept.items[i];
    if (!run->reused)
        in_place_choose_inputs(job, invocation, run->compiled, execution);
    in_place_lend_destinations(job, invocation, run->compiled, execution);
    if (invocation->wire->loop)
        execution->cursor.repeats = invocation->wire->loop->count - run->steps_before;
    execution->cursor.stops_at_misfit = !run->scaled && !run->form_is_right;
    if (run->compiled->lowered->hoisted)
        find_invariants(job, run, &phase, execution->inputs + inputs);
    return phase;
}

static struct phase *latest(struct run_state *run)
{
    return &run->phases.items[run->phases.count - 1];
}

static void submit_all(struct job *job, struct run_state *run, const task_list *tasks)
{
    for (int i = 0; i < tasks->count; i++)
        job_submit(job, run->worker, tasks->items[i]);
}

/* Submits `tasks` and then the downloads. If a destination is invalid, nothing is submitted. A redo
 * reuses the destinations. */
static void deliver_after(struct job *job, struct run_state *run, task_list *tasks)
{
    const struct phase *last = latest(run);
    const struct lowered *lowered = last->compiled->lowered;
    if (!job->command->result.outcome) {
        C32__V1__Outcome *outcome = job_result(job, OUTCOME)->outcome =
            outcome_start(job, run->invocation.wire, lowered, last->steps, &run->fetches);
        outcome->stream =
            stream_progress(job, &run->invocation, lowered, last->steps->execution.outputs);
    }
    for (int i = 0; i < lowered->program->outputs.count; i++) {
        struct device_array *output = last->steps->execution.outputs[i];
        if (output->type.scaled)
            list_push(&job->arena, tasks, task_exponent(&job->arena, TASK_DOWNLOAD, output));
    }
    for (int i = 0; i < run->fetches.count; i++)
        list_push(&job->arena, tasks,
                  task_transfer(&job->arena, run->fetches.items[i]->kind,
                                run->fetches.items[i]->transfer));
    submit_all(job, run, tasks);
    job->command->tentative = last->compiled->main.may_misfit;
}

/* Whether later commands should wait until the form of the next phase has proved right. They
 * would hold memory that a redo needs, which is likely at a plan's first run. And they may use the
 * shared memory that a redo would write again. */
static bool must_prove_form(const struct run_state *run)
{
    const C32__V1__Run *wire = run->invocation.wire;
    if (!run->compiled->main.may_misfit || run->form_is_right)
        return false;
    for (size_t i = 0; i < wire->n_destinations; i++)
        if (wire->destinations[i]->into)
            return true;
    return wire->loop || run->compiled->lowered->staged || run->plain->latest_fit == FIT_UNKNOWN;
}

static struct task *fetch_until(struct job *job, struct run_state *run)
{
    struct device_array *until =
        latest(run)->steps->execution.outputs[run->invocation.repeat->until];
    return task_transfer(&job->arena, TASK_DOWNLOAD,
                         (struct transfer){until, 0, sizeof run->met, .host = &run->met});
}

/* False if the command must wait until the phase is done. */
static bool start_phase(struct job *job, struct run_state *run)
{
    const struct invocation *invocation = &run->invocation;
    const C32__V1__Loop *loop = invocation->wire->loop;
    const struct lowered *lowered = run->compiled->lowered;
    if (!lowered->cut)
        invocation_check(job, invocation, lowered);
    bool alone = loop && !lowered->repeats;
    run->awaiting_phase = lowered->cut || alone || must_prove_form(run);
    list_push(&job->arena, &run->phases, new_phase(job, run));
    run->compiled = NULL;
    run->reused = NULL;

    const struct phase *phase = latest(run);
    if (loop)
        job->loop = (struct progress){alone ? NULL : phase->steps, run->steps_before, loop->count};
    task_list tasks = {0};
    if (phase->hoisted)
        list_push(&job->arena, &tasks, phase->hoisted);
    list_push(&job->arena, &tasks, phase->steps);
    if (lowered->cut)
        list_push(&job->arena, &tasks, stages_fetch_answer(job, &run->stages, phase->steps));
    else if (alone && invocation->repeat->until != NONE)
        list_push(&job->arena, &tasks, fetch_until(job, run));
    if (run->awaiting_phase)
        submit_all(job, run, &tasks);
    else
        deliver_after(job, run, &tasks);
    return !run->awaiting_phase;
}

/* Call it when the latest phase is done. If that ran in the wrong form, removes it so that it will
 * be redone, and returns true. */
static bool needs_redo(struct run_state *run)
{
    const struct task_execution *execution = &latest(run)->steps->execution;
    if (run->form_is_right)
        return false;
    run->plain->latest_fit = execution->cursor.misfit ? FIT_SCALED : FIT_PLAIN;
    if (execution->cursor.misfit == run->scaled)
        return false;
    run->scaled = execution->cursor.misfit;
    run->form_is_right = true;
    if (latest(run)->compiled->lowered->staged) {
        /* Nothing has been delivered, and the other form may give other shapes. */
        for (int i = 0; i < latest(run)->compiled->lowered->program->outputs.count; i++)
            array_reset(execution->outputs[i], &execution->outputs[i]->type);
        stages_restart(&run->stages);
    } else {
        run->reused = execution->outputs;
    }
    run->phases.count = 0;
    return true;
}

/* Keeps the invariants of a phase that is done, if another run or step may want them. */
static void keep_invariants(const struct run_state *run, const struct phase *phase)
{
    const C32__V1__Run *wire = run->invocation.wire;
    const struct lowered *lowered = phase->compiled->lowered;
    if (phase->hoisted && (wire->stream || *wire->chunked || lowered->hoisted_across_runs ||
                           (wire->loop && lowered->staged)))
        compiled_keep_invariants(phase->compiled, phase->invariants_key,
                                 phase->hoisted->execution.outputs);
}

/* Once the phases are done, and will not be redone. */
static void total_phases(struct job *job, struct run_state *run)
{
    for (int i = 0; i < run->phases.count; i++) {
        const struct phase *phase = &run->phases.items[i];
        if (phase->hoisted)
            report_totals_add(job, &run->totals, phase->hoisted, false);
        report_totals_add(job, &run->totals, phase->steps, !phase->compiled->lowered->cut);
        keep_invariants(run, phase);
    }
}

static bool has_ended(struct run_state *run)
{
    const C32__V1__Loop *loop = run->invocation.wire->loop;
    return !loop || latest(run)->compiled->lowered->repeats || run->met ||
           run->steps_before + 1 == loop->count;
}

static void carry_over(struct job *job, struct run_state *run)
{
    const struct phase *phase = latest(run);
    if (!phase->compiled->lowered->staged && ++run->unsteady_steps == MAX_PHASES)
        job_fail(job, STATUS_INVALID, "a carried value changes its shape at every step");
    carry_rebind(job, &run->carry, &run->invocation, phase->compiled->lowered,
                 phase->steps->execution.outputs);
    run->steps_before++;
}

/* Frees what a step of a loop has used, so that a long loop of stages needs no more than a short
 * one. The totals must survive, so the mark moves whenever they have grown. */
static void forget_step(struct job *job, struct run_state *run)
{
    int known_checks = run->totals.checks.count;
    total_phases(job, run);
    stages_restart(&run->stages);
    memset(&run->phases, 0, sizeof run->phases);
    job->loop.task = NULL;
    job->loop.before = run->steps_before;
    if (run->steps_before == 1 || run->totals.checks.count > known_checks)
        run->mark = job_mark(job);
    else
        job_rewind(job, run->mark);
}

/* Call it when the latest phase is done, and was in the right form. True if the run has ended. */
static bool end_phase(struct job *job, struct run_state *run)
{
    const struct cut *cut = latest(run)->compiled->lowered->cut;
    if (cut) {
        stages_advance(job, &run->stages, cut, latest(run)->steps);
        return false;
    }
    if (has_ended(run)) {
        deliver_after(job, run, &(task_list){0});
        return true;
    }
    carry_over(job, run);
    forget_step(job, run);
    return false;
}

static bool issue_run(struct job *job)
{
    struct run_state *run = job_command_data(job, sizeof *run);
    if (!run->worker) {
        run->invocation.wire = job->command->wire->run;
        if (!invocation_bind(job, &run->invocation))
            return false;
        run->worker = invocation_choose_worker(job, &run->invocation);
        run->seed = worker_next_seed(run->worker);
    }
    if (run->awaiting_phase) {
        if (!job_is_caught_up(job))
            return false;
        run->awaiting_phase = false;
        if (!needs_redo(run) && end_phase(job, run))
            return true;
    }
    return find_plan(job, run) && migrate_inputs(job, run) && job_may_use(job, run->worker) &&
           (run->reused || in_place_is_ready(job, &run->invocation, run->compiled)) &&
           start_phase(job, run);
}

/* ---- After the device ---- */

static bool confirm_run(struct job *job)
{
    struct run_state *run = job->command->data;
    if (!run->reused && !needs_redo(run))
        return true;
    if (job_pause(job) && find_plan(job, run))
        start_phase(job, run);
    return false;
}

/* An output whose exponent is 0 is stored unscaled, even if the scaled form computed it. */
static void drop_needless_exponents(const struct task_execution *execution)
{
    const struct program *program = execution->loaded->plan->program;
    for (int i = 0; i < program->outputs.count; i++)
        if (program->outputs.items[i].keeps_range && !execution->outputs[i]->exponent)
            execution->outputs[i]->type.scaled = false;
}

static void complete_run(struct job *job)
{
    struct run_state *run = job->command->data;
    C32__V1__Outcome *outcome = job->command->result.outcome;
    total_phases(job, run);
    outcome_finish(job, outcome, &run->totals);

    const struct phase *last = latest(run);
    drop_needless_exponents(&last->steps->execution);
    if (run->invocation.wire->loop) {
        const struct run_cursor *cursor = &last->steps->execution.cursor;
        bool repeats = last->compiled->lowered->repeats;
        outcome->steps = run->steps_before + (repeats ? cursor->repeated : 1);
        outcome->met = repeats ? cursor->met : run->met;
    }
}

static void clean_up_run(struct command_state *command, bool committed)
{
    (void)committed;
    const struct run_state *run = command->data;
    carry_release(&run->carry);
}

const struct command_kind run_command = {"run", issue_run, confirm_run, .complete = complete_run,
                                         .clean_up = clean_up_run};
