/* Status codes, and error reports. The caller owns the struct error, usually on its stack. A
 * function that fails fills it and returns false or NULL. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>

/* X(symbol, wire number, name). The numbers are those of Status in c32.proto. */
#define STATUS_TABLE(X)                                                                            \
    X(OK, 0, "ok")                                                                                 \
    X(INVALID, 1, "invalid")                                                                       \
    X(NOT_FOUND, 2, "not_found")                                                                   \
    X(LIMIT, 3, "limit")                                                                           \
    X(NO_MEMORY, 4, "no_memory")                                                                   \
    X(UNSUPPORTED, 5, "unsupported")                                                               \
    X(DENIED, 6, "denied")                                                                         \
    X(CANCELLED, 7, "cancelled")                                                                   \
    X(TIMEOUT, 8, "timeout")                                                                       \
    X(UNAVAILABLE, 9, "unavailable")                                                               \
    X(RESTARTED, 10, "restarted")                                                                  \
    X(DEVICE_LOST, 11, "device_lost")                                                              \
    X(IO, 12, "io")                                                                                \
    X(INTERNAL, 13, "internal")

enum status {
#define X(symbol, number, name) STATUS_##symbol = (number),
    STATUS_TABLE(X)
#undef X
        STATUS_COUNT
};

/* The exception that NumPy raises for a failure of STATUS_INVALID. The numbers are those of
 * ErrorKind in c32.proto. */
enum error_kind {
    ERROR_VALUE,
    ERROR_TYPE,
    ERROR_INDEX,
    ERROR_AXIS,
    ERROR_OVERFLOW,
    ERROR_LINALG,
    ERROR_KIND_COUNT
};

/* Long enough for the first few diagnostics of a compiler. */
enum { ERROR_TEXT_SIZE = 2048 };

struct error {
    enum status status;
    char text[ERROR_TEXT_SIZE];
    enum error_kind kind; /* error_format sets it to ERROR_VALUE */
};

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

const char *status_name(enum status status);

PRINTF_LIKE(3) void error_format(struct error *error, enum status status, const char *format, ...);
void error_vformat(struct error *error, enum status status, const char *format, va_list arguments);

/* Fills the error and evaluates to false, for `return error_set(...)`. A macro, so that the
 * compiler and the analyser see the value. */
#define error_set(...) (error_format(__VA_ARGS__), false)

/* Puts "<context>: " before the text. */
PRINTF_LIKE(2) void error_prefix(struct error *error, const char *format, ...);
