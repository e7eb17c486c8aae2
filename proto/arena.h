/* An arena allocator: many small allocations up to a limit, all freed at once by the arena's
 * owner. One thread uses an arena at a time.
 *
 * arena_guard sets up a longjmp target. Code that holds nothing but arena memory can jump there
 * from any depth, so inside the guard allocations need no checks, and an error is one call to
 * arena_fail. */
#pragma once

#include <setjmp.h>
#include <stdatomic.h>
#include <stddef.h>

#include "proto/error.h"

/* A limit that several arenas share, on any threads. */
struct arena_budget {
    size_t limit;
    atomic_size_t held;
    const char *purpose; /* for errors: ends the phrase "out of host memory for" */
};

/* Initialize it as (struct arena){.limit = bytes}. */
struct arena {
    size_t limit;
    struct arena_budget *budget; /* may be NULL */
    size_t held;                 /* bytes taken from the system */
    struct arena_block *blocks;
    jmp_buf *escape;
    struct error *error;
};

void arena_free(struct arena *arena);

/* A point in an arena's life. arena_rewind frees all that was allocated after it. */
struct arena_mark {
    struct arena_block *block;
    size_t used;
};

struct arena_mark arena_mark(const struct arena *arena);
void arena_rewind(struct arena *arena, struct arena_mark mark);

/* Zeroed memory, aligned for any scalar. NULL past the limit or out of memory. Needs no guard. */
void *arena_try(struct arena *arena, size_t size);

/* Calls work(context). False, with the error filled, if that ran out of memory or called
 * arena_fail. */
bool arena_guard(struct arena *arena, void (*work)(void *context), void *context,
                 struct error *error);

/* ---- Only inside arena_guard ---- */

PRINTF_LIKE(3) _Noreturn void arena_fail(struct arena *arena, enum status, const char *format, ...);
/* arena_fail with STATUS_INVALID and that kind of error. */
PRINTF_LIKE(3)
_Noreturn void arena_refuse(struct arena *arena, enum error_kind kind, const char *format, ...);

__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size);
void *arena_copy(struct arena *arena, const void *data, size_t size);
PRINTF_LIKE(2) char *arena_format(struct arena *arena, const char *format, ...);
char *arena_vformat(struct arena *arena, const char *format, va_list arguments);

#define arena_new(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* A dynamic array in an arena. Initialize it to zero. A push may move the items. */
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

/* Makes room for count + 1 items. `items` must be NULL or come from this function. */
__attribute__((returns_nonnull)) void *arena_grow(struct arena *arena, void *items, int count,
                                                  size_t size);
