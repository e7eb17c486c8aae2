#include "server/runtime/scheduling/cursor.h"

#include <inttypes.h>

enum {
    MAX_LAUNCHES_IN_FLIGHT = 128,
    /* A step that runs ahead in vain costs its whole time, and waiting for a condition costs some
     * microseconds. So steps longer than this wait. */
    LONG_STEP_MICROSECONDS = 2000,
};

static struct activation *new_activation(struct arena *arena, struct loaded_plan *loaded)
{
    const struct program *program = loaded->plan->program;
    struct activation *activation = arena_new(arena, struct activation, 1);
    *activation = (struct activation){
        .loaded = loaded,
        .inputs = arena_new(arena, struct device_buffer, program->inputs.count),
        .outputs = arena_new(arena, struct device_buffer, program->outputs.count),
        .report = arena_new(arena, int64_t, loaded->plan->report_words),
        .bodies = arena_new(arena, struct activation *, loaded->sections.count),
    };
    for (int i = 0; i < loaded->sections.count - 1; i++) {
        const struct section *section = &loaded->sections.items[i];
        struct activation *body = activation->bodies[i] = new_activation(arena, section->body);
        body->outer = activation;
        body->loop = section->loop;
    }
    return activation;
}

void cursor_init(struct run_cursor *cursor, struct arena *arena, struct loaded_plan *loaded)
{
    cursor->root = cursor->current = new_activation(arena, loaded);
    cursor->slot_count = plan_has_loops(loaded) ? MAX_LAUNCHES_IN_FLIGHT : 1;
    cursor->slots = arena_new(arena, struct launch_slot, cursor->slot_count);
    for (int i = 0; i < cursor->slot_count; i++)
        cursor->slots[i].report = arena_new(arena, int64_t, loaded->report_words);
}

/* ---- Buffers ---- */

bool copy_buffer(struct device *device, enum stream stream, struct device_buffer to,
                 struct device_buffer from, struct error *error)
{
    return (to.memory == from.memory && to.offset == from.offset) ||
           device->ops->copy(device, stream, to, from, error);
}

/* Where one of the plan's buffers is, or no memory for NONE. */
static struct device_buffer locate(const struct activation *activation, int id)
{
    if (id == NONE)
        return (struct device_buffer){0};
    const struct buffer *buffer = &activation->loaded->plan->buffers.items[id];
    struct device_buffer region = activation->scratch;
    if (buffer->region != REGION_SCRATCH)
        region = (buffer->region == REGION_INPUT ? activation->inputs
                                                 : activation->outputs)[buffer->index];
    return buffer_slice(region, buffer->offset, buffer_bytes(buffer));
}

/* Where a carry is after that many steps. The last of `length` steps writes the result itself. */
static struct device_buffer locate_carry(const struct activation *body, int carry, int64_t steps)
{
    const struct planned_loop *loop = body->loop;
    int id = loop->results.items[carry];
    if (steps == 0)
        id = loop->operands.items[carry];
    else if (loop->alternates.items[carry] != NONE && (body->length - steps) % 2)
        id = loop->alternates.items[carry];
    return locate(body->outer, id);
}

/* Copies each updated input to its output. */
static bool copy_bases(const struct activation *activation, struct device *device,
                       struct error *error)
{
    const struct plan *plan = activation->loaded->plan;
    for (int i = 0; i < plan->program->outputs.count; i++) {
        int base = plan->output_base[i];
        if (base == NONE)
            continue;
        size_t bytes = array_data_bytes(&plan->program->outputs.items[i].type);
        if (!copy_buffer(device, STREAM_COMPUTE, buffer_slice(activation->outputs[i], 0, bytes),
                         buffer_slice(activation->inputs[base], 0, bytes), error))
            return false;
    }
    return true;
}

/* ---- Loops ---- */

static void enter_loop(const struct run_cursor *cursor, struct activation *body)
{
    const struct activation *outer = body->outer;
    const struct planned_loop *planned = body->loop;
    const struct loop *loop = planned->loop;
    body->length = loop->length;
    if (loop->repeats && cursor->repeats < ENDLESS)
        body->length = (int64_t)cursor->repeats;
    body->section = 0;
    body->steps = 0;
    body->passed = !planned->tests_first;
    body->stopped = false;

    size_t taken = outer->loaded->plan->scratch_bytes;
    body->scratch = buffer_slice(outer->scratch, taken, outer->scratch.bytes - taken);
    int input = loop->carry_count;
    for (; input < planned->operands.count; input++)
        body->inputs[input] = locate(outer, planned->operands.items[input]);
    for (int i = loop->carry_count; i < planned->results.count; i++)
        body->inputs[input++] = body->outputs[i] = locate(outer, planned->results.items[i]);
}

static void enter_step(struct activation *body)
{
    for (int i = 0; i < body->loop->loop->carry_count; i++) {
        body->inputs[i] = locate_carry(body, i, body->steps);
        body->outputs[i] = locate_carry(body, i, body->steps + 1);
    }
}

/* A loop that has stopped early may have its last carries elsewhere than in its results. */
static bool leave_loop(const struct activation *body, struct device *device, struct error *error)
{
    for (int i = 0; i < body->loop->loop->carry_count; i++)
        if (!copy_buffer(device, STREAM_COMPUTE, locate(body->outer, body->loop->results.items[i]),
                         locate_carry(body, i, body->steps), error))
            return false;
    return true;
}

/* Downloads the condition for the body's next step, if it is not known. */
static bool test_condition(struct activation *body, struct launch_slot *slot, struct device *device,
                           struct error *error)
{
    const struct loop *loop = body->loop->loop;
    if (!loop->conditional || body->steps < body->passed)
        return true;
    slot->tested = body;
    return device->ops->download(device, STREAM_COMPUTE, &slot->goes_on,
                                 locate_carry(body, loop->carry_count - 1, body->steps), error);
}

static bool is_between_steps(const struct activation *activation)
{
    return activation->loop && activation->section == 0;
}

static int64_t step_number(const struct run_cursor *cursor, const struct activation *activation)
{
    const struct loop *loop = activation->loop ? activation->loop->loop : NULL;
    if (!loop || loop->repeats)
        return cursor->first_step + activation->steps;
    return loop->reverse ? activation->length - 1 - activation->steps : activation->steps;
}

/* ---- Launching ---- */

bool cursor_must_wait(const struct run_cursor *cursor)
{
    const struct activation *body = cursor->current;
    if (cursor->launched - cursor->finished == (uint64_t)cursor->slot_count)
        return true;
    if (!is_between_steps(body) || !body->loop->loop->conditional || body->stopped)
        return false;
    bool runs_ahead = body->loop->runs_ahead && body->steps < body->length &&
                      body->loaded->sections.items[0].microseconds < LONG_STEP_MICROSECONDS;
    return body->steps >= body->passed + runs_ahead;
}

static bool run_section(const struct run_cursor *cursor, const struct launch_slot *slot,
                        struct device *device, const atomic_bool *cancelled, struct error *error)
{
    const struct activation *activation = slot->activation;
    if (activation->section == 0 && !copy_bases(activation, device, error))
        return false;
    cursor->scalars[RUN_STEP].i = step_number(cursor, activation);
    struct run_arguments arguments = {
        .inputs = activation->inputs,
        .outputs = activation->outputs,
        .scratch = activation->scratch,
        .scalars = cursor->scalars,
        .report = slot->report,
        .cancelled = cancelled,
    };
    return !slot->section->executable ||
           device->ops->run(device, slot->section->executable, &arguments, error);
}

bool cursor_launch(struct run_cursor *cursor, struct device *device, const atomic_bool *cancelled,
                   struct error *error)
{
    struct activation *here = cursor->current;
    bool left = true;
    if (cursor->launched == 0) {
        cursor->first_step = cursor->scalars[RUN_STEP].i;
    } else if (is_between_steps(here) && (here->stopped || here->steps == here->length)) {
        left = leave_loop(here, device, error);
        here = cursor->current = here->outer;
        here->section++;
    } else if (is_between_steps(here)) {
        enter_step(here);
    }
    struct launch_slot *slot = &cursor->slots[cursor->launched++ % (uint64_t)cursor->slot_count];
    *slot = (struct launch_slot){here, &here->loaded->sections.items[here->section],
                                 .report = slot->report};
    if (!left || !run_section(cursor, slot, device, cancelled, error))
        return false;

    if (slot->section->loop) {
        cursor->current = here->bodies[here->section];
        enter_loop(cursor, cursor->current);
    } else if (here->loop) {
        here->section = 0;
        here->steps++;
    } else {
        cursor->current = NULL;
        return true;
    }
    return test_condition(cursor->current, slot, device, error);
}

/* ---- Finishing ---- */

static bool reports_misfit(const struct plan *plan, const int64_t *report)
{
    const struct program *program = plan->program;
    for (int i = 0; i < program->checks.count; i++)
        if (program->checks.items[i].misfit && report[i])
            return true;
    for (int i = 0; i < program->outputs.count; i++) {
        if (!program->outputs.items[i].keeps_range)
            continue;
        const int64_t *words = report + plan->output_report[i];
        bool nonzero = words[REPORT_NORMAL] || words[REPORT_NONZERO];
        if (words[REPORT_OVERFLOWS] || (nonzero && !words[REPORT_LARGE_ENOUGH]))
            return true;
    }
    return false;
}

static bool passes_checks(const struct program *program, const int64_t *report, struct error *error)
{
    for (int i = 0; i < program->checks.count; i++) {
        const struct check *check = &program->checks.items[i];
        if (check->fatal && report[i]) {
            error_format(error, STATUS_INVALID, "%" PRId64 " %s", report[i], check->text);
            error->kind = check->kind;
            return false;
        }
    }
    return true;
}

static void add_report(struct run_cursor *cursor, const struct launch_slot *slot)
{
    const struct plan *plan = slot->activation->loaded->plan;
    int64_t *total = slot->activation->report;
    for (int i = 0; i < plan->report_words; i++)
        total[i] = (int64_t)((uint64_t)total[i] + (uint64_t)slot->report[i]);
    cursor->misfit |= reports_misfit(plan, slot->report);
}

/* Goes back to the test that has failed. All the launches since then ran ahead of it. */
static void stop_loop(struct run_cursor *cursor, struct activation *body)
{
    body->stopped = true;
    body->steps = body->passed;
    body->section = 0;
    cursor->current = body;
    cursor->discarded_until = cursor->launched;
    cursor->met |= body->loop->loop->repeats;
}

bool cursor_finish(struct run_cursor *cursor, double microseconds, struct error *error)
{
    const struct launch_slot *slot =
        &cursor->slots[cursor->finished++ % (uint64_t)cursor->slot_count];
    const struct activation *activation = slot->activation;
    struct section *section = slot->section;
    section_note_time(section, microseconds);
    if (cursor->finished <= cursor->discarded_until)
        return true;

    if (section->executable)
        add_report(cursor, slot);
    if (cursor->misfit && cursor->stops_at_misfit) {
        cursor->current = NULL;
        return true;
    }
    if (section->executable &&
        !passes_checks(activation->loaded->plan->program, slot->report, error))
        return false;
    if (activation->loop && activation->loop->loop->repeats && !section->loop)
        cursor->repeated++;
    if (slot->tested && slot->goes_on)
        slot->tested->passed++;
    else if (slot->tested)
        stop_loop(cursor, slot->tested);
    return true;
}
