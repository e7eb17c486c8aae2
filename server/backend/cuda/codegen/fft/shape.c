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
    MAX_RADIX = 32,
    MOST_PADDINGS = 6, /* each takes a few milliseconds to find */
    BUTTERFLY_BYTES = 256,
    CHEAP_STAGES = 56,       /* in instructions; more need the registers of a radix above 16 */
    LIGHT_STAGES = 32,       /* in instructions; fewer leave about 16 registers to spare */
    MANY_LOADS = 10,         /* for one point, as in a filter bank */
    LOADING_REGISTERS = 128, /* with more, too few warps are left to keep loads in flight */
    FEW_WAVES = 10,          /* of blocks, each of which has a multiprocessor to itself */
    /* FFT_SHARED_BUDGET leaves room for the overhead of 16 blocks, which two may use instead. */
    TWO_BLOCK_BUDGET = 160 << 10,
    RUN_BYTES = 256, /* strided runs of this length move as fast as a copy */
};

#define MOVE_COST 0.6 /* of a pass of radix 1, where any other costs 1 */
#define BANK_COST 0.3 /* the part of a pass that grows with its bank conflicts */

struct search {
    const struct target *target;
    const struct fft_problem *problem;
    int interleave;
    double handicap; /* of that interleave */
    int largest;     /* radix, other than a prime */
    bool from_inner; /* the passes start with the innermost axis */
    int radix[FFT_MAX_PASSES], axis[FFT_MAX_PASSES];
    struct fft_shape best;
    double best_cost;
    int tried_count;
    struct fft_shape tried[MOST_PADDINGS]; /* their radices are not considered again */
};

static int64_t line_bytes(int length, int value_bytes)
{
    return (int64_t)fft_padded_length(length) * value_bytes;
}

/* What is left of the length after its prime factors up to this one. */
static int64_t without_primes(int64_t length, int largest)
{
    for (int prime = 2; prime <= largest; prime++)
        while (length > 1 && length % prime == 0)
            length /= prime;
    return length;
}

bool fft_fits(const struct target *target, enum scalar type, int64_t length, int lines)
{
    int value_bytes = (int)dtypes[scalar_dtype(type)].size;
    int64_t room = (int64_t)target->shared_bytes;
    return length < room && line_bytes((int)length, value_bytes) * lines <= room &&
           without_primes(length, FFT_MAX_PRIME) == 1;
}

static bool is_prime(int number)
{
    return without_primes(number, number - 1) == number;
}

static int axis_count(const struct fft_problem *problem)
{
    int count = 1;
    while (count < MAX_FFT_AXES && problem->lengths[count])
        count++;
    return count;
}

static int axis_length(const struct fft_problem *problem, int axis)
{
    return problem->lengths[0] ? problem->lengths[axis] : problem->length;
}

/* Whether it is a complex transform along one axis, whose radices may come in any order. */
static bool is_plain(const struct fft_problem *problem)
{
    return axis_count(problem) == 1 && problem->kind == FFT_COMPLEX;
}

/* The values that a line may take with its padding. Less freedom in the order needs more of it. */
static int line_room(const struct target *target, const struct fft_problem *problem, int lines)
{
    assert(lines > 0);
    int usual = fft_padded_length(problem->length);
    int more = is_plain(problem) ? 0 : problem->length / (problem->kind == FFT_COMPLEX ? 32 : 12);
    int64_t share = (int64_t)target->shared_bytes / problem->value_bytes / lines;
    return (int)most(usual, least(usual + more, share));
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
static int run_bytes(const struct search *search, int choice, bool strided)
{
    const struct fft_problem *problem = search->problem;
    if (strided && problem->columns > search->interleave)
        return RUN_BYTES;
    int length = search->axis[choice] ? problem->length : axis_length(problem, 0);
    return length / search->radix[choice] * problem->element_bytes *
           (strided ? search->interleave : 1);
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

static void add_pass(struct fft_shape *shape, int radix, int axis)
{
    shape->radix[shape->passes] = radix;
    shape->axis[shape->passes++] = axis;
}

/* Orders the radices, of which numbers `first` and `last` go to the ends. If the first or last pass
 * would coalesce badly, a pass of radix 1 is added to do its memory accesses. Returns the cost of
 * the poor coalescing that remains. */
static double order_passes(struct fft_shape *shape, const struct search *search, int count,
                           int first, int last)
{
    const struct fft_problem *problem = search->problem;
    bool returns = problem->transforms % 2 == 0;
    double opening = load_cost(run_bytes(search, first, problem->strided_in));
    double closing =
        problem->sums_bytes
            ? 0
            : store_cost(run_bytes(search, returns ? first : last, problem->strided_out));
    double between = !is_plain(problem) && problem->transforms > 1
                         ? load_cost(run_bytes(search, last, problem->strided_in)) / 2
                         : 0;
    if (returns) {
        opening += closing;
        closing = 0;
    }
    if (opening > MOVE_COST || (count == 1 && problem->strided_in != problem->strided_out)) {
        add_pass(shape, 1, search->axis[first]);
        opening = 0;
    }
    add_pass(shape, search->radix[first], search->axis[first]);
    for (int i = 0; i < count; i++)
        if (i != first && i != last)
            add_pass(shape, search->radix[i], search->axis[i]);
    if (count > 1)
        add_pass(shape, search->radix[last], search->axis[last]);
    if (closing > MOVE_COST) {
        add_pass(shape, 1, search->axis[last]);
        closing = 0;
    }
    shape->mirrored = problem->kind == FFT_COMPLEX
                          ? NONE
                          : fft_stage_digit(shape, problem->kind == FFT_FROM_SAMPLES);
    return opening + between + closing;
}

/* How many butterflies a thread takes together. */
static int group_size(const struct fft_shape *shape, int digit)
{
    return digit == shape->mirrored ? 2 : 1;
}

/* The groups of butterflies in a block. */
static int groups(const struct fft_shape *shape, int digit)
{
    return (int)divide_up(shape->length / shape->radix[digit], group_size(shape, digit)) *
           shape->lines;
}

/* The most values in a group. */
static int widest_group(const struct fft_shape *shape)
{
    int64_t widest = 0;
    for (int digit = 0; digit < shape->passes; digit++)
        widest = most(widest, group_size(shape, digit) * shape->radix[digit]);
    return (int)widest;
}

static int iterations(const struct fft_shape *shape, int digit)
{
    return (int)divide_up(groups(shape, digit), shape->threads) * group_size(shape, digit);
}

static int last_digit(const struct fft_shape *shape)
{
    return fft_stage_digit(shape, shape->transforms);
}

/* How many loads a thread makes in the first pass, if that is enough to matter. */
static int many_loads(const struct fft_shape *shape, const struct fft_problem *problem)
{
    return has_many_loads(problem) ? problem->loads * iterations(shape, 0) * shape->radix[0] : 0;
}

/* An estimate of the registers that a thread needs so as not to spill. */
static int registers(const struct fft_shape *shape, const struct fft_problem *problem)
{
    int closing = last_digit(shape), words = shape->value_bytes / 4;
    int64_t data = words * most(widest_group(shape), iterations(shape, 0) * shape->radix[0]);
    int packed = problem->kind != FFT_COMPLEX && closing != shape->mirrored ? 2 : 1;
    int sums =
        iterations(shape, closing) * (problem->reduces_axis ? 1 : packed * shape->radix[closing]);
    int positions = shape->radix[0] == 1 ? 2 * iterations(shape, 0) : 0;
    int64_t loading =
        least(many_loads(shape, problem) / (problem->sums_bytes ? 1 : 2), LOADING_REGISTERS);
    /* Over several axes, few passes have twiddles. */
    int others = axis_count(problem) > 1 ? 16 : 32;
    return (int)most(data * 3 / 2 + others + positions + sums * problem->sums_bytes / 4, loading);
}

/* The estimated time, in passes with every thread busy. An idle thread costs half as much in a
 * wholly idle warp as in a working one. */
static double cost(const struct fft_shape *shape, const struct fft_problem *problem, int needed)
{
    double total = 0;
    for (int digit = 0; digit < shape->passes; digit++) {
        int count = groups(shape, digit);
        int64_t slots =
            divide_up(count, WARP) * WARP + divide_up(count, shape->threads) * shape->threads;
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
    assert(granted > 0);
    /* Each quarter of a multiprocessor has its own registers, and takes whole warps. */
    int64_t warps = least(REGISTERS / 4 / WARP / granted * 4, MAX_THREADS / WARP);
    int64_t fitting = shared_budget(target) / shape->shared_bytes;
    if (2 * shape->shared_bytes <=
        least(TWO_BLOCK_BUDGET, (int64_t)target->shared_bytes - BLOCK_OVERHEAD_BYTES))
        fitting = most(fitting, 2);
    return (int)most(1, least(least(warps * WARP / shape->threads, 16), fitting));
}

/* Whether the shape is one of those that transform rows at the speed of a copy. Others can be
 * slower than cuFFT, which matters when no work is fused. */
static bool matches_cufft(const struct fft_shape *shape)
{
    int last_run = shape->length / shape->radix[shape->passes - 1];
    return shape->length % 16 == 0 && last_run % 4 == 0 && shape->passes <= 3 &&
           shape->resident > 1 && shape->resident * shape->threads >= 256;
}

/* cuFFT has its fast kernels for lengths with prime factors up to 7. */
static bool yields_to_cufft(const struct fft_problem *problem)
{
    return problem->unfused && without_primes(problem->length, 7) == 1;
}

static void consider(struct search *search, struct fft_shape shape, double memory_cost)
{
    const struct fft_problem *problem = search->problem;
    int64_t per_line = shape.length / shape.radix[last_digit(&shape)];
    int64_t line = (int64_t)line_room(search->target, problem, shape.lines) * shape.value_bytes;
    int64_t bytes = shape.lines * most(line, (per_line + 1) * problem->totals_bytes);
    if (shape.threads > MAX_THREADS || bytes > (int64_t)search->target->shared_bytes)
        return;
    int needed = registers(&shape, problem);
    shape.shared_bytes = (int)bytes;
    shape.resident = resident_blocks(search->target, &shape, needed);
    double estimate = cost(&shape, problem, needed) + memory_cost;
    if (estimate < search->best_cost && (!yields_to_cufft(problem) || matches_cufft(&shape))) {
        search->best_cost = estimate;
        search->best = shape;
    }
}

static bool is_eligible(const struct search *search, const struct fft_shape *shape)
{
    for (int i = 0; i < search->tried_count; i++)
        if (memcmp(search->tried[i].radix, shape->radix, sizeof shape->radix) == 0 &&
            search->tried[i].axis[0] == shape->axis[0])
            return false;
    int paired = shape->mirrored == NONE ? 1 : shape->radix[shape->mirrored];
    return 2 * paired <= search->largest || is_prime(paired);
}

static void try_blocks(struct search *search, int count, int first, int last)
{
    const struct fft_problem *problem = search->problem;
    struct fft_shape shape = {.length = problem->length,
                              .value_bytes = problem->value_bytes,
                              .transforms = problem->transforms,
                              .interleave_in = problem->strided_in ? search->interleave : 1,
                              .interleave_out = problem->strided_out ? search->interleave : 1};
    double memory_cost = order_passes(&shape, search, count, first, last) + search->handicap;
    if (!is_eligible(search, &shape))
        return;
    int radix = has_many_loads(problem) ? search->radix[first] : widest_group(&shape);
    int per_line = (int)divide_up(shape.length, radix);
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

static void try_orders(struct search *search, int count)
{
    if (!is_plain(search->problem)) {
        try_blocks(search, count, 0, count - 1);
        return;
    }
    /* A large first radix keeps loads in flight, unless each point has many already. The largest of
     * the rest goes last, where it gives a thread the most stores. */
    int choices = has_many_loads(search->problem) ? count : (int)least(count, 2);
    for (int i = 0; i < choices; i++)
        if (i == 0 || search->radix[i] != search->radix[i - 1])
            try_blocks(search, count, i, count > 1 && i == 0);
}

/* Tries every list of radices that starts with the `count` chosen so far. They have covered
 * `axes_done` axes, and all but `rest` of the next. */
static void try_radices(struct search *search, int count, int axes_done, int rest)
{
    int axes = axis_count(search->problem);
    if (rest == 1 && ++axes_done == axes) {
        try_orders(search, count);
        return;
    }
    /* Two passes are reserved for radix 1. Each pass costs more than 1, which bounds the search. */
    if (count == FFT_MAX_PASSES - 2 || count + 1 > search->best_cost)
        return;
    int axis = search->from_inner ? axes_done : axes - 1 - axes_done;
    rest = rest == 1 ? axis_length(search->problem, axis) : rest;
    search->axis[count] = axis;
    for (int radix = count && is_plain(search->problem) ? search->radix[count - 1] : MAX_RADIX;
         radix > 1; radix--) {
        if (rest % radix == 0 && (radix <= search->largest || is_prime(radix))) {
            search->radix[count] = radix;
            try_radices(search, count + 1, axes_done, rest / radix);
        }
    }
}

static void try_axis_orders(struct search *search)
{
    int axes = axis_count(search->problem);
    for (int inner = 0; inner <= (axes > 1); inner++) {
        search->from_inner = inner;
        try_radices(search, 0, 0, axis_length(search->problem, inner ? 0 : axes - 1));
    }
}

static int largest_radix(const struct fft_problem *problem)
{
    bool cheap = problem->stage_cost <= CHEAP_STAGES * divide_up(problem->transforms, 2);
    /* A thread may also need accumulators for each value of a butterfly. */
    bool few_sums = problem->reduces_axis || problem->sums_bytes <= (int)sizeof(float);
    return cheap && few_sums ? BUTTERFLY_BYTES / problem->value_bytes : 16;
}

static void try_interleaves(struct search *search)
{
    const struct fft_problem *problem = search->problem;
    search->best.passes = 0;
    search->best_cost = INFINITY;
    search->handicap = 0;
    for (search->interleave = choose_interleave(search->target, problem);
         search->interleave && !search->best.passes; search->interleave /= 2) {
        try_axis_orders(search);
        /* Runs of half the length are a little slower, but more blocks may then overlap. */
        if (search->best.passes && search->best.resident == 1 &&
            search->interleave * problem->element_bytes >= RUN_BYTES) {
            search->interleave /= 2;
            search->handicap = 0.1;
            try_axis_orders(search);
        }
    }
}

/* The best shape, padded. Conflicts that padding leaves can make the next best the better one. */
static struct fft_shape best_padded(struct search *search)
{
    struct fft_shape best = {0};
    double least_cost = INFINITY;
    while (search->tried_count < (is_plain(search->problem) ? 1 : MOST_PADDINGS)) {
        try_interleaves(search);
        if (search->best_cost >= least_cost)
            break;
        struct fft_shape shape = search->tried[search->tried_count++] = search->best;
        double cycles =
            fft_shape_pad(&shape, line_room(search->target, search->problem, shape.lines));
        double padded_cost = search->best_cost + BANK_COST * shape.passes * (cycles - 1);
        if (padded_cost < least_cost) {
            least_cost = padded_cost;
            best = shape;
        }
    }
    return best;
}

struct fft_shape fft_shape_choose(const struct target *target, const struct fft_problem *problem)
{
    struct search search = {
        .target = target, .problem = problem, .largest = largest_radix(problem)};
    struct fft_shape shape = best_padded(&search);
    if (!shape.passes)
        return shape;
    /* Two transforms of narrow elements are compute-bound, and gain from higher occupancy. */
    if (problem->transforms == 2 && problem->element_bytes < problem->value_bytes &&
        problem->stage_cost <= LIGHT_STAGES && !problem->sums_bytes)
        shape.resident = resident_blocks(target, &shape, registers(&shape, problem) - 16);
    int64_t per_line = shape.length / shape.radix[last_digit(&shape)];
    shape.shared_bytes =
        shape.lines * (int)most(shape.passes > 1 ? shape.line_stride * shape.value_bytes : 0,
                                (per_line + 1) * problem->totals_bytes);
    return shape;
}
