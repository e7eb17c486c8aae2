/* The daemon's log: one line for each event, on standard error. Any thread may add to it, and none
 * ever waits for its reader: a thread of the log's own writes the lines. If they come faster than
 * they are read, the newest are dropped and counted. */
#pragma once

#include <stdint.h>

#include "proto/error.h"

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR };
enum log_format { LOG_TEXT, LOG_JSON };

/* In the order of the enums, and ended by NULL. */
extern const char *const log_level_names[];
extern const char *const log_format_names[];

/* Call it before other threads start. False if the log's thread cannot start. */
bool log_open(enum log_level least, enum log_format format);

/* Waits until all lines are written, but for at most a second. */
void log_flush(void);

/* `job` is 0 for an event that belongs to no request. Bytes that are not printable ASCII are
 * escaped, so a client's text cannot forge a line. */
PRINTF_LIKE(3) void log_event(enum log_level level, uint64_t job, const char *format, ...);

uint64_t log_dropped_lines(void);
