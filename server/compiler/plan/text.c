#include "server/compiler/plan/text.h"

#include <stdio.h>
#include <string.h>

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t needed = text->length + (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    if (needed > text->capacity) {
        char *grown = arena_new(text->arena, char, 2 * needed);
        text->bytes = memcpy(grown, text_string(text), text->length);
        text->capacity = 2 * needed;
    }
    va_start(arguments, format);
    vsnprintf(text->bytes + text->length, text->capacity - text->length, format, arguments);
    va_end(arguments);
    text->length = needed - 1;
}
