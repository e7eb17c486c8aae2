#include "proto/arena.h"

#include <assert.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { FIRST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20 };

struct arena_block {
    struct arena_block *next;
    size_t size, used;
    alignas(max_align_t) char bytes[];
};

struct arena_mark arena_mark(const struct arena *arena)
{
    return (struct arena_mark){arena->blocks, arena->blocks ? arena->blocks->used : 0};
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): it is NULL unless LeakSanitizer is linked in */
__attribute__((weak, visibility("default"))) void __lsan_do_leak_check(void);

/* A budget's large blocks come straight from the system. malloc would keep what is freed, once for
 * each thread, and the process would grow to many times the budget. But LeakSanitizer sees no
 * pointers in mapped pages, and would report what they point to as leaked. */
static bool is_mapped(const struct arena *arena, size_t size)
{
    return arena->budget && size >= LARGEST_BLOCK && !__lsan_do_leak_check;
}

static void *map_pages(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

static struct arena_block *take_block(struct arena *arena, size_t size)
{
    struct arena_budget *budget = arena->budget;
    size_t bytes = sizeof(struct arena_block) + size;
    void *block = NULL;
    if (!budget || atomic_fetch_add(&budget->held, size) + size <= budget->limit)
        block = is_mapped(arena, size) ? map_pages(bytes) : malloc(bytes);
    if (budget && !block)
        budget->held -= size;
    return block;
}

static void give_block(struct arena *arena, struct arena_block *block)
{
    if (arena->budget)
        arena->budget->held -= block->size;
    if (is_mapped(arena, block->size))
        munmap(block, sizeof *block + block->size);
    else
        free(block);
}

void arena_rewind(struct arena *arena, struct arena_mark mark)
{
    while (arena->blocks != mark.block) {
        struct arena_block *next = arena->blocks->next;
        arena->held -= arena->blocks->size;
        give_block(arena, arena->blocks);
        arena->blocks = next;
    }
    if (mark.block)
        mark.block->used = mark.used;
}

void arena_free(struct arena *arena)
{
    arena_rewind(arena, (struct arena_mark){0});
}

static bool add_block(struct arena *arena, size_t needed)
{
    size_t room = arena->limit - arena->held;
    size_t size = arena->held < LARGEST_BLOCK ? arena->held + FIRST_BLOCK : LARGEST_BLOCK;
    if (size < needed || size > room)
        size = needed;
    struct arena_block *block = size <= room ? take_block(arena, size) : NULL;
    if (!block)
        return false;
    *block = (struct arena_block){.next = arena->blocks, .size = size};
    arena->blocks = block;
    arena->held += size;
    return true;
}

void *arena_try(struct arena *arena, size_t size)
{
    if (size > arena->limit || size > PTRDIFF_MAX)
        return NULL;
    size = (size + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
    bool fits = arena->blocks && arena->blocks->size - arena->blocks->used >= size;
    if (!fits && !add_block(arena, size))
        return NULL;
    void *piece = arena->blocks->bytes + arena->blocks->used;
    arena->blocks->used += size;
    return memset(piece, 0, size);
}

bool arena_guard(struct arena *arena, void (*work)(void *context), void *context,
                 struct error *error)
{
    jmp_buf escape;
    jmp_buf *outer_escape = arena->escape;
    struct error *outer_error = arena->error;
    volatile bool finished = false;
    arena->escape = &escape;
    arena->error = error;
    if (setjmp(escape) == 0) {
        work(context);
        finished = true;
    }
    arena->escape = outer_escape;
    arena->error = outer_error;
    return finished;
}

void arena_fail(struct arena *arena, enum status status, const char *format, ...)
{
    assert(arena->escape);
    va_list arguments;
    va_start(arguments, format);
    error_vformat(arena->error, status, format, arguments);
    va_end(arguments);
    longjmp(*arena->escape, 1);
}

void arena_refuse(struct arena *arena, enum error_kind kind, const char *format, ...)
{
    assert(arena->escape);
    va_list arguments;
    va_start(arguments, format);
    error_vformat(arena->error, STATUS_INVALID, format, arguments);
    va_end(arguments);
    arena->error->kind = kind;
    longjmp(*arena->escape, 1);
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > arena->limit - arena->held)
        arena_fail(arena, STATUS_LIMIT, "the request needs more than %zu bytes of working memory",
                   arena->limit);
    void *piece = arena_try(arena, bytes);
    if (!piece && arena->budget)
        arena_fail(arena, STATUS_NO_MEMORY,
                   "out of host memory for %s: %zu of %zu bytes are in use", arena->budget->purpose,
                   (size_t)arena->budget->held, arena->budget->limit);
    if (!piece)
        arena_fail(arena, STATUS_NO_MEMORY, "out of host memory");
    return piece;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, 1, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = arena_alloc(arena, 1, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow(struct arena *arena, void *items, int count, size_t size)
{
    /* The capacity is the power of two at or above the count, so it need not be stored. */
    if (count & (count - 1))
        return items;
    void *grown = arena_alloc(arena, count ? 2 * (size_t)count : 1, size);
    return count ? memcpy(grown, items, (size_t)count * size) : grown;
}
