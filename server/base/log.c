#include "server/base/log.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

const char *const log_level_names[] = {"debug", "info", "warning", "error", NULL};
const char *const log_format_names[] = {"text", "json", NULL};

static enum log_level least_level = LOG_INFO;
static enum log_format line_format = LOG_TEXT;

void log_configure(enum log_level least, enum log_format format)
{
    least_level = least;
    line_format = format;
}

static void escape(const char *text, char *to)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        to += sprintf(to, *c >= ' ' && *c <= '~' ? "%c" : "\\x%02x", *c);
    *to = '\0';
}

static void format_time(char *to, size_t size)
{
    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strftime(to, size, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    snprintf(to + length, size - length, ".%03dZ", (int)(now.tv_nsec / 1000000));
}

static void write_json(const char *time, const char *level, uint64_t job, const char *message)
{
    json_t *event = json_pack("{ss ss so* ss}", "time", time, "level", level, "job",
                              job ? json_integer((json_int_t)job) : NULL, "message", message);
    char *line = json_dumps(event, JSON_COMPACT);
    if (line)
        fprintf(stderr, "%s\n", line);
    free(line);
    json_decref(event);
}

void log_event(enum log_level level, uint64_t job, const char *format, ...)
{
    if (level < least_level)
        return;
    char raw[ERROR_TEXT_SIZE], message[4 * ERROR_TEXT_SIZE], time[40];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    escape(raw, message);
    format_time(time, sizeof time);

    const char *name = log_level_names[level];
    if (line_format == LOG_JSON)
        write_json(time, name, job, message);
    else if (job)
        fprintf(stderr, "%s %s job %" PRIu64 ": %s\n", time, name, job, message);
    else
        fprintf(stderr, "%s %s %s\n", time, name, message);
}
