#include "server/backend/cpu/interpreter/report.h"

#include <math.h>

#include "kernels/half_range.h"

/* A dtype's least normal number, its least peak that keeps full precision, and the least number
 * that rounds to infinity. */
static const struct dtype_range {
    double normal, least_peak, overflow;
} ranges[DTYPE_COUNT] = {
    [DTYPE_FLOAT16] = {C32_HALF_NORMAL, C32_HALF_LEAST_PEAK, C32_HALF_OVERFLOW},
    [DTYPE_COMPLEX32] = {C32_HALF_NORMAL, C32_HALF_LEAST_PEAK, C32_HALF_OVERFLOW},
    [DTYPE_BCOMPLEX32] = {0x1p-126, 0x1p-126, 0x1.ffp127},
    [DTYPE_FLOAT32] = {0x1p-126, 0x1p-126, 0x1.ffffffp127},
    [DTYPE_COMPLEX64] = {0x1p-126, 0x1p-126, 0x1.ffffffp127},
};

struct range_stats {
    struct dtype_range range;
    int64_t overflows;
    double peak; /* of the finite parts */
};

static void note_magnitude(struct range_stats *stats, double size)
{
    stats->peak = size > stats->peak ? size : stats->peak;
}

static void note_lane(struct range_stats *stats, const struct vreg *value, enum scalar type,
                      int lane)
{
    union number number = vreg_get(value, type, lane);
    bool overflows = false;
    for (int p = 0; p < part_count(type); p++) {
        double size = fabs(part_size(type) == sizeof(float) ? number.cf[p] : number.cd[p]);
        if (!isfinite(size))
            continue;
        note_magnitude(stats, size);
        overflows |= size >= stats->range.overflow;
    }
    stats->overflows += overflows;
}

/* The fast path. False if a lane overflows or is not finite: each must then be looked at. */
static bool note_peak(struct range_stats *stats, const struct isa *isa, const struct vreg *value,
                      enum scalar type, int count)
{
    double peak = isa->peak(value->lanes, part_size(type),
                            part_count(type) * (value->uniform ? VECTOR_LANES : count));
    if (!(peak < stats->range.overflow))
        return false;
    note_magnitude(stats, peak);
    return true;
}

/* Reads before it writes, so that threads do not contend for the cache line. */
static void raise_flag(_Atomic int64_t *word)
{
    if (!*word)
        *word = 1;
}

void report_store(const struct vm *vm, const struct vm_operation *store, const struct vreg *value,
                  const int32_t *guard)
{
    struct range_stats stats = {.range = ranges[store->access.dtype]};
    if (stats.range.overflow == 0)
        return;
    int lane = vm->count & -VECTOR_LANES;
    if (guard || !note_peak(&stats, vm->isa, value, store->type, lane))
        lane = 0;
    for (; lane < vm->count; lane++)
        if (!guard || guard[lane])
            note_lane(&stats, value, store->type, lane);

    _Atomic int64_t *words = (_Atomic int64_t *)vm->report + store->access.report;
    if (stats.overflows)
        words[REPORT_OVERFLOWS] += stats.overflows;
    if (stats.peak >= stats.range.least_peak)
        raise_flag(&words[REPORT_LARGE_ENOUGH]);
    else if (stats.peak != 0)
        raise_flag(&words[stats.peak >= stats.range.normal ? REPORT_NORMAL : REPORT_NONZERO]);
}
