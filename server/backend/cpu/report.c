#include "server/backend/cpu/report.h"

#include <math.h>

/* The least magnitudes that are normal in a dtype, and that round to its infinity. */
static const struct range {
    double normal, overflow;
} ranges[DTYPE_COUNT] = {
    [DTYPE_FLOAT16] = {0x1p-14, 0x1.ffep15},        [DTYPE_COMPLEX32] = {0x1p-14, 0x1.ffep15},
    [DTYPE_BCOMPLEX32] = {0x1p-126, 0x1.ffp127},    [DTYPE_FLOAT32] = {0x1p-126, 0x1.ffffffp127},
    [DTYPE_COMPLEX64] = {0x1p-126, 0x1.ffffffp127},
};

struct tally {
    struct range range;
    int64_t overflows;
    bool normal, nonzero;
};

static void tally_size(struct tally *tally, double size)
{
    tally->normal |= !(size < tally->range.normal);
    tally->nonzero |= size != 0;
}

static void tally_lane(struct tally *tally, const struct lanes *value, enum scalar type, int lane)
{
    union number number = lanes_get(value, type, lane);
    bool finite = true, overflows = false;
    for (int p = 0; p < part_count(type); p++) {
        double size = fabs(part_size(type) == sizeof(float) ? number.cf[p] : number.cd[p]);
        tally_size(tally, size);
        finite &= isfinite(size) != 0;
        overflows |= size >= tally->range.overflow;
    }
    tally->overflows += finite && overflows;
}

/* False if the lanes need a closer look. */
static bool tally_by_peak(struct tally *tally, const struct isa *isa, const struct lanes *value,
                          enum scalar type, int count)
{
    bool in_range = true;
    for (int p = 0; p < part_count(type); p++) {
        double peak = isa->peak(value->part[p], part_size(type), value->uniform ? GROUP : count);
        tally_size(tally, peak);
        in_range &= peak < tally->range.overflow;
    }
    return in_range;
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
    if (tally.normal)
        raise_flag(&words[REPORT_NORMAL]);
    if (tally.nonzero)
        raise_flag(&words[REPORT_NONZERO]);
}
