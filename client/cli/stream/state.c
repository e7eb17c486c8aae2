#include "client/cli/stream/state.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/base/session.h"

void *stream_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        die(EXIT_FAILED, "out of memory");
    return memory;
}

c32_type stream_with_axis(c32_type type)
{
    return type.rank ? type : (c32_type){type.dtype, 1, {1}};
}

void stream_fail(struct stream *stream, int exit_status, const char *format, ...)
{
    char cause[sizeof stream->cause];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (!stream->live)
        die(exit_status, "%s", cause);
    if (atomic_compare_exchange_strong(&stream->status, &(int){0}, exit_status))
        memcpy(stream->cause, cause, sizeof cause);
}

void stream_fail_by_signal(struct stream *stream)
{
    stream_fail(stream, EXIT_FAILED, "the stream was stopped by a signal (%s)",
                strsignal(session_signal()));
}

bool stream_check(struct stream *stream, c32_status status)
{
    if (status == C32_CANCELLED && session_signal())
        stream_fail_by_signal(stream);
    else if (status)
        stream_fail(stream, exit_status_of(status), "%s", c32_error());
    return !status;
}
