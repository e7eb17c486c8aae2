/* Views of a signal: its spectrum, its spectrum over time, and its constellation. */
#include <inttypes.h>
#include <math.h>

#include "client/cli/base/query.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/core/samples.h"
#include "client/cli/plots/axis.h"
#include "client/cli/plots/view.h"

enum {
    DEFAULT_BINS = 1024,
    FEWEST_BINS = 4,
    CELLS = PLOT_HEIGHT / 2, /* along each side of a constellation */
    MOST_POINTS = 1 << 22,
    FEW_POINTS = 2000, /* so few that each gets a larger cell */
};
/* Decibels below the peak, if the user gives no range. */
static const double SPECTRUM_RANGE = 140, WATERFALL_RANGE = 90, COUNT_RANGE = 50;

/* Welch's method. Frames overlap by half, under a Hann window whose sum is 1, so that a tone's
 * bin has the tone's power. Returns the powers, averaged over groups of frames: each column's
 * minimum if `with_lows`, and then its maximum. */
static double *spectra(const struct subject *subject, int most_rows, bool with_lows,
                       struct figure *figure)
{
    int64_t length = subject->type.shape[0], bins = subject->style->bins;
    if (!bins)
        for (bins = DEFAULT_BINS;
             bins > FEWEST_BINS && bins * (most_rows > 1 ? bins / 8 : 1) > length;)
            bins /= 2;
    if (bins > length)
        die(EXIT_FAILED,
            "a spectrum of %" PRId64 " bins needs as many samples, and there are %" PRId64, bins,
            length);
    bool complex = sample_is_complex(subject->type.dtype);
    int64_t hop = bins / 2, frames = (length - bins) / hop + 1,
            kept = complex ? bins : bins / 2 + 1;
    struct pooling down = pooling_of(frames, most_rows), across = pooling_of(kept, PLOT_WIDTH);
    const char *program = format_text(
        "n = %" PRId64 "; rows = %" PRId64 "; step = %" PRId64 "; columns = %" PRId64 "\n"
        "window = (1 - cos(2 * pi * arange(n) / n)) / n\n"
        "p = abs2(fft(frames(ravel(x), n, n // 2) * window))\n"
        "counts = minimum(len(p) - step * arange(rows), step)\n"
        "p = pad(p, ((0, rows * step - len(p)), (0, 0))).reshape(rows, step, n).sum(1) / counts[:, "
        "None]\n"
        "k = arange(n // 2 + 1)\n"
        "p = %s\n"
        "p = pad(p, ((0, 0), (0, %" PRId64 ")), mode='edge').reshape(rows, columns, -1)\n"
        "stack([%smax(p, axis=2)])",
        bins, down.groups, down.step, across.groups,
        complex ? "fftshift(p, axes=1)"
                : "p[:, :n // 2 + 1] * where((k == 0) | (2 * k == n), 1, 2)",
        across.padding, with_lows ? "min(p, axis=2), " : "");

    double rate = subject->metadata.sample_rate, width = (rate ? rate : 1) / (double)bins;
    double first =
        (rate && complex ? subject->metadata.frequency : 0) - (complex ? (double)hop * width : 0);
    figure->x = (struct axis){"Frequency", rate ? "Hz" : "cycles a sample", first - width / 2,
                              first + ((double)kept - 0.5) * width, false};
    /* On the time axis, a frame covers its middle half. */
    double start = (double)(bins - hop) / 2, end = start + (double)(frames * hop);
    figure->y = rate ? (struct axis){"Time", "s", end / rate, start / rate, false}
                     : (struct axis){"Sample", NULL, end, start, true};
    figure->rows = (int)down.groups;
    figure->columns = (int)across.groups;
    figure->filled_y = down.filled;
    figure->filled_x = across.filled;
    return query(subject->conn, subject->array, program);
}

static struct axis power_axis(const struct subject *subject, double *powers, size_t count,
                              double widest, double margin)
{
    double range = subject->style->decibels;
    struct axis axis = to_decibels(powers, count, 10, range ? range : widest, "Power");
    struct axis tight = axis_spanning(powers, count, margin, NULL);
    axis.from = range ? axis.from : tight.from;
    axis.to = range ? axis.to + margin * range : tight.to;
    return axis;
}

void view_spectrum(const struct subject *subject, struct figure *figure)
{
    double *powers = spectra(subject, 1, true, figure);
    figure->y = power_axis(subject, powers, 2 * (size_t)figure->columns, SPECTRUM_RANGE, 0.04);
    figure->traces[0] = (struct trace){NULL, powers, powers + figure->columns};
}

void view_waterfall(const struct subject *subject, struct figure *figure)
{
    double *powers = spectra(subject, PLOT_HEIGHT, false, figure);
    figure->scale =
        power_axis(subject, powers, (size_t)figure->rows * figure->columns, WATERFALL_RANGE, 0);
    figure->levels = powers;
}

void view_constellation(const struct subject *subject, struct figure *figure)
{
    int64_t count = total_samples(&subject->type);
    int cells = count < FEW_POINTS ? CELLS / 3 : CELLS;
    /* The first result is the axes' limit. An odd stride samples every phase within a symbol. */
    const char *program = format_text("n = %d; v = 1.0 * ravel(x)[::%" PRId64
                                      "]; good = isfinite(v); v = where(good, v, 0)\n"
                                      "reach = max(maximum(abs(real(v)), abs(imag(v))))\n"
                                      "reach = where(reach > 0, reach, 1)\n"
                                      "v = v / reach * (n / 2.2)\n"
                                      "cell = int(n / 2 - imag(v)) * n + int(n / 2 + real(v))\n"
                                      "concatenate([astype(reach, float64)[None] * 1.1, "
                                      "scatter_add(zeros(n * n), cell, 1.0 * good)])",
                                      cells, ((count - 1) / MOST_POINTS + 1) | 1);
    double *results = query(subject->conn, subject->array, program), *counts = results + 1;
    double range = subject->style->decibels;
    figure->scale =
        to_decibels(counts, (size_t)cells * cells, 10, range ? range : COUNT_RANGE, "Count");
    /* Empty cells are darker than those with one point. */
    if (!range)
        figure->scale.from = fmax(figure->scale.from, -0.5 * fmax(figure->scale.to, 2));
    figure->levels = counts;
    figure->x = (struct axis){"In-phase", NULL, -results[0], results[0], false};
    figure->y = (struct axis){"Quadrature", NULL, -results[0], results[0], false};
    figure->filled_x = figure->filled_y = figure->columns = figure->rows = cells;
    figure->width = PLOT_HEIGHT;
}
