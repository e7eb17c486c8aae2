#include "server/service/commands/run/in_place.h"

#include "server/service/commands/commands.h"

/* A run does not wait for earlier commands in order to overwrite a smaller array. */
enum { LEAST_AWAITED_BYTES = 1 << 20 };

/* The input's array if it is consumed, and the next phase may overwrite it to make that output once
 * nobody else holds it. Otherwise NULL. A redo needs the inputs as they were, and so do later
 * stages and steps. */
static struct device_array *expendable(const struct invocation *invocation,
                                       const struct compiled *compiled, int input, int output)
{
    if (input == NONE || input >= invocation->graph->inputs.count || compiled->lowered->cut ||
        compiled->main.may_misfit || !invocation_consumes(invocation, input))
        return NULL;
    const struct binding *binding = &invocation->bindings[input];
    bool replaced = binding->loop_variance == LOOP_CARRIED && binding->carried_from == output &&
                    input == compiled->main.plan->output_base[output];
    bool is_last = !invocation->wire->loop || compiled->lowered->repeats;
    return replaced || is_last ? invocation_array(invocation, input) : NULL;
}

static bool is_worth_awaiting(const struct device_array *array)
{
    return array && array_data_bytes(&array->type) >= LEAST_AWAITED_BYTES;
}

/* An update always waits, since a copy would cost more than its patch. Any other output saves only
 * memory, so it waits for uploads, but not for a run, after which the device would be idle. */
bool in_place_is_ready(const struct job *job, const struct invocation *invocation,
                       const struct compiled *compiled)
{
    if (job_is_caught_up(job))
        return true;
    const struct plan *plan = compiled->main.plan;
    bool follows_run = false;
    for (int i = job->committed; i < job->issued; i++)
        follows_run |= job->commands[i].kind == &run_command;
    for (int i = 0; i < plan->program->outputs.count; i++) {
        if (is_worth_awaiting(expendable(invocation, compiled, plan->output_base[i], i)))
            return false;
        for (int j = 0; !follows_run && j < plan->reusable[i].inputs.count; j++)
            if (is_worth_awaiting(
                    expendable(invocation, compiled, plan->reusable[i].inputs.items[j], i)))
                return false;
    }
    return true;
}

/* The references to a consumed array that end with this command: its own, the handle's, and that of
 * an earlier command whose output it is the last to use. */
static int ending_references(const struct job *job, const struct device_array *array)
{
    int count = 2;
    for (const struct command_state *producer = job->command->last_use_of; producer;
         producer = producer->next_last_use)
        for (int i = 0; i < producer->outputs.count; i++)
            count += producer->outputs.items[i].object == &array->base;
    return count;
}

static bool may_overwrite(const struct job *job, const struct invocation *invocation,
                          const struct compiled *compiled, int input, int output)
{
    const struct device_array *array = expendable(invocation, compiled, input, output);
    return array && job_is_caught_up(job) &&
           array->base.references == ending_references(job, array) && !array->shared &&
           array->quota == job->task_queue.quota && !array->lender;
}

void in_place_choose_inputs(struct job *job, const struct invocation *invocation,
                            const struct compiled *compiled, const struct task_execution *execution)
{
    const struct plan *plan = compiled->main.plan;
    bool *is_taken = job_new(job, bool, plan->program->inputs.count);
    for (int i = 0; i < plan->program->outputs.count; i++) {
        if (may_overwrite(job, invocation, compiled, plan->output_base[i], i))
            execution->overwrites[i] = plan->output_base[i];
        /* An output that goes to a client's GPU memory needs none of its own. */
        const C32__V1__Run *wire = invocation->wire;
        bool goes_out = (size_t)i < wire->n_destinations && wire->destinations[i]->into;
        for (int j = 0; !goes_out && j < plan->reusable[i].inputs.count; j++) {
            int input = plan->reusable[i].inputs.items[j];
            if (!is_taken[input] && may_overwrite(job, invocation, compiled, input, i)) {
                is_taken[input] = true;
                execution->overwrites[i] = input;
                break;
            }
        }
    }
}

void in_place_lend_destinations(struct job *job, const struct invocation *invocation,
                                const struct compiled *compiled,
                                const struct task_execution *execution)
{
    const C32__V1__Run *wire = invocation->wire;
    const struct loaded_plan *plan = execution->loaded;
    if (plan->has_routine || plan->has_indices || wire->loop || compiled->lowered->cut ||
        &job->commands[job->command->last_user] != job->command)
        return;
    size_t outputs = (size_t)compiled->lowered->program->outputs.count;
    for (size_t i = 0; i < wire->n_destinations && i < outputs; i++) {
        const C32__V1__Destination *destination = wire->destinations[i];
        if (!destination->fetch || destination->keep || *destination->name ||
            execution->overwrites[i] != NONE)
            continue;
        struct gpu_span span = job_gpu_span(job, destination->into);
        if (gpu_span_can_hold(span, span.buffer.bytes, &execution->outputs[i]->type) &&
            span.owner->worker == execution->outputs[i]->worker)
            job_lend(job, span, execution->outputs[i]);
    }
}
