#include "client/cli/modules/png/ticks.h"

#include <math.h>
#include <string.h>

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least))), ratio = least / power;
    return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

/* Writes the label, and gives the value of its unit. */
static double choose_unit(const struct axis *axis, double largest, struct ticks *ticks)
{
    static const char *const prefixes[] = {"p", "n", "µ", "m", "", "k", "M", "G", "T"};
    enum { NONE = 4 };
    const char *unit = axis->unit ? axis->unit : "";
    bool hertz = strcmp(unit, "Hz") == 0, seconds = strcmp(unit, "s") == 0;
    int thousands =
        (int)fmin(fmax(floor(log10(largest / 2) / 3), seconds ? -NONE : 0), hertz ? NONE : 0);
    snprintf(ticks->label, sizeof ticks->label, "%s%s%s%s%s", axis->label, *unit ? " (" : "",
             prefixes[NONE + thousands], unit, *unit ? ")" : "");
    return pow(1000, thousands);
}

static void write_value(struct tick *tick, double value, double step, double largest)
{
    int decimals = -(int)floor(log10(step) + 1e-9), digits = (int)floor(log10(largest)) + decimals;
    const char *sign = value < 0 ? "−" : "";
    if (value == 0 || (largest < 1e7 && largest >= 1e-3))
        snprintf(tick->text, sizeof tick->text, "%s%.*f", sign,
                 decimals < 0 || largest < 1e-3 ? 0 : decimals, fabs(value));
    else
        snprintf(tick->text, sizeof tick->text, "%s%.*g", sign, digits < 0 ? 1 : digits + 1,
                 fabs(value));
}

struct ticks ticks_choose(const struct axis *axis, int most)
{
    struct ticks ticks = {0};
    double unit = choose_unit(axis, fmax(fabs(axis->from), fabs(axis->to)), &ticks);
    double from = axis->from / unit, to = axis->to / unit, largest = fmax(fabs(from), fabs(to));
    double step = round_step(fabs(to / most - from / most));
    if (largest / step > 1e5) /* long labels need more room */
        step = round_step(1.5 * step);
    step = axis->whole ? fmax(step, 1) : step;
    if (axis->unit && strcmp(axis->unit, "°") == 0)
        step = 90;
    for (double first = ceil(fmin(from, to) / step - 1e-9);
         isnormal(step) && ticks.count < MOST_TICKS; ticks.count++) {
        double value = (first + ticks.count) * step;
        if (value > fmax(from, to) + 1e-9 * step)
            break;
        ticks.tick[ticks.count].position = (value / 2 - from / 2) / (to / 2 - from / 2);
        write_value(&ticks.tick[ticks.count], value, step, largest);
    }
    return ticks;
}
