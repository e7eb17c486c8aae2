#include "client/cli/base/report.h"

#include <stdarg.h>
#include <string.h>

#include "client/cli/base/option.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/core/samples.h"

enum { MOST_COLUMNS = 12 };

const struct option json_option = {"json", .help = "print JSON"};

bool json_wanted(void)
{
    return option_text(&json_option);
}

const char *as_utf8(const char *text)
{
    json_t *checked = json_string(text);
    json_decref(checked);
    if (checked)
        return text;
    char *copy = format_text("%s", text);
    for (char *c = copy; *c; c++)
        *c = (unsigned char)*c > '~' ? '?' : *c;
    return copy;
}

json_t *json_of_info(const c32_info *info)
{
    c32_info_kind kind = c32_info_kind_of(info);
    if (kind == C32_INFO_BOOL)
        return json_boolean(c32_info_int(info));
    if (kind == C32_INFO_INT)
        return json_integer(c32_info_int(info));
    if (kind == C32_INFO_REAL)
        return json_real(c32_info_real(info));
    if (kind == C32_INFO_TEXT)
        return json_string(c32_info_text(info));
    json_t *value = kind == C32_INFO_RECORD ? json_object() : json_array();
    for (size_t i = 0; i < c32_info_count(info); i++) {
        const c32_info *item = c32_info_at(info, i);
        if (kind == C32_INFO_RECORD)
            json_object_set_new(value, c32_info_key(item), json_of_info(item));
        else
            json_array_append_new(value, json_of_info(item));
    }
    return value;
}

json_t *json_of_type(const char *key, const char *name, const c32_type *type)
{
    json_t *shape = json_array();
    for (int axis = 0; axis < type->rank; axis++)
        json_array_append_new(shape, json_integer(type->shape[axis]));
    return json_pack("{ss, ss, so}", key, as_utf8(name), "dtype", c32_dtype_name(type->dtype),
                     "shape", shape);
}

void json_print(json_t *value)
{
    if (!value)
        die(EXIT_FAILED, "out of memory");
    json_dumpf(value, stdout, 0);
    putchar('\n');
    json_decref(value);
}

const char *text_field(const c32_info *record, const char *key)
{
    return c32_info_text(c32_info_get(record, key));
}

int64_t int_field(const c32_info *record, const char *key)
{
    return c32_info_int(c32_info_get(record, key));
}

c32_type type_field(const c32_info *array)
{
    const c32_info *wire = c32_info_get(array, "type"), *shape = c32_info_get(wire, "shape");
    c32_type type = {0};
    check(c32_dtype_parse(text_field(wire, "dtype"), &type.dtype));
    type.dtype = sample_as_stored(type.dtype);
    for (; type.rank < C32_MAX_RANK && (size_t)type.rank < c32_info_count(shape); type.rank++)
        type.shape[type.rank] = c32_info_int(c32_info_at(shape, type.rank));
    return type;
}

const char *bytes_text(int64_t bytes)
{
    const char *prefix = "KMGTPE";
    double value = (double)bytes / 1024;
    for (; value >= 1024; prefix++)
        value /= 1024;
    return bytes < 1024 ? format_text("%d B", (int)bytes)
                        : format_text("%.1f %ciB", value, *prefix);
}

const char *cost_text(const c32_info *plan)
{
    int kernels = (int)int_field(plan, "kernels");
    return format_text("%d kernel%s on %s, %s moved", kernels, kernels == 1 ? "" : "s",
                       text_field(plan, "target"), bytes_text(int_field(plan, "bytes_moved")));
}

void say_warning(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    say("warning: %s", text);
    json_array_append_new(json_warnings(), json_string(as_utf8(text)));
}

void say_warnings(const c32_info *report)
{
    const c32_info *warnings = c32_info_get(report, "warnings");
    for (size_t i = 0; i < c32_info_count(warnings); i++)
        say_warning("%s", c32_info_text(c32_info_at(warnings, i)));
}

json_t *json_warnings(void)
{
    static json_t *warnings;
    return warnings ? warnings : (warnings = json_array());
}

const char *error_cause(void)
{
    const char *text = c32_error();
    if (strncmp(text, "node ", 5) == 0 && strstr(text, ": "))
        text = strstr(text, ": ") + 2;
    return format_text("%.*s", (int)strcspn(text, "\n"), text);
}

void print_table(const char *const *rows, size_t count)
{
    int widths[MOST_COLUMNS] = {0};
    for (int printing = 0; printing < 2; printing++)
        for (size_t row = 0; row < count; row++) {
            const char *cell = rows[row], *tab;
            for (int column = 0; column < MOST_COLUMNS && (tab = strchr(cell, '\t')); column++) {
                int length = (int)(tab - cell);
                widths[column] = length > widths[column] ? length : widths[column];
                if (printing)
                    printf("%-*.*s", tab[1] ? widths[column] + 2 : 0, length, cell);
                cell = tab + 1;
            }
            if (printing)
                puts(cell);
        }
}
