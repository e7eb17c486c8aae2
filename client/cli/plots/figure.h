/* A figure: a plot as numbers, which a view computes and the png module draws. Its arrays and
 * strings belong to the session. Used on the main thread. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* The most pixels within the axes. No figure has more columns or rows. */
enum { PLOT_WIDTH = 768, PLOT_HEIGHT = 432 };

struct axis {
    const char *label;
    const char *unit; /* may be NULL; "Hz" and "s" get a prefix that suits the values */
    double from, to;  /* at the left and right edges, or the bottom and top; they differ */
    bool whole;       /* ticks are indices */
};

/* One value for each column, or the least and the greatest of many. NaN leaves a gap. */
struct trace {
    const char *name; /* for a legend; may be NULL */
    const double *low, *high;
};

struct figure {
    const char *title;
    struct axis x, y;
    int columns, rows;
    double filled_x, filled_y; /* the columns and rows that span the axes: the last may be cut */
    int width;                 /* of the axes, in pixels */

    /* Either lines... */
    struct trace traces[2];
    /* ...or an image, with row 0 at the top, in which NaN is left blank. */
    const double *levels;
    struct axis scale;    /* of the levels, for the colour bar */
    const double *phases; /* may be NULL; radians, drawn as hue, and then levels are brightness */
};

/* Writes the figure as a PNG. Returns NULL, or the reason for a failure. */
typedef const char *figure_drawer(const struct figure *figure, FILE *file);
figure_drawer figure_draw;
