#include "server/runtime/loaded_plan.h"

#include <math.h>

#include "server/compiler/program/arithmetic.h"

enum { UNKNOWN_MICROSECONDS = 1000 };

static void *allocate(struct arena *arena, size_t bytes, struct error *error)
{
    void *memory = arena_try(arena, bytes);
    if (!memory)
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
    return memory;
}

static void describe_program(struct loaded_plan *loaded, const struct program *program)
{
    for (int i = 0; i < program->checks.count; i++)
        loaded->may_fail |= program->checks.items[i].fatal;
    loaded->may_misfit = program_may_misfit(program);
    for (int i = 0; i < program->values.count; i++) {
        enum primitive primitive = program->values.items[i]->primitive;
        loaded->has_routine |= primitive == PRIM_CALL;
        loaded->user_kernel |= primitive == PRIM_CALL && program->values.items[i]->call->kernel;
        loaded->has_indices |=
            primitive == PRIM_GATHER || primitive == PRIM_UPDATE || primitive == PRIM_LOOP;
    }
}

static void need_scratch(struct loaded_plan *loaded, size_t bytes)
{
    if (bytes > loaded->scratch_bytes)
        loaded->scratch_bytes = bytes;
}

static bool load_steps(struct loaded_plan *loaded, struct section *section, struct plan steps,
                       struct device *device, struct arena *arena, struct error *error)
{
    if (steps.steps.count == 0 && loaded->plan->steps.count > 0)
        return true;
    struct plan *part = allocate(arena, sizeof *part, error);
    if (!part)
        return false;
    *part = steps;
    const struct executable *executable = section->executable =
        device->ops->load(device, part, error);
    if (!executable)
        return false;
    section->microseconds = UNKNOWN_MICROSECONDS;
    section->least_microseconds = plan_microseconds(part, &device->speed);
    need_scratch(loaded, executable->scratch_bytes);
    loaded->held_bytes += executable->held_bytes;
    loaded->host_bytes += executable->host_bytes;
    loaded->compiled += executable->compiled;
    return true;
}

static bool load_body(struct loaded_plan *loaded, struct section *section, struct device *device,
                      struct arena *arena, struct error *error)
{
    struct loaded_plan *body = section->body = allocate(arena, sizeof *body, error);
    if (!body || !plan_load(body, section->loop->step, device, arena, error))
        return false;
    need_scratch(loaded, loaded->plan->scratch_bytes + body->scratch_bytes);
    loaded->held_bytes += body->held_bytes;
    loaded->host_bytes += body->host_bytes;
    loaded->compiled += body->compiled;
    loaded->report_words = (int)most(loaded->report_words, body->report_words);
    loaded->may_fail |= body->may_fail;
    loaded->may_misfit |= body->may_misfit;
    loaded->has_routine |= body->has_routine;
    loaded->user_kernel |= body->user_kernel;
    return true;
}

bool plan_load(struct loaded_plan *loaded, const struct plan *plan, struct device *device,
               struct arena *arena, struct error *error)
{
    loaded->plan = plan;
    loaded->report_words = plan->report_words;
    describe_program(loaded, plan->program);
    size_t count = 1;
    for (int i = 0; i < plan->steps.count; i++)
        count += plan->steps.items[i].kind == STEP_LOOP;
    if (!(loaded->sections.items = allocate(arena, count * sizeof(struct section), error)))
        return false;

    for (int next = 0; next <= plan->steps.count; next++) {
        struct section *section = &loaded->sections.items[loaded->sections.count++];
        struct plan steps = plan_section(plan, next);
        next += steps.steps.count;
        section->loop = next < plan->steps.count ? plan->steps.items[next].loop : NULL;
        if (!load_steps(loaded, section, steps, device, arena, error) ||
            (section->loop && !load_body(loaded, section, device, arena, error)))
            return false;
    }
    return true;
}

void plan_unload(const struct loaded_plan *loaded, struct device *device)
{
    for (int i = 0; i < loaded->sections.count; i++) {
        const struct section *section = &loaded->sections.items[i];
        if (section->executable)
            device->ops->unload(device, section->executable);
        if (section->body)
            plan_unload(section->body, device);
    }
}

void section_note_time(struct section *section, double microseconds)
{
    int earlier = section->runs;
    if (earlier < 2)
        section->runs = earlier + 1;
    section->microseconds = (section->microseconds + microseconds) / 2;
    if (earlier == 1 || microseconds < section->least_microseconds)
        section->least_microseconds = microseconds;
}

double plan_longest_microseconds(const struct loaded_plan *loaded)
{
    double longest = 0;
    for (int i = 0; i < loaded->sections.count; i++) {
        const struct section *section = &loaded->sections.items[i];
        longest = fmax(longest, section->least_microseconds);
        if (section->body)
            longest = fmax(longest, plan_longest_microseconds(section->body));
    }
    return longest;
}
