/* The constant table of views (values, spectrum, waterfall...). A view has the server reduce an
 * array to at most one value per pixel, and fills a figure. Used on the main thread. */
#pragma once

#include "client/cli/base/transfer.h"
#include "client/cli/plots/figure.h"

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
