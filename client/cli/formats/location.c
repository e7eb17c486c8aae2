/* Reads PATH[,OPTION=VALUE]... */
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/formats/format.h"

static bool read_count(const char *text, int64_t *count)
{
    char *end;
    double value = strtod(text, &end); /* so that 1e6 is a count too */
    *count = value >= 0 && value <= 0x1p53 ? (int64_t)value : -1;
    return end != text && !*end && *count >= 0 && (double)*count == value;
}

static bool read_hertz(const char *text, double *hertz)
{
    char *end;
    *hertz = strtod(text, &end);
    return end != text && !*end && isfinite(*hertz);
}

static bool set_format(struct location *location, const char *text)
{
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
    c32_type *shape = &location->shape;
    location->reshaped = true;
    shape->rank = 0;
    for (int unknown = 0; shape->rank < C32_MAX_RANK; text++) {
        char *end;
        errno = 0;
        int64_t extent = shape->shape[shape->rank++] = strtoll(text, &end, 10);
        unknown += extent == UNKNOWN_EXTENT;
        if (end == text || errno || extent < UNKNOWN_EXTENT || unknown > 1)
            return false;
        if (*(text = end) != 'x')
            return !*text;
    }
    return false;
}

static bool set_rate(struct location *location, const char *text)
{
    return read_hertz(text, &location->sample_rate) && location->sample_rate > 0;
}

static bool set_frequency(struct location *location, const char *text)
{
    return read_hertz(text, &location->frequency);
}

static const struct file_option {
    const char *name, *value, *help;
    bool (*set)(struct location *location, const char *text);
} options[] = {
    {"format", "NAME", "a format that 'c32ctl --help' lists, whatever the extension", set_format},
    {"header", "BYTES", "the number of bytes before raw samples", set_header},
    {"offset", "N", "the number of places to skip along axis 0", set_offset},
    {"count", "N", "the number of places to take after those", set_count},
    {"shape", "AxB", "a new shape such as 64x4096, in which one extent may be -1", set_shape},
    {"rate", "HZ", "the sample rate", set_rate},
    {"frequency", "HZ", "the centre frequency", set_frequency},
    {0},
};

void location_print_options(FILE *out)
{
    for (const struct file_option *option = options; option->name; option++)
        fprintf(out, "  ,%s=%-*s %s\n", option->name, 24 - (int)strlen(option->name), option->value,
                option->help);
}

/* Takes the last ",name=value" off the path. */
static bool take_option(struct location *location, char *comma, char *equals)
{
    *comma = *equals = '\0';
    const char *name = comma + 1, *value = equals + 1;
    const struct file_option *option = options;
    while (option->name && strcmp(option->name, name) != 0)
        option++;
    if (!option->name)
        return complain(location, "unknown file option '%s' (see 'c32ctl --help')", name);
    return option->set(location, value) ||
           complain(location, "%s=%s is not %s", name, value, option->help);
}

bool location_parse(const char *text, struct location *location)
{
    *location = (struct location){.path = strdup(text), .count = UNKNOWN_EXTENT};
    if (!location->path)
        return complain(location, "out of memory");
    /* A file that exists is taken at its word, commas and all. */
    for (char *comma, *equals; access(location->path, F_OK) != 0 &&
                               (comma = strrchr(location->path, ',')) &&
                               (equals = strchr(comma, '=')) && !strchr(comma, '/');)
        if (!take_option(location, comma, equals))
            return false;
    if (!*location->path)
        return complain(location, "a file's name cannot be empty");

    const char *dot = strrchr(location->path, '.');
    if (!location->format && dot)
        location->format = format_find(dot + 1);
    location->format_guessed = !location->format;
    if (!location->format)
        location->format = format_find("npy");
    return true;
}

void location_free(struct location *location)
{
    free(location->path);
    location->path = NULL;
}

bool location_is_standard(const struct location *location)
{
    return strcmp(location->path, "-") == 0;
}

void location_say(const struct location *location, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* A damaged file can put anything into a message. */
    for (char *c = text; *c; c++)
        *c = (unsigned char)*c < ' ' ? '?' : *c;
    fprintf(stderr, "c32ctl: %s: %s\n", location->path && *location->path ? location->path : "''",
            text);
}
