#include "server/base/log.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <uv.h>

const char *const log_level_names[] = {"debug", "info", "warning", "error", NULL};
const char *const log_format_names[] = {"text", "json", NULL};

enum {
    MESSAGE_BYTES = 4 * ERROR_TEXT_SIZE, /* an escape has four characters */
    LINE_BYTES = 2 * MESSAGE_BYTES,      /* which JSON escapes again */
    QUEUE_BYTES = 1 << 20,
    FLUSH_NANOSECONDS = 1000 * 1000 * 1000,
};

static enum log_level least_level = LOG_INFO;
static enum log_format line_format = LOG_TEXT;

/* The lines that wait to be written, as a ring. The mutex is never held during a write. */
static struct {
    uv_mutex_t mutex;
    uv_cond_t changed;
    char text[QUEUE_BYTES];
    uint64_t added, written;    /* bytes, since the start */
    uint64_t dropped, reported; /* lines, and how many of them the log has told of */
} queue;

/* ---- Making a line ---- */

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

struct line {
    char text[LINE_BYTES];
    size_t length; /* with its newline */
};

static size_t format_json(char *to, const char *time, const char *level, uint64_t job,
                          const char *message)
{
    json_t *event = json_pack("{ss ss so* ss}", "time", time, "level", level, "job",
                              job ? json_integer((json_int_t)job) : NULL, "message", message);
    size_t length = json_dumpb(event, to, LINE_BYTES - 1, JSON_COMPACT);
    json_decref(event);
    return length;
}

static void format_line(struct line *line, enum log_level level, uint64_t job, const char *raw)
{
    char message[MESSAGE_BYTES], time[40];
    escape(raw, message);
    format_time(time, sizeof time);
    const char *name = log_level_names[level];
    if (line_format == LOG_JSON)
        line->length = format_json(line->text, time, name, job, message);
    else if (job)
        line->length = sprintf(line->text, "%s %s job %" PRIu64 ": %s", time, name, job, message);
    else
        line->length = sprintf(line->text, "%s %s %s", time, name, message);
    if (line->length) /* JSON gives none when there is no memory */
        line->text[line->length++] = '\n';
}

/* ---- The queue, under its mutex ---- */

static bool add_line(const struct line *line)
{
    if (queue.added - queue.written + line->length > QUEUE_BYTES)
        return false;
    for (size_t i = 0; i < line->length; i++)
        queue.text[queue.added++ % QUEUE_BYTES] = line->text[i];
    uv_cond_broadcast(&queue.changed);
    return true;
}

static void report_dropped_lines(void)
{
    char message[80];
    struct line line;
    snprintf(message, sizeof message, "%" PRIu64 " lines were dropped, as the log was not read",
             queue.dropped - queue.reported);
    format_line(&line, LOG_WARNING, 0, message);
    add_line(&line);
    queue.reported = queue.dropped;
}

static void copy_oldest_line(struct line *line)
{
    line->length = 0;
    do
        line->text[line->length] = queue.text[(queue.written + line->length) % QUEUE_BYTES];
    while (line->text[line->length++] != '\n');
}

/* ---- The log's thread ---- */

/* Each line is one write, so that it stays whole in a pipe that other processes share. */
static void write_line(const struct line *line)
{
    for (size_t done = 0; done < line->length;) {
        ssize_t count = write(STDERR_FILENO, line->text + done, line->length - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return;
    }
}

static void write_lines(void *unused)
{
    (void)unused;
    uv_mutex_lock(&queue.mutex);
    for (struct line line;;) {
        while (queue.written == queue.added)
            uv_cond_wait(&queue.changed, &queue.mutex);
        copy_oldest_line(&line);
        uv_mutex_unlock(&queue.mutex);
        write_line(&line);
        uv_mutex_lock(&queue.mutex);
        queue.written += line.length;
        if (queue.written == queue.added && queue.reported < queue.dropped)
            report_dropped_lines();
        uv_cond_broadcast(&queue.changed);
    }
}

/* ---- The interface ---- */

bool log_open(enum log_level least, enum log_format format)
{
    static uv_thread_t thread;
    least_level = least;
    line_format = format;
    return uv_mutex_init(&queue.mutex) == 0 && uv_cond_init(&queue.changed) == 0 &&
           uv_thread_create(&thread, write_lines, NULL) == 0;
}

void log_flush(void)
{
    uv_mutex_lock(&queue.mutex);
    uint64_t deadline = uv_hrtime() + FLUSH_NANOSECONDS;
    for (uint64_t now; queue.written < queue.added && (now = uv_hrtime()) < deadline;)
        uv_cond_timedwait(&queue.changed, &queue.mutex, deadline - now);
    uv_mutex_unlock(&queue.mutex);
}

void log_event(enum log_level level, uint64_t job, const char *format, ...)
{
    if (level < least_level)
        return;
    char raw[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    struct line line;
    format_line(&line, level, job, raw);
    uv_mutex_lock(&queue.mutex);
    queue.dropped += !add_line(&line);
    uv_mutex_unlock(&queue.mutex);
}

uint64_t log_dropped_lines(void)
{
    uv_mutex_lock(&queue.mutex);
    uint64_t dropped = queue.dropped;
    uv_mutex_unlock(&queue.mutex);
    return dropped;
}
