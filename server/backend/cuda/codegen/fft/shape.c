/* Chooses radices and a block for a transform, by trying each that is possible against a simple
 * model of its cost. The constants were measured on an H100. */
#include "server/backend/cuda/codegen/fft/shape.h"

#include <math.h>

#include "server/backend/cuda/codegen/launch.h"

enum {
    WARP = 32,
    MIN_THREADS = 96,
    MAX_THREADS = 1024,
    REGISTERS = 65536, /* of a multiprocessor */
    MAX_THREAD_REGISTERS = 255,
    BUTTERFLY_BYTES = 256,
    CHEAP_STAGES = 56,       /* in instructions; more need the registers of a radix above 16 */
    LIGHT_STAGES = 32,       /* in instructions; fewer leave about 16 registers to spare */
    MANY_LOADS = 10,         /* for one point, as in a filter bank */
    LOADING_REGISTERS = 128, /* with more, too few warps are left to keep loads in flight */
    FEW_WAVES = 10,          /* of blocks, each of which has a multiprocessor to itself */
    RUN_BYTES = 256,         /* strided runs of this length move as fast as a copy */
};

#define MOVE_COST 0.6 /* of a pass of radix 1, where any other costs 1 */

struct search {
    const struct target *target;
    const struct fft_problem *problem;
    int interleave;
    int radix[FFT_MAX_PASSES]; /* in descending order */
    struct fft_shape best;
    double best_cost;
};

static int64_t line_bytes(int length, int value_bytes)
{
    return (int64_t)fft_padded_length(length) * value_bytes;
}

bool fft_fits(const struct target *target, enum scalar type, int64_t length, int lines)
{
    int value_bytes = (int)dtypes[scalar_dtype(type)].size;
    int64_t rest = length, room = (int64_t)target->shared_bytes;
    for (int prime = 2; prime <= 7; prime++)
        while (rest > 1 && rest % prime == 0)
            rest /= prime;
    return rest == 1 && length < room && line_bytes((int)length, value_bytes) * lines <= room;
}

static bool has_many_loads(const struct fft_problem *problem)
{
    return problem->loads >= MANY_LOADS;
}

static int shared_budget(const struct target *target)
{
    return (int)least(FFT_SHARED_BUDGET, (int64_t)target->shared_bytes);
}

/* How many columns a block interleaves. */
static int choose_interleave(const struct target *target, const struct fft_problem *problem)
{
    if (!problem->strided_in && !problem->strided_out)
        return 1;
    int64_t line = line_bytes(problem->length, problem->value_bytes);
    int interleave = (int)least(RUN_BYTES / problem->element_bytes, WARP);
    while (interleave * problem->element_bytes > SECTOR_BYTES &&
           (interleave * line > shared_budget(target) ||
            (problem->lines == problem->columns &&
             problem->lines / interleave < target->multiprocessors)))
        interleave /= 2;
    /* Prefer two narrower blocks on a multiprocessor: one computes while the other waits for
     * memory, starts or ends. */
    bool few_waves = problem->lines / interleave < FEW_WAVES * target->multiprocessors;
    if ((problem->rereads || few_waves) && 2 * interleave * line > shared_budget(target) &&
        interleave * problem->element_bytes > 2 * SECTOR_BYTES)
        interleave /= 2;
    while (interleave > 1 &&
           least(interleave, problem->columns) * line > (int64_t)target->shared_bytes)
        interleave /= 2;
    return (int)least(interleave, problem->columns);
}

/* The contiguous bytes that neighbouring threads access in a first or last pass. A run that only
 * the block's width cuts short counts as long, since no order of passes can lengthen it. */
static int run_bytes(const struct search *search, int radix, bool strided)
{
    const struct fft_problem *problem = search->problem;
    if (strided && problem->columns > search->interleave)
        return RUN_BYTES;
    return problem->length / radix * problem->element_bytes * (strided ? search->interleave : 1);
}

/* Costs are in passes. The L1 cache makes up for loads that are only short or misaligned. */
static double load_cost(int run)
{
    return run < SECTOR_BYTES ? (double)SECTOR_BYTES / run : 4.0 / run;
}

static double store_cost(int run)
{
    int aligned = (int)least(run & -run, SECTOR_BYTES);
    return 5.0 * (SECTOR_BYTES - aligned) / run;
}

/* Orders the radices: number `first_choice` goes first, and the largest of the rest last, where it
 * gives a thread the most stores. If the first or last pass would coalesce badly, a pass of radix 1
 * is added to do its memory accesses. Returns the cost of the poor coalescing that remains. */
static double order_passes(struct fft_shape *shape, const struct search *search, int count,
                           int first_choice)
{
    const struct fft_problem *problem = search->problem;
    int last_choice = count > 1 && first_choice == 0;
    int first = search->radix[first_choice], last = search->radix[last_choice];
    bool returns = problem->transforms == 2;
    double opening = load_cost(run_bytes(search, first, problem->strided_in));
    double closing =
        problem->sums_bytes
            ? 0
            : store_cost(run_bytes(search, returns ? first : last, problem->strided_out));
    if (returns) {
        opening += closing;
        closing = 0;
    }
    if (opening > MOVE_COST || (count == 1 && problem->strided_in != problem->strided_out)) {
        shape->radix[shape->passes++] = 1;
        opening = 0;
    }
    shape->radix[shape->passes++] = first;
    for (int i = 0; i < count; i++)
        if (i != first_choice && i != last_choice)
            shape->radix[shape->passes++] = search->radix[i];
    if (count > 1)
        shape->radix[shape->passes++] = last;
    if (closing > MOVE_COST) {
        shape->radix[shape->passes++] = 1;
        closing = 0;
    }
    return opening + closing;
}

static int butterflies(const struct fft_shape *shape, int digit)
{
    return shape->length / shape->radix[digit] * shape->lines;
}

static int iterations(const struct fft_shape *shape, int digit)
{
    return (int)divide_up(butterflies(shape, digit), shape->threads);
}

static int last_digit(const struct fft_shape *shape)
{
    return shape->transforms == 1 ? shape->passes - 1 : 0;
}

/* How many loads a thread makes in the first pass, if that is enough to matter. */
static int many_loads(const struct fft_shape *shape, const struct fft_problem *problem)
{
    return has_many_loads(problem) ? problem->loads * iterations(shape, 0) * shape->radix[0] : 0;
}

/* An estimate of the registers that a thread needs so as not to spill. */
static int registers(const struct fft_shape *shape, const struct search *search)
{
    const struct fft_problem *problem = search->problem;
    int closing = last_digit(shape), words = shape->value_bytes / 4;
    int64_t data = words * most(search->radix[0], iterations(shape, 0) * shape->radix[0]);
    int sums = iterations(shape, closing) * (problem->reduces_axis ? 1 : shape->radix[closing]);
    int positions = shape->radix[0] == 1 ? 2 * iterations(shape, 0) : 0;
    int64_t loading =
        least(many_loads(shape, problem) / (problem->sums_bytes ? 1 : 2), LOADING_REGISTERS);
    return (int)most(data * 3 / 2 + 32 + positions + sums * problem->sums_bytes / 4, loading);
}

/* The estimated time, in passes with every thread busy. An idle thread costs half as much in a
 * wholly idle warp as in a working one. */
static double cost(const struct fft_shape *shape, const struct fft_problem *problem, int needed)
{
    double total = 0;
    for (int digit = 0; digit < shape->passes; digit++) {
        int count = butterflies(shape, digit);
        int64_t slots = divide_up(count, WARP) * WARP + iterations(shape, digit) * shape->threads;
        total += (double)slots / (2 * count) *
                 (shape->radix[digit] == 1 ? MOVE_COST : 1 + 0.2 / shape->radix[digit]);
    }
    double allowed = fmin(MAX_THREAD_REGISTERS, (double)REGISTERS / shape->threads);
    total *= fmax(1, pow(needed / allowed, 2));
    /* Few warps hide little latency, and one large block stalls as a whole. */
    double enough = has_many_loads(problem) ? MAX_THREADS : 384;
    total *= fmax(1, sqrt(enough / (shape->resident * shape->threads)));
    /* A thread with more loads than registers waits for them in turn. */
    total += fmax(0, many_loads(shape, problem) - LOADING_REGISTERS) / 100;
    return total + 0.002 * needed + 0.4 / shape->resident + 0.1 * (shape->threads < MIN_THREADS);
}

static int resident_blocks(const struct target *target, const struct fft_shape *shape, int needed)
{
    int64_t granted = divide_up(least(needed, MAX_THREAD_REGISTERS), 8) * 8;
    /* Each quarter of a multiprocessor has its own registers, and takes whole warps. */
    int64_t warps = least(REGISTERS / 4 / WARP / granted * 4, MAX_THREADS / WARP);
    return (int)most(1, least(least(warps * WARP / shape->threads, 16),
                              shared_budget(target) / shape->shared_bytes));
}

/* Whether the shape is one of those that transform rows at the speed of a copy. Others can be
 * slower than cuFFT, which matters when no work is fused. */
static bool matches_cufft(const struct fft_shape *shape)
{
    int last_run = shape->length / shape->radix[shape->passes - 1];
    return shape->length % 16 == 0 && last_run % 4 == 0 && shape->passes <= 3 &&
           shape->resident > 1 && shape->resident * shape->threads >= 256;
}

static void consider(struct search *search, struct fft_shape shape, double memory_cost)
{
    const struct fft_problem *problem = search->problem;
    int64_t per_line = shape.length / shape.radix[last_digit(&shape)];
    int64_t bytes = shape.lines * most(line_bytes(shape.length, shape.value_bytes),
                                       (per_line + 1) * problem->totals_bytes);
    if (shape.threads > MAX_THREADS || bytes > (int64_t)search->target->shared_bytes)
        return;
    int needed = registers(&shape, search);
    shape.shared_bytes = (int)bytes;
    shape.resident = resident_blocks(search->target, &shape, needed);
    double estimate = cost(&shape, problem, needed) + memory_cost;
    if (estimate < search->best_cost && (!problem->unfused || matches_cufft(&shape))) {
        search->best_cost = estimate;
        search->best = shape;
    }
}

static void try_blocks(struct search *search, int count, int first_choice)
{
    const struct fft_problem *problem = search->problem;
    struct fft_shape shape = {.length = problem->length,
                              .value_bytes = problem->value_bytes,
                              .transforms = problem->transforms,
                              .interleave_in = problem->strided_in ? search->interleave : 1,
                              .interleave_out = problem->strided_out ? search->interleave : 1};
    double memory_cost = order_passes(&shape, search, count, first_choice);
    int radix = search->radix[has_many_loads(problem) ? first_choice : 0],
        per_line = shape.length / radix;
    /* A thread takes `per_thread` butterflies of that radix, and loads at least 64 bytes. */
    int min_per_thread =
        (int)most(has_many_loads(problem) ? 1 : divide_up(64, radix * problem->element_bytes),
                  divide_up(per_line * search->interleave, MAX_THREADS));
    for (int per_thread = min_per_thread; per_thread < min_per_thread + 3; per_thread++) {
        shape.lines = search->interleave;
        do {
            shape.threads = (int)divide_up(shape.lines * per_line, per_thread * WARP) * WARP;
            consider(search, shape, memory_cost);
            shape.lines += search->interleave;
        } while (shape.lines * per_line <= per_thread * 256);
    }
}

/* Tries every descending list of radices that starts with the `count` chosen so far. */
static void try_radices(struct search *search, int count, int rest, int largest)
{
    if (count && rest == 1) {
        /* A large first radix keeps loads in flight, unless each point has many already. */
        int first_choices = has_many_loads(search->problem) ? count : (int)least(count, 2);
        for (int i = 0; i < first_choices; i++)
            if (i == 0 || search->radix[i] != search->radix[i - 1])
                try_blocks(search, count, i);
        return;
    }
    /* Two passes are reserved for radix 1. Each pass costs more than 1, which bounds the search. */
    if (count == FFT_MAX_PASSES - 2 || count + 1 > search->best_cost)
        return;
    for (int radix = largest; radix > 1; radix--) {
        if (rest % radix == 0) {
            search->radix[count] = radix;
            try_radices(search, count + 1, rest / radix, radix);
        }
    }
}

struct fft_shape fft_shape_choose(const struct target *target, const struct fft_problem *problem)
{
    struct search search = {.target = target, .problem = problem, .best_cost = INFINITY};
    int largest = problem->stage_cost > CHEAP_STAGES ? 16 : BUTTERFLY_BYTES / problem->value_bytes;
    for (search.interleave = choose_interleave(target, problem);
         search.interleave && !search.best.passes; search.interleave /= 2)
        try_radices(&search, 0, problem->length, largest);
    struct fft_shape shape = search.best;
    if (!shape.passes)
        return shape;
    /* Two transforms of narrow elements are compute-bound, and gain from higher occupancy. */
    if (problem->transforms == 2 && problem->element_bytes < problem->value_bytes &&
        problem->stage_cost <= LIGHT_STAGES && !problem->sums_bytes)
        shape.resident = resident_blocks(target, &shape, registers(&shape, &search) - 16);
    fft_shape_pad(&shape);
    int64_t per_line = shape.length / shape.radix[last_digit(&shape)];
    shape.shared_bytes =
        shape.lines * (int)most(shape.passes > 1 ? shape.line_stride * shape.value_bytes : 0,
                                (per_line + 1) * problem->totals_bytes);
    return shape;
}
