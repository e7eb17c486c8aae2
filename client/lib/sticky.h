/* The memory of an object that is built call by call, with the first error of those calls. */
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

/* Opens a public function that builds: what follows runs as if inside arena_guard. The function
 * returns `failed` if an error has stuck, or as soon as one does. `sticky` may be NULL. */
#define STICKY_GUARD(sticky, failed)                                                               \
    do {                                                                                           \
        if (!(sticky) || (sticky)->error.status != STATUS_OK)                                      \
            return failed;                                                                         \
        if (setjmp((sticky)->escape))                                                              \
            return failed;                                                                         \
    } while (0)
