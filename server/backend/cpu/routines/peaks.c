/* The routines behind find_peaks. An item is a peak. */
#include "kernels/routines/peaks.h"

#include "server/backend/cpu/routines/routine.h"

enum { WORK_PER_PEAK = 64 };

static struct phase_size measure_walks(const struct routine_arguments *arguments)
{
    return (struct phase_size){.items = arguments->shapes[3]->extent[0],
                               .item_work = WORK_PER_PEAK};
}

static void run_walks(const struct routine_arguments *arguments, int64_t first, int64_t end,
                      __attribute__((unused)) char *memory)
{
    const char **operands = arguments->operands;
    struct block_tree tree = {operands[0], operands[1], operands[2],
                              arguments->shapes[0]->extent[0], arguments->type == SCALAR_FLOAT};
    const int64_t *starts = (const int64_t *)operands[3], *stops = (const int64_t *)operands[4];
    const double *lows = (const double *)operands[5], *highs = (const double *)operands[6];
    for (int64_t i = first; i < end; i++) {
        struct walk_end reached = walk_in_band(&tree, starts[i], stops[i], lows[i], highs[i],
                                               arguments->attributes->walk_band.open);
        ((int64_t *)arguments->results[0])[i] = reached.index;
        ((double *)arguments->results[1])[i] = reached.least;
    }
}

CPU_ROUTINE(walk_band, {measure_walks, run_walks});

static struct phase_size measure_spacing(const struct routine_arguments *arguments)
{
    return (struct phase_size){.items = arguments->shapes[0]->extent[0] + 1,
                               .item_work = WORK_PER_PEAK};
}

static void run_spacing(const struct routine_arguments *arguments, int64_t first, int64_t end,
                        __attribute__((unused)) char *memory)
{
    struct peak_list peaks = {(const c32_int *)arguments->operands[0],
                              (const double *)arguments->operands[1], (bool *)arguments->results[0],
                              arguments->shapes[0]->extent[0],
                              arguments->attributes->space_peaks.distance};
    for (int64_t item = first; item < end; item++)
        space_peaks_after(&peaks, item - 1);
}

CPU_ROUTINE(space_peaks, {measure_spacing, run_spacing});
