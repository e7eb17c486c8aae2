#include "proto/error.h"

#include <stdio.h>

const char *status_name(enum status status)
{
    static const char *const names[] = {
#define X(symbol, number, name) [number] = (name),
        STATUS_TABLE(X)
#undef X
    };
    return (unsigned)status < STATUS_COUNT ? names[status] : "unknown";
}

void error_vformat(struct error *error, enum status status, const char *format, va_list arguments)
{
    error->status = status;
    error->kind = ERROR_VALUE;
    vsnprintf(error->text, sizeof error->text, format, arguments);
}

void error_format(struct error *error, enum status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_vformat(error, status, format, arguments);
    va_end(arguments);
}

void error_prefix(struct error *error, const char *format, ...)
{
    struct error cause = *error;
    struct error context;
    va_list arguments;
    va_start(arguments, format);
    error_vformat(&context, cause.status, format, arguments);
    va_end(arguments);
    error_format(error, cause.status, "%s: %s", context.text, cause.text);
    error->kind = cause.kind;
}
