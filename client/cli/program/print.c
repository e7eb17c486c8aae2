#include "client/cli/program/print.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/base/session.h"
#include "client/cli/formats/core/samples.h"

enum {
    SHORTEN_ABOVE = 1000, /* values; this and the next three are NumPy's */
    EDGE_ITEMS = 3,
    LINE_WIDTH = 75,
    ARRAY_DIGITS = 9,
    PAGE_SAMPLES = 1024,
    MOST_JSON_VALUES = 1 << 20,
    NUMBER_BYTES = 40,
};

/* The part of the array that was fetched last. */
struct page {
    c32_conn *conn;
    const struct remote_array *remote;
    int64_t count, first;
    _Alignas(16) char samples[PAGE_SAMPLES * 16];
};

struct printer {
    struct page page;
    bool shortened, printing; /* a first pass only measures */
    int width, column;
};

/* Downloads the page with this element if need be, and returns the element's index in it. */
static size_t fetch(struct page *page, int64_t index)
{
    int64_t first = index / PAGE_SAMPLES * PAGE_SAMPLES, rest = page->count - first;
    size_t size = c32_dtype_size(page->remote->type.dtype);
    if (page->first != first)
        check(c32_array_read(page->conn, page->remote->array, first * size, page->samples,
                             (rest < PAGE_SAMPLES ? rest : PAGE_SAMPLES) * size));
    page->first = first;
    return (size_t)(index - first);
}

static struct sample value_at(struct page *page, int64_t index)
{
    return sample_get(page->remote->type.dtype, page->samples, fetch(page, index),
                      page->remote->exponent);
}

/* A uint64 comes as its bits. */
static int64_t integer_at(struct page *page, int64_t index)
{
    if (c32_dtype_size(page->remote->type.dtype) != sizeof(int64_t))
        return (int64_t)value_at(page, index).real;
    int64_t value;
    memcpy(&value, page->samples + fetch(page, index) * sizeof value, sizeof value);
    return value;
}

static bool is_integer(c32_dtype dtype)
{
    return sample_is_whole(dtype) && !sample_is_complex(dtype);
}

/* ---- Text ---- */

/* Prints the fewest digits that round-trip, and appends `point` to a whole number. */
static int format_real(char *out, double value, const c32_type *type, const char *point)
{
    bool wide =
        type->dtype == C32_FLOAT64 || type->dtype == C32_COMPLEX128 || value != (float)value;
    int digits = 1, most = type->rank ? ARRAY_DIGITS : DBL_DECIMAL_DIG;
    value = isnan(value) ? NAN : value;
    for (;; digits++) {
        sprintf(out, "%.*e", digits - 1, value);
        if (digits == most || (wide ? strtod(out, NULL) == value : strtof(out, NULL) == value))
            break;
    }
    if (!isfinite(value))
        return (int)strlen(out);
    int exponent = (int)strtol(strchr(out, 'e') + 1, NULL, 10);
    bool whole = exponent >= digits - 1 && exponent < (type->rank ? 8 : 16);
    double rounded = strtod(out, NULL);
    int length = whole ? sprintf(out, "%.0f", rounded) : sprintf(out, "%.*g", digits, rounded);
    return length + sprintf(out + length, "%s", strpbrk(out, ".e") ? "" : point);
}

static void format_value(struct page *page, int64_t index, char out[2 * NUMBER_BYTES])
{
    const c32_type *type = &page->remote->type;
    struct sample value = value_at(page, index);
    if (type->dtype == C32_BOOL) {
        sprintf(out, "%s", value.real ? "True" : "False");
    } else if (type->dtype == C32_UINT64) {
        sprintf(out, "%" PRIu64, (uint64_t)integer_at(page, index));
    } else if (is_integer(type->dtype)) {
        sprintf(out, "%" PRId64, integer_at(page, index));
    } else if (!sample_is_complex(type->dtype)) {
        format_real(out, value.real, type, type->rank ? "." : ".0");
    } else {
        const char *point = type->rank ? "." : "";
        out += sprintf(out, "%s", type->rank ? "" : "(");
        out += format_real(out, value.real, type, point);
        *out++ = signbit(value.imag) && !isnan(value.imag) ? '-' : '+';
        out += format_real(out, fabs(value.imag), type, point);
        sprintf(out, "%s", type->rank ? "j" : "j)");
    }
}

static void emit(struct printer *printer, const char *text, int width)
{
    if (printer->printing)
        printer->column += printf("%*s", width, text);
}

static void new_line(struct printer *printer, int lines, int indent)
{
    for (int i = 0; i < lines; i++)
        emit(printer, "\n", 0);
    printer->column = 0;
    emit(printer, "", indent);
}

static void print_axis(struct printer *printer, int axis, int64_t index)
{
    const c32_type *type = &printer->page.remote->type;
    if (axis == type->rank) {
        char text[2 * NUMBER_BYTES];
        format_value(&printer->page, index, text);
        printer->width = (int)strlen(text) > printer->width ? (int)strlen(text) : printer->width;
        emit(printer, text, printer->width);
        return;
    }
    int64_t extent = type->shape[axis];
    int inner_axes = type->rank - 1 - axis;
    emit(printer, "[", 0);
    for (int64_t i = 0; i < extent; i++) {
        bool gap = printer->shortened && i == EDGE_ITEMS && extent > 2 * EDGE_ITEMS;
        if (i &&
            (inner_axes || printer->column + (gap ? 3 : printer->width) + type->rank >= LINE_WIDTH))
            new_line(printer, inner_axes ? inner_axes : 1, axis + 1);
        else if (i)
            emit(printer, " ", 0);
        if (gap) {
            emit(printer, "...", 0);
            i = extent - EDGE_ITEMS - 1;
        } else {
            print_axis(printer, axis + 1, index * extent + i);
        }
    }
    emit(printer, "]", 0);
}

void print_array(c32_conn *conn, const struct remote_array *remote)
{
    int64_t count = total_samples(&remote->type);
    struct printer printer = {{conn, remote, count, .first = -1},
                              .shortened = count > SHORTEN_ABOVE};
    if (count) {
        print_axis(&printer, 0, 0);
        printer.printing = true;
        print_axis(&printer, 0, 0);
    }
    puts(count ? "" : "[]");
}

/* ---- JSON ---- */

static json_t *json_of_real(double value)
{
    return isfinite(value) ? json_real(value)
                           : json_string(isnan(value) ? "nan"
                                         : value > 0  ? "inf"
                                                      : "-inf");
}

static json_t *json_of_axis(struct page *page, int axis, int64_t index)
{
    const c32_type *type = &page->remote->type;
    if (axis < type->rank) {
        json_t *items = json_array();
        for (int64_t i = 0; page->count && i < type->shape[axis]; i++)
            json_array_append_new(items,
                                  json_of_axis(page, axis + 1, index * type->shape[axis] + i));
        return items;
    }
    struct sample value = value_at(page, index);
    if (type->dtype == C32_BOOL)
        return json_boolean(value.real);
    if (type->dtype == C32_UINT64 && integer_at(page, index) < 0) /* too large for Jansson */
        return json_sprintf("%" PRIu64, (uint64_t)integer_at(page, index));
    if (is_integer(type->dtype))
        return json_integer(integer_at(page, index));
    if (sample_is_complex(type->dtype))
        return json_pack("[o, o]", json_of_real(value.real), json_of_real(value.imag));
    return json_of_real(value.real);
}

json_t *json_of_values(c32_conn *conn, const struct remote_array *remote)
{
    struct page page = {conn, remote, total_samples(&remote->type), .first = -1};
    if (page.count > MOST_JSON_VALUES)
        die(EXIT_FAILED, "shape %s has more than %d values, too many for JSON: write it to a file",
            shape_string(&remote->type).text, MOST_JSON_VALUES);
    return json_of_axis(&page, 0, 0);
}
