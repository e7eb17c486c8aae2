/* The options that follow a file's name. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/formats/file_options.h"
#include "client/cli/formats/format.h"

static bool read_count(const char *text, int64_t *count)
{
    char *end;
    double value = strtod(text, &end); /* so that 1e6 is a count too */
    *count = value >= 0 && value <= 0x1p53 ? (int64_t)value : -1;
    return end != text && !*end && *count >= 0 && (double)*count == value;
}

static bool read_real(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && isfinite(*value);
}

static bool set_format(struct location *location, const char *text)
{
    location->format_named = true;
    return (location->format = format_find(text));
}

static bool set_header(struct location *location, const char *text)
{
    return read_count(text, &location->header);
}

static bool set_offset(struct location *location, const char *text)
{
    return read_count(text, &location->offset);
}

static bool set_count(struct location *location, const char *text)
{
    return read_count(text, &location->count);
}

static bool set_shape(struct location *location, const char *text)
{
    return (location->reshaped = shape_parse(text, &location->shape));
}

static bool set_rate(struct location *location, const char *text)
{
    return read_real(text, &location->sample_rate) && location->sample_rate > 0;
}

static bool set_frequency(struct location *location, const char *text)
{
    return read_real(text, &location->frequency);
}

static bool set_columns(struct location *location, const char *text)
{
    return *(location->columns = text);
}

static bool set_decimal(struct location *location, const char *text)
{
    location->decimal = !strcmp(text, "point") ? '.' : !strcmp(text, "comma") ? ',' : 0;
    return location->decimal;
}

static bool set_units(struct location *location, const char *text)
{
    location->units = !strcmp(text, "counts")      ? UNITS_COUNTS
                      : !strcmp(text, "fullscale") ? UNITS_FULL_SCALE
                                                   : UNITS_DEFAULT;
    return location->units != UNITS_DEFAULT;
}

static bool set_stream(struct location *location, const char *text)
{
    location->cut = !strcmp(text, "chunks") ? CUT_ALWAYS : CUT_NEVER;
    return location->cut == CUT_ALWAYS || !strcmp(text, "whole");
}

static bool set_samples(struct location *location, const char *text)
{
    return (location->integers = !strcmp(text, "integers")) || !strcmp(text, "floats");
}

static bool set_bits(struct location *location, const char *text)
{
    int64_t bits;
    bool good = read_count(text, &bits) && bits >= 8 && bits <= 32 && bits % 8 == 0;
    location->bits = good ? (int)bits : 0;
    return good;
}

static bool set_endian(struct location *location, const char *text)
{
    return (location->big_endian = !strcmp(text, "big")) || !strcmp(text, "little");
}

static bool set_view(struct location *location, const char *text)
{
    return *(location->style.view = text);
}

static bool set_decibels(struct location *location, const char *text)
{
    return read_real(text, &location->style.decibels) && location->style.decibels > 0;
}

static bool set_bins(struct location *location, const char *text)
{
    int64_t *bins = &location->style.bins;
    return read_count(text, bins) && *bins >= 4;
}

static bool set_title(struct location *location, const char *text)
{
    location->style.title = text;
    return true;
}

static bool set_x_label(struct location *location, const char *text)
{
    location->style.x.label = text;
    return true;
}

static bool set_y_label(struct location *location, const char *text)
{
    location->style.y.label = text;
    return true;
}

static bool read_span(const char *text, struct caption *caption)
{
    char *end;
    caption->from = strtod(text, &end);
    return end != text && *end == ':' && read_real(end + 1, &caption->to) &&
           isnormal(caption->to - caption->from);
}

static bool set_x_span(struct location *location, const char *text)
{
    return read_span(text, &location->style.x);
}

static bool set_y_span(struct location *location, const char *text)
{
    return read_span(text, &location->style.y);
}

const struct file_option file_options[] = {
    {"format", "NAME", "a format that 'c32ctl --help' lists, whatever the extension", set_format,
     NULL},
    {"header", "BYTES", "the number of bytes before raw samples", set_header, NULL},
    {"offset", "N", "the number of rows to skip along axis 0", set_offset, NULL},
    {"count", "N", "the number of rows to take along axis 0, such as 1e6", set_count, NULL},
    {"shape", "AxB", "a new shape such as 64x4096, in which one extent may be -1", set_shape, NULL},
    {"stream", "HOW", "'chunks' or 'whole', how --chunk reads a source after the first", set_stream,
     NULL},
    {"rate", "HZ", "the sample rate, such as 2.4e6", set_rate, NULL},
    {"frequency", "HZ", "the centre frequency, such as 433.92e6", set_frequency, NULL},
    {"units", "UNITS", "'counts', or 'fullscale' for integer samples that span -1 to 1", set_units,
     "raw, sigmf, wav"},
    {"samples", "KIND", "'floats' or 'integers', how real counts enter a program", set_samples,
     "raw, sigmf, wav"},
    {"bits", "N", "8, 16, 24 or 32, the width of the integers to write", set_bits, "sigmf, wav"},
    {"endian", "ORDER", "'little' or 'big', the byte order", set_endian, "raw"},
    {"columns", "A[+B]", "a column, or the real and imaginary ones, by name or from 1", set_columns,
     "txt"},
    {"decimal", "MARK", "'point' or 'comma', the decimal mark", set_decimal, "txt"},
    {"view", "NAME", "a view that 'c32ctl plot --help' lists", set_view, "png"},
    {"db", "RANGE", "the decibels to show below the peak, such as 60", set_decibels, "png"},
    {"bins", "N", "the length of a spectrum's transform, from 4", set_bins, "png"},
    {"title", "TEXT", "the title", set_title, "png"},
    {"xlabel", "TEXT", "the horizontal axis's label", set_x_label, "png"},
    {"ylabel", "TEXT", "the vertical axis's label", set_y_label, "png"},
    {"xspan", "A:B", "the values of the first column and the last", set_x_span, "png"},
    {"yspan", "A:B", "the values of the first row and the last, or a line's limits", set_y_span,
     "png"},
    {0},
};
