/* A quota: a limit on the device memory that one token holds, or without tokens one lease, on all
 * devices together. Accounts and arrays hold references, which only the loop's thread takes and
 * drops. Workers update the atomic fields too. */
#pragma once

#include <stdatomic.h>

#include "proto/error.h"
#include "server/base/refcount.h"

struct quota {
    struct refcounted base;
    size_t limit;       /* in bytes; 0 for none */
    atomic_size_t held; /* bytes of arrays, named ones too, and of tasks' temporaries */
    atomic_int busy;    /* admitted tasks, whose memory may yet be freed */
    /* NULL, or a second allowance, for the saved arrays that its clients have opened. */
    struct quota *opened;
};

/* NULL when there is no memory. */
struct quota *quota_new(size_t limit);

/* Sets an out-of-memory error that says what is needed and what is free. Returns false. */
bool quota_is_exceeded(const struct quota *quota, size_t needed, struct error *error);
