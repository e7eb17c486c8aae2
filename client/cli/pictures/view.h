/* The views of an array. Each has the server reduce it to no more than a value a pixel. */
#pragma once

#include "client/cli/pictures/figure.h"
#include "client/cli/transfer.h"

/* What is to be drawn. */
struct subject {
    c32_conn *conn;
    c32_array array;
    c32_type type; /* without its axes of extent 1, but with at least one; never empty */
    struct metadata metadata;
    const struct style *style;
};

struct view {
    const char *name, *summary;
    int most_axes;
    bool of_signal; /* axis 0 is taken to be time */
    void (*make)(const struct subject *subject, struct figure *figure);
};

extern const struct view views[]; /* ends with a row of zeros; the first is the default */

/* In values.c and signal.c. They exit on failure. */
void view_values(const struct subject *subject, struct figure *figure);
void view_phase(const struct subject *subject, struct figure *figure);
void view_spectrum(const struct subject *subject, struct figure *figure);
void view_waterfall(const struct subject *subject, struct figure *figure);
void view_constellation(const struct subject *subject, struct figure *figure);

/* ---- What they share ---- */

/* An axis cut into groups of `step`, of which the last may be short. */
struct pooling {
    int64_t step, groups, padding;
    double filled; /* groups, counting the last as the part that it has */
};
struct pooling pooling_of(int64_t length, int most_groups);

/* Turns magnitudes (`factor` 20) or powers (10) into decibels, no lower than `range` below the
 * greatest. Gives the axis that spans them. */
struct axis to_decibels(double *values, size_t count, double factor, double range,
                        const char *label);
/* From the least value to the greatest, and then `margin` of that further each way. */
struct axis axis_spanning(const double *values, size_t count, double margin, const char *label);
/* From half a place before the first to half a place after the last. `rate` may be 0. */
struct axis axis_of_places(int64_t length, double rate, const char *label);
struct axis axis_reversed(struct axis axis);
