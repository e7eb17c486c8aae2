#include "server/service/commands/run/outcome.h"

#include <inttypes.h>
#include <string.h>

#include "server/service/commands/lookup.h"
#include "server/service/commands/outputs.h"

PRINTF_LIKE(3) static void warn(struct job *job, C32__V1__Outcome *outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(&job->arena, format, arguments);
    va_end(arguments);
    outcome->warnings =
        arena_grow(&job->arena, outcome->warnings, (int)outcome->n_warnings, sizeof text);
    outcome->warnings[outcome->n_warnings++] = text;
}

static void deliver(struct job *job, const C32__V1__Destination *destination,
                    struct command_output *output, C32__V1__Array *wire, task_list *tasks)
{
    struct device_array *array = (struct device_array *)output->object;
    size_t bytes = array_data_bytes(&array->type);
    bool too_large = destination->fetch && !destination->into &&
                     !reply_has_room(&job->reply, bytes) && !job->lease->anonymous;
    if (destination->keep || too_large) {
        output->handle = destination->handle;
        wire->handle = job_add_handle(job, output, 0);
    }
    if (*destination->name)
        job_bind_name(job, output, destination->name);
    if (destination->fetch && !too_large)
        list_push(&job->arena, tasks, job_fetch(job, array, 0, bytes, destination->into, wire));
}

C32__V1__Outcome *outcome_start(struct job *job, const C32__V1__Run *wire,
                                const struct lowered *lowered, const struct task *last,
                                task_list *tasks)
{
    size_t count = (size_t)(lowered->program->outputs.count - lowered->stream.array_count);
    if (wire->n_destinations > count)
        job_fail(job, STATUS_INVALID, "the run has %zu destinations for %zu outputs",
                 wire->n_destinations, count);
    C32__V1__Outcome *outcome = job_message(job, C32__V1__Outcome, c32__v1__outcome__descriptor);
    outcome->outputs = job_new(job, C32__V1__Array *, count);
    outcome->n_outputs = count;
    for (size_t i = 0; i < count; i++) {
        struct device_array *array = last->execution.outputs[i];
        C32__V1__Array *description = outcome->outputs[i] = job_describe(job, array);
        description->name =
            arena_format(&job->arena, "%s", lowered->program->outputs.items[i].name);
        description->keeps_range = lowered->program->outputs.items[i].keeps_range;
        description->weak = lowered->outputs[i].weak;
        description->origin = lowered->outputs[i].origin;
        description->continuous = lowered->outputs[i].share.continuous;
        description->absent = lowered->outputs[i].share.absent;
        struct command_output *output = job_add_output(job, array);
        if (i < wire->n_destinations)
            deliver(job, wire->destinations[i], output, description, tasks);
    }
    for (int i = 0; i < lowered->warnings.count; i++)
        warn(job, outcome, "%s", lowered->warnings.items[i]);
    return outcome;
}

/* Looks for the same check among the first `known`. */
static void add_check_total(struct job *job, struct report_totals *totals, int known,
                            const char *text, int64_t count)
{
    for (int i = 0; i < known; i++) {
        if (strcmp(totals->checks.items[i].text, text) == 0) {
            totals->checks.items[i].count += count;
            return;
        }
    }
    list_push(&job->arena, &totals->checks, {arena_format(&job->arena, "%s", text), count});
}

static void add_report(struct job *job, struct report_totals *totals,
                       const struct activation *activation, int output_count)
{
    const int64_t *report = activation->report;
    const struct plan *plan = activation->loaded->plan;
    for (int i = 0, known = totals->checks.count; i < plan->program->checks.count; i++)
        if (report[i] && !plan->program->checks.items[i].misfit)
            add_check_total(job, totals, known, plan->program->checks.items[i].text, report[i]);
    for (int i = 0; i < output_count; i++) {
        if (i == totals->outputs.count)
            list_push(&job->arena, &totals->outputs, {0});
        if (plan->output_report[i] == NONE)
            continue;
        const int64_t *words = report + plan->output_report[i];
        totals->outputs.items[i].overflows += (uint64_t)words[REPORT_OVERFLOWS];
        totals->outputs.items[i].underflow =
            words[REPORT_NONZERO] && !words[REPORT_NORMAL] && !words[REPORT_LARGE_ENOUGH];
    }
    for (int i = 0; i < activation->loaded->sections.count - 1; i++) {
        const struct activation *body = activation->bodies[i];
        add_report(job, totals, body, body->loop->loop->repeats ? output_count : 0);
    }
}

void report_totals_add(struct job *job, struct report_totals *totals, const struct task *task,
                       bool counts_outputs)
{
    const struct task_execution *run = &task->execution;
    add_report(job, totals, run->cursor.root,
               counts_outputs ? run->loaded->plan->program->outputs.count : 0);
}

static const char *advice_for(enum dtype dtype)
{
    if (dtype == DTYPE_COMPLEX32)
        return "astype keeps the range only with scale=\"auto\"";
    return "store it in a wider dtype";
}

void outcome_finish(struct job *job, C32__V1__Outcome *outcome, const struct report_totals *totals)
{
    for (int i = 0; i < totals->checks.count; i++)
        warn(job, outcome, "%" PRId64 " %s", totals->checks.items[i].count,
             totals->checks.items[i].text);
    for (size_t i = 0; i < outcome->n_outputs; i++) {
        C32__V1__Array *description = outcome->outputs[i];
        description->overflows = totals->outputs.items[i].overflows;
        description->underflow = totals->outputs.items[i].underflow;
        enum dtype dtype = (enum dtype)description->type->dtype;
        const char *name = *description->name ? description->name : "the result";
        if (description->overflows)
            warn(job, outcome,
                 "overflow: %" PRIu64 " finite values of %s became infinite in %s; %s",
                 description->overflows, name, dtypes[dtype].name, advice_for(dtype));
        if (description->underflow)
            warn(job, outcome, "underflow: all of %s is below the normal range of %s; %s", name,
                 dtypes[dtype].name, advice_for(dtype));
    }
}
