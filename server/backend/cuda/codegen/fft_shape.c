/* Chooses radices and a block for a transform, by trying each that is possible against a simple
 * model of its cost. The constants were measured on an H100. */
#include "server/backend/cuda/codegen/fft_shape.h"

#include <math.h>

#include "server/backend/cuda/codegen/fft.h"
#include "server/backend/cuda/codegen/launch.h"

enum {
    WARP = 32,
    MIN_THREADS = 96,
    MAX_THREADS = 1024,
    REGISTERS = 65536, /* of a multiprocessor */
    MAX_THREAD_REGISTERS = 255,
    BUTTERFLY_BYTES = 256,
    CHEAP_STAGES = 56,       /* dearer ones need the registers that a radix above 16 would take */
    LIGHT_STAGES = 32,       /* lighter ones leave a thread about 16 registers to spare */
    MANY_LOADS = 10,         /* for one point, as in a filter bank */
    LOADING_REGISTERS = 128, /* with more, too few warps are left to keep loads in flight */
    FEW_WAVES = 10,          /* of blocks, each of which has a multiprocessor to itself */
    RUN_BYTES = 256,         /* strided runs of this length move as fast as a copy */
};

#define MOVE_COST 0.6 /* of a pass of radix 1, where any other costs 1 */

struct search {
    const struct target *target;
    const struct fft_demand *demand;
    int across;
    int radix[FFT_MAX_PASSES]; /* falling */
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

static bool is_loaded(const struct fft_demand *demand)
{
    return demand->loads >= MANY_LOADS;
}

static int shared_budget(const struct target *target)
{
    return (int)least(FFT_SHARED_BUDGET, (int64_t)target->shared_bytes);
}

/* How many columns a block takes side by side. */
static int choose_across(const struct target *target, const struct fft_demand *demand)
{
    if (!demand->strided_in && !demand->strided_out)
        return 1;
    int64_t line = line_bytes(demand->length, demand->value_bytes);
    int across = (int)least(RUN_BYTES / demand->element_bytes, WARP);
    while (across * demand->element_bytes > SECTOR_BYTES &&
           (across * line > shared_budget(target) ||
            (demand->lines == demand->columns && demand->lines / across < target->multiprocessors)))
        across /= 2;
    /* A second block has work to do while the first waits, or begins and ends. */
    bool brief = demand->lines / across < FEW_WAVES * target->multiprocessors;
    if ((demand->rereads || brief) && 2 * across * line > shared_budget(target) &&
        across * demand->element_bytes > 2 * SECTOR_BYTES)
        across /= 2;
    while (across > 1 && least(across, demand->columns) * line > (int64_t)target->shared_bytes)
        across /= 2;
    return (int)least(across, demand->columns);
}

/* The bytes that neighbouring threads reach together in a first or last pass. Runs that are cut
 * short by the block's width count as long, since no pass can mend them. */
static int run_bytes(const struct search *search, int radix, bool strided)
{
    const struct fft_demand *demand = search->demand;
    if (strided && demand->columns > search->across)
        return RUN_BYTES;
    return demand->length / radix * demand->element_bytes * (strided ? search->across : 1);
}

/* In passes. The L1 cache makes up for loads that are merely short or out of line. */
static double load_cost(int run)
{
    return run < SECTOR_BYTES ? (double)SECTOR_BYTES / run : 4.0 / run;
}

static double store_cost(int run)
{
    int aligned = (int)least(run & -run, SECTOR_BYTES);
    return 5.0 * (SECTOR_BYTES - aligned) / run;
}

/* Radix number `opener` goes first, and the largest of the rest last, where it gives a thread the
 * most stores. An end that would reach memory too raggedly gets a pass of radix 1. Returns what the
 * other ends cost. */
static double order_passes(struct fft_shape *shape, const struct search *search, int count,
                           int opener)
{
    const struct fft_demand *demand = search->demand;
    int closer = count > 1 && opener == 0;
    int first = search->radix[opener], last = search->radix[closer];
    bool returns = demand->transforms == 2;
    double opening = load_cost(run_bytes(search, first, demand->strided_in));
    double closing =
        demand->sums_bytes
            ? 0
            : store_cost(run_bytes(search, returns ? first : last, demand->strided_out));
    if (returns) {
        opening += closing;
        closing = 0;
    }
    if (opening > MOVE_COST || (count == 1 && demand->strided_in != demand->strided_out)) {
        shape->radix[shape->passes++] = 1;
        opening = 0;
    }
    shape->radix[shape->passes++] = first;
    for (int i = 0; i < count; i++)
        if (i != opener && i != closer)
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

static int turns(const struct fft_shape *shape, int digit)
{
    return (int)divide_up(butterflies(shape, digit), shape->threads);
}

static int closing_digit(const struct fft_shape *shape)
{
    return shape->transforms == 1 ? shape->passes - 1 : 0;
}

/* How many loads a thread makes in the first pass, if that is enough to matter. */
static int many_loads(const struct fft_shape *shape, const struct fft_demand *demand)
{
    return is_loaded(demand) ? demand->loads * turns(shape, 0) * shape->radix[0] : 0;
}

/* What a thread needs so as not to spill. */
static int registers(const struct fft_shape *shape, const struct search *search)
{
    const struct fft_demand *demand = search->demand;
    int closing = closing_digit(shape), words = shape->value_bytes / 4;
    int64_t data = words * most(search->radix[0], turns(shape, 0) * shape->radix[0]);
    int sums = turns(shape, closing) * (demand->reduces_places ? 1 : shape->radix[closing]);
    int places = shape->radix[0] == 1 ? 2 * turns(shape, 0) : 0;
    int64_t loading =
        least(many_loads(shape, demand) / (demand->sums_bytes ? 1 : 2), LOADING_REGISTERS);
    return (int)most(data * 3 / 2 + 32 + places + sums * demand->sums_bytes / 4, loading);
}

/* In passes with every thread at work. A spare warp costs half as much as a spare lane. */
static double cost(const struct fft_shape *shape, const struct fft_demand *demand, int needed)
{
    double total = 0;
    for (int digit = 0; digit < shape->passes; digit++) {
        int count = butterflies(shape, digit);
        int64_t slots = divide_up(count, WARP) * WARP + turns(shape, digit) * shape->threads;
        total += (double)slots / (2 * count) *
                 (shape->radix[digit] == 1 ? MOVE_COST : 1 + 0.2 / shape->radix[digit]);
    }
    double allowed = fmin(MAX_THREAD_REGISTERS, (double)REGISTERS / shape->threads);
    total *= fmax(1, pow(needed / allowed, 2));
    /* Few warps hide little latency, and one large block stalls as a whole. */
    double enough = is_loaded(demand) ? MAX_THREADS : 384;
    total *= fmax(1, sqrt(enough / (shape->resident * shape->threads)));
    /* A thread with more loads than registers waits for them in turn. */
    total += fmax(0, many_loads(shape, demand) - LOADING_REGISTERS) / 100;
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

/* Such shapes move rows as fast as a copy does. Others can fall behind cuFFT, if there is no work
 * to fuse that would pay for it. */
static bool keeps_pace(const struct fft_shape *shape)
{
    int last_run = shape->length / shape->radix[shape->passes - 1];
    return shape->length % 16 == 0 && last_run % 4 == 0 && shape->passes <= 3 &&
           shape->resident > 1 && shape->resident * shape->threads >= 256;
}

static void consider(struct search *search, struct fft_shape shape, double memory_cost)
{
    const struct fft_demand *demand = search->demand;
    int64_t per_line = shape.length / shape.radix[closing_digit(&shape)];
    int64_t bytes = shape.lines * most(line_bytes(shape.length, shape.value_bytes),
                                       (per_line + 1) * demand->sums_bytes);
    if (shape.threads > MAX_THREADS || bytes > (int64_t)search->target->shared_bytes)
        return;
    int needed = registers(&shape, search);
    shape.shared_bytes = (int)bytes;
    shape.resident = resident_blocks(search->target, &shape, needed);
    double estimate = cost(&shape, demand, needed) + memory_cost;
    if (estimate < search->best_cost && (!demand->bare || keeps_pace(&shape))) {
        search->best_cost = estimate;
        search->best = shape;
    }
}

static void try_blocks(struct search *search, int count, int opener)
{
    const struct fft_demand *demand = search->demand;
    struct fft_shape shape = {.length = demand->length,
                              .value_bytes = demand->value_bytes,
                              .transforms = demand->transforms,
                              .across_in = demand->strided_in ? search->across : 1,
                              .across_out = demand->strided_out ? search->across : 1};
    double memory_cost = order_passes(&shape, search, count, opener);
    int radix = search->radix[is_loaded(demand) ? opener : 0], per_line = shape.length / radix;
    /* A thread takes `depth` butterflies of that radix, and loads at least 64 bytes. */
    int least_depth =
        (int)most(is_loaded(demand) ? 1 : divide_up(64, radix * demand->element_bytes),
                  divide_up(per_line * search->across, MAX_THREADS));
    for (int depth = least_depth; depth < least_depth + 3; depth++) {
        shape.lines = search->across;
        do {
            shape.threads = (int)divide_up(shape.lines * per_line, depth * WARP) * WARP;
            consider(search, shape, memory_cost);
            shape.lines += search->across;
        } while (shape.lines * per_line <= depth * 256);
    }
}

/* Tries every falling list of radices that starts with the `count` chosen so far. */
static void try_radices(struct search *search, int count, int rest, int largest)
{
    if (count && rest == 1) {
        /* A large first radix keeps loads in flight, unless each point has many already. */
        int openers = is_loaded(search->demand) ? count : (int)least(count, 2);
        for (int i = 0; i < openers; i++)
            if (i == 0 || search->radix[i] != search->radix[i - 1])
                try_blocks(search, count, i);
        return;
    }
    /* Two places are kept for passes that only move values, and a pass costs more than 1. */
    if (count == FFT_MAX_PASSES - 2 || count + 1 > search->best_cost)
        return;
    for (int radix = largest; radix > 1; radix--) {
        if (rest % radix == 0) {
            search->radix[count] = radix;
            try_radices(search, count + 1, rest / radix, radix);
        }
    }
}

struct fft_shape fft_shape_choose(const struct target *target, const struct fft_demand *demand)
{
    struct search search = {.target = target, .demand = demand, .best_cost = INFINITY};
    int largest = demand->stage_cost > CHEAP_STAGES ? 16 : BUTTERFLY_BYTES / demand->value_bytes;
    for (search.across = choose_across(target, demand); search.across && !search.best.passes;
         search.across /= 2)
        try_radices(&search, 0, demand->length, largest);
    struct fft_shape shape = search.best;
    if (!shape.passes)
        return shape;
    /* Two transforms of narrow values are bound by arithmetic, which more warps keep going. */
    if (demand->transforms == 2 && demand->element_bytes < demand->value_bytes &&
        demand->stage_cost <= LIGHT_STAGES && !demand->sums_bytes)
        shape.resident = resident_blocks(target, &shape, registers(&shape, &search) - 16);
    fft_shape_pad(&shape);
    int64_t per_line = shape.length / shape.radix[closing_digit(&shape)];
    shape.shared_bytes =
        shape.lines * (int)most(shape.passes > 1 ? shape.line_stride * shape.value_bytes : 0,
                                (per_line + 1) * demand->sums_bytes);
    return shape;
}
