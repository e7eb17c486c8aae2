#include "server/backend/cpu/report.h"

#include <math.h>

#include "kernels/half_range.h"

/* A dtype's least normal number, its least peak that keeps full precision, and the least number
 * that rounds to infinity. */
static const struct range {
    double normal, least_peak, overflow;
} ranges[DTYPE_COUNT] = {
    [DTYPE_FLOAT16] = {C32_HALF_NORMAL, C32_HALF_LEAST_PEAK, C32_HALF_OVERFLOW},
    [DTYPE_COMPLEX32] = {C32_HALF_NORMAL, C32_HALF_LEAST_PEAK, C32_HALF_OVERFLOW},
    [DTYPE_BCOMPLEX32] = {0x1p-126, 0x1p-126, 0x1.ffp127},
    [DTYPE_FLOAT32] = {0x1p-126, 0x1p-126, 0x1.ffffffp127},
    [DTYPE_COMPLEX64] = {0x1p-126, 0x1p-126, 0x1.ffffffp127},
};

struct tally {
    struct range range;
    int64_t overflows;
    double peak; /* of the finite parts */
};

static void tally_size(struct tally *tally, double size)
{
    tally->peak = size > tally->peak ? size : tally->peak;
}

static void tally_lane(struct tally *tally, const struct lanes *value, enum scalar type, int lane)
{
    union number number = lanes_get(value, type, lane);
    bool overflows = false;
    for (int p = 0; p < part_count(type); p++) {
        double size = fabs(part_size(type) == sizeof(float) ? number.cf[p] : number.cd[p]);
        if (!isfinite(size))
            continue;
        tally_size(tally, size);
        overflows |= size >= tally->range.overflow;
    }
    tally->overflows += overflows;
}

/* False if the lanes need a closer look. */
static bool tally_by_peak(struct tally *tally, const struct isa *isa, const struct lanes *value,
                          enum scalar type, int count)
{
    for (int p = 0; p < part_count(type); p++) {
        double peak = isa->peak(value->part[p], part_size(type), value->uniform ? GROUP : count);
        if (!(peak < tally->range.overflow))
            return false;
        tally_size(tally, peak);
    }
    return true;
}

/* Looks first, so that workers do not fight over the cache line. */
static void raise_flag(_Atomic int64_t *word)
{
    if (!*word)
        *word = 1;
}

void report_store(const struct frame *frame, const struct operation *store,
                  const struct lanes *value, const int32_t *guard)
{
    struct tally tally = {.range = ranges[store->access.dtype]};
    if (tally.range.overflow == 0)
        return;
    int lane = frame->count & -GROUP;
    if (guard || !tally_by_peak(&tally, frame->isa, value, store->type, lane))
        lane = 0;
    for (; lane < frame->count; lane++)
        if (!guard || guard[lane])
            tally_lane(&tally, value, store->type, lane);

    _Atomic int64_t *words = (_Atomic int64_t *)frame->report + store->access.report;
    if (tally.overflows)
        words[REPORT_OVERFLOWS] += tally.overflows;
    if (tally.peak >= tally.range.least_peak)
        raise_flag(&words[REPORT_LARGE_ENOUGH]);
    else if (tally.peak != 0)
        raise_flag(&words[tally.peak >= tally.range.normal ? REPORT_NORMAL : REPORT_NONZERO]);
}
