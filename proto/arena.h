/* Memory that is handed out piece by piece, up to a limit, and freed all at once.
 *
 * Code that owns nothing but arena memory can give up from any depth. So inside arena_guard,
 * allocations need no checks, and a failure is one call to arena_fail. */
#pragma once

#include <setjmp.h>
#include <stddef.h>

#include "proto/error.h"

/* Start one as (struct arena){.limit = bytes}. One thread uses it at a time. */
struct arena {
    size_t limit;
    size_t held;
    struct arena_block *blocks;
    jmp_buf *escape;
    struct error *error;
};

void arena_free(struct arena *arena);

/* Zeroed and aligned for any scalar. NULL past the limit, or when the system has no more. */
void *arena_try(struct arena *arena, size_t size);

/* Calls work(context). False, with the error filled, if it ran out of memory or gave up. */
bool arena_guard(struct arena *arena, void (*work)(void *context), void *context,
                 struct error *error);

/* ---- Only inside arena_guard ---- */

PRINTF_LIKE(3) _Noreturn void arena_fail(struct arena *arena, enum status, const char *format, ...);

__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size);
void *arena_copy(struct arena *arena, const void *data, size_t size);
PRINTF_LIKE(2) char *arena_format(struct arena *arena, const char *format, ...);
char *arena_vformat(struct arena *arena, const char *format, va_list arguments);

#define arena_new(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* A growing array. Start it zeroed. A push may move the items. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        int count;                                                                                 \
    }

/* list_push(arena, &list, item). The item is evaluated first, and may itself push. */
#define list_push(arena, list, ...)                                                                \
    do {                                                                                           \
        __typeof__(*(list)->items) pushed_ = __VA_ARGS__;                                          \
        (list)->items = arena_grow(arena, (list)->items, (list)->count, sizeof pushed_);           \
        (list)->items[(list)->count++] = pushed_;                                                  \
    } while (0)

/* Makes room for one more than `count` items in an array that only ever grew this way. */
__attribute__((returns_nonnull)) void *arena_grow(struct arena *arena, void *items, int count,
                                                  size_t size);
