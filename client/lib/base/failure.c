#include "client/lib/base/failure.h"

#define X(symbol, number, name) _Static_assert(C32_##symbol == (number), "c32.h has " name);
STATUS_TABLE(X)
#undef X

static _Thread_local struct error last;

void failure_format(c32_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_vformat(&last, (enum status)status, format, arguments);
    va_end(arguments);
}

c32_status fail_with(const struct error *error)
{
    if (error->status != STATUS_OK)
        last = *error;
    return (c32_status)error->status;
}

struct error *failure_last(void)
{
    return &last;
}

const char *c32_error(void)
{
    return last.text;
}

const char *c32_error_kind(void)
{
    static const char *const names[ERROR_KIND_COUNT] = {
        [ERROR_VALUE] = "ValueError",       [ERROR_TYPE] = "TypeError",
        [ERROR_INDEX] = "IndexError",       [ERROR_AXIS] = "AxisError",
        [ERROR_OVERFLOW] = "OverflowError", [ERROR_LINALG] = "LinAlgError"};
    return last.status == STATUS_INVALID ? names[last.kind] : "";
}

const char *c32_status_name(c32_status status)
{
    return status_name((enum status)status);
}
