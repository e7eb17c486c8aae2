#include "client/cli/program/timing.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/sigmf/origin.h"

/* A Timing of c32.proto, in samples of the source. */
struct timing {
    bool found; /* the result depends on the source */
    double steps[C32_MAX_RANK];
    bool located, keeps_frequency, mirrored;
    double first, begin, end, period; /* `first` is the middle of the first element's window */
};

/* ---- Asking the server ---- */

static bool is_followed(const struct program *program, size_t index)
{
    const struct reader *reader = &program->sources[index].reader;
    return (reader->sigmf || reader->metadata.sample_rate || reader->metadata.frequency) &&
           reader->type.rank && (!program->chunk || program->sources[index].is_cut);
}

bool timing_is_wanted(const struct program *program)
{
    bool given = false, taken = false;
    for (size_t i = 0; i < program->source_count; i++)
        given |= is_followed(program, i);
    for (size_t i = 0; i < program->target_count; i++)
        taken |= program->targets[i].kind == TARGET_FILE;
    return given && taken;
}

/* The samples that one step along each axis advances. All are 0 if shape= has mixed the channels of
 * different samples on one axis. */
static void find_steps(const struct reader *reader, int64_t steps[C32_MAX_RANK])
{
    memset(steps, 0, C32_MAX_RANK * sizeof *steps);
    int64_t stride = 1, channels = reader->channels;
    for (int axis = reader->type.rank - 1; axis >= 0 && channels && stride; axis--) {
        if (stride % channels == 0)
            steps[axis] = stride / channels;
        else if (axis == 0 || (stride * reader->type.shape[axis] > channels))
            return;
        stride *= axis ? reader->type.shape[axis] : 1;
    }
}

static double real_field(const c32_info *record, const char *key)
{
    return c32_info_real(c32_info_get(record, key));
}

static struct timing find_timing(const c32_info *plan, size_t output, const struct source *source)
{
    const c32_info *timings = c32_info_get(plan, "timings");
    for (size_t i = 0; i < c32_info_count(timings); i++) {
        const c32_info *wire = c32_info_at(timings, i), *steps = c32_info_get(wire, "steps");
        if (int_field(wire, "output") != (int64_t)output ||
            strcmp(text_field(wire, "input"), source->input) != 0)
            continue;
        struct timing timing = {.found = true,
                                .located = int_field(wire, "located"),
                                .keeps_frequency = int_field(wire, "keeps_frequency"),
                                .mirrored = int_field(wire, "mirrored"),
                                .first =
                                    (real_field(wire, "earliest") + real_field(wire, "latest")) / 2,
                                .begin = real_field(wire, "begin"),
                                .end = real_field(wire, "end"),
                                .period = real_field(wire, "period")};
        for (size_t axis = 0; axis < c32_info_count(steps) && axis < C32_MAX_RANK; axis++)
            timing.steps[axis] =
                (double)c32_info_int(c32_info_at(steps, axis)) / (double)int_field(wire, "divisor");
        return timing;
    }
    return (struct timing){0};
}

/* ---- Loops and streams. The server has described their first step. ---- */

/* Extends the timing of one step to a whole loop: each step transforms a carried source again. */
static void repeat_timing(struct timing *timing, const c32_info *plan, const struct source *source)
{
    struct timing own = find_timing(plan, source->output, source);
    int64_t steps[C32_MAX_RANK];
    find_steps(&source->reader, steps);
    for (int axis = 0; axis < C32_MAX_RANK; axis++)
        if (own.steps[axis] != (double)steps[axis]) {
            *timing = (struct timing){.found = timing->found};
            return;
        }
    timing->located &= own.located && own.first == 0;
    timing->keeps_frequency &= own.keeps_frequency && !own.mirrored;
}

/* Extends the timing of the first chunk to a whole stream. Sample positions go on from chunk to
 * chunk only if the result is continuous, or spans exactly its chunk of `span` samples. */
static void stream_timing(struct timing *timing, double span, bool appended, bool continuous,
                          c32_type *type)
{
    if (appended && !type->rank) { /* a number for each chunk */
        *type = (c32_type){type->dtype, 1, {1}};
        timing->steps[0] = span;
    }
    timing->located &= appended && !timing->period &&
                       (continuous || fabs(timing->steps[0] * (double)type->shape[0] - span) < 0.5);
    if (!appended)
        return;
    timing->begin = timing->located ? 0 : timing->begin;
    timing->end = INFINITY;
    type->shape[0] = UNKNOWN_EXTENT;
}

/* ---- From a result to its file ---- */

/* The values in one sample of the file. A picture of a signal has no axes of extent 1. */
static int64_t channels_of(const struct cli_target *target, c32_type type)
{
    struct location location = target->location;
    location.quiet = true; /* the writer reports a bad shape later */
    return location.format->is_picture          ? 1
           : location_reshape(&location, &type) ? row_samples(&type)
                                                : 0;
}

/* The source's samples from one sample of the file to the next, or 0 if that varies. Moves `first`
 * to the middle of what the file's first sample holds. */
static double file_step(struct timing *timing, const c32_type *type, int64_t channels)
{
    if (!type->rank || !channels || !row_samples(type))
        return 0;
    int64_t stride = row_samples(type);
    double step = timing->steps[0];
    bool single = type->shape[0] == 1;
    int axis = 1;
    for (; axis < type->rank && channels % stride; axis++) {
        if (type->shape[axis] == 1)
            continue;
        double span = timing->steps[axis] * (double)type->shape[axis];
        if (!single && fabs(step - span) > 1e-12 * fabs(span))
            return 0;
        single = false;
        step = timing->steps[axis];
        stride /= type->shape[axis];
    }
    int64_t merged = channels / stride;
    timing->first += step * (double)(merged - 1) / 2;
    for (; axis < type->rank; axis++)
        timing->first += timing->steps[axis] * (double)(type->shape[axis] - 1) / 2;
    return step * (double)merged;
}

static void add_origin(struct origin **list, struct origin origin)
{
    while (*list)
        list = &(*list)->next;
    *list = allocate(1, sizeof origin);
    **list = origin;
}

/* A rolled recording lies in the result as two parts. */
static void add_origins(struct origin **list, const struct reader *reader,
                        const struct timing *timing, double step)
{
    double offset = (double)reader->location->offset, period = timing->period;
    struct origin origin = {.reader = reader,
                            .begin = offset + timing->begin,
                            .end = offset + timing->end,
                            .located = timing->located && step,
                            .first = offset + timing->first,
                            .step = step,
                            .keeps_frequency = timing->keeps_frequency,
                            .mirrored = timing->mirrored};
    if (origin.located && period) {
        origin.first -= floor((origin.first - origin.begin) / period) * period;
        add_origin(list, origin);
        origin.first -= copysign(period, step);
    }
    add_origin(list, origin);
}

/* A step such as 25/24 is rounded, and must not turn 960 kHz into 959999.9999999999 Hz. */
static double round_rate(double rate)
{
    return fabs(rate - rint(rate)) <= 4 * DBL_EPSILON * rate ? rint(rate) : rate;
}

/* Merges one source's value into *known. If the sources disagree, it becomes NAN, for unknown. */
static void agree(double *known, double value)
{
    if (value && *known && !(fabs(*known - value) <= 1e-12 * fabs(value)))
        *known = NAN;
    else if (value)
        *known = value;
}

static struct metadata derive(const struct program *program, const c32_info *plan,
                              const struct cli_target *target, bool streaming)
{
    double rate = 0, frequency = 0;
    struct origin *origins = NULL;
    for (size_t i = 0; i < program->source_count; i++) {
        const struct source *source = &program->sources[i];
        struct timing timing = find_timing(plan, target->output, source);
        if (!timing.found)
            continue;
        const c32_info *output = c32_info_at(c32_info_get(plan, "outputs"), target->output);
        c32_type type = type_field(output);
        int64_t steps[C32_MAX_RANK];
        find_steps(&source->reader, steps);
        if (source->carried && program->repeat > 1)
            repeat_timing(&timing, plan, source);
        if (streaming)
            stream_timing(&timing, (double)program->chunk * (double)steps[0],
                          !program_carries(program, target->output),
                          int_field(output, "continuous"), &type);
        double step = file_step(&timing, &type, channels_of(target, type));
        const struct metadata *own = &source->reader.metadata;
        agree(&rate, step ? round_rate(own->sample_rate / fabs(step)) : 0);
        agree(&frequency, timing.keeps_frequency ? own->frequency : 0);
        if (source->reader.sigmf)
            add_origins(&origins, &source->reader, &timing, step);
    }
    return (struct metadata){isnan(rate) ? 0 : rate, isnan(frequency) ? 0 : frequency, origins};
}

c32_status timing_derive(const struct program *program, c32_job *job, bool streaming)
{
    for (size_t i = 0; i < program->source_count; i++) {
        const struct source *source = &program->sources[i];
        int64_t steps[C32_MAX_RANK];
        if (!is_followed(program, i))
            continue;
        find_steps(&source->reader, steps);
        c32_job_follow_time(job, source->input, steps, source->reader.type.rank);
    }
    c32_info *plan;
    c32_status status = c32_job_explain(job, NULL, false, &plan);
    if (status)
        return status;
    for (size_t i = 0; i < program->target_count; i++)
        if (program->targets[i].kind == TARGET_FILE)
            program->targets[i].metadata = derive(program, plan, &program->targets[i], streaming);
    c32_info_free(plan);
    return C32_OK;
}
