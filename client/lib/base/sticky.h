/* An arena with a sticky error, for graphs and requests, which a program builds with many calls.
 * The first call that fails records its error and later ones do nothing, so the program checks
 * only once, at the end. The graph or request owns it, and one thread builds at a time. */
#pragma once

#include "proto/arena.h"

struct sticky {
    struct arena arena;
    struct error error;
    jmp_buf escape;
};

static inline void sticky_init(struct sticky *sticky, size_t limit)
{
    sticky->arena =
        (struct arena){.limit = limit, .escape = &sticky->escape, .error = &sticky->error};
    sticky->error.status = STATUS_OK;
}

/* Put this first in a public function that builds. The rest of the function then runs as if inside
 * arena_guard, and returns `failed` on an error. It returns `failed` at once if there was an
 * earlier error, or if `sticky` is NULL. */
#define STICKY_GUARD(sticky, failed)                                                               \
    do {                                                                                           \
        if (!(sticky) || (sticky)->error.status != STATUS_OK)                                      \
            return failed;                                                                         \
        if (setjmp((sticky)->escape))                                                              \
            return failed;                                                                         \
    } while (0)
