/* A string builder, for printing plans and generating kernels. The arena owns the bytes. Use it
 * on that arena's thread, inside arena_guard. */
#pragma once

#include "proto/arena.h"

struct text {
    struct arena *arena;
    char *bytes;
    size_t length, capacity;
};

static inline struct text text_new(struct arena *arena)
{
    return (struct text){.arena = arena};
}

PRINTF_LIKE(2) void text_add(struct text *text, const char *format, ...);

static inline const char *text_string(const struct text *text)
{
    return text->bytes ? text->bytes : "";
}
