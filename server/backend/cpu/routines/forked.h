/* Makes a long call of LAPACK in a child process, because nothing else can stop it halfway. The
 * child reads the daemon's memory as it was, and sends its results back through a pipe. Any thread
 * may do this. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/uio.h>

struct forked_call {
    void (*run)(void *context);
    void *context;
    const struct iovec *results; /* all that it writes and that is needed afterwards */
    int result_count;
    const atomic_bool *cancelled; /* may be NULL */
};

/* True if it has run, or has been cancelled. Otherwise the caller must make the call itself. */
bool forked_run(const struct forked_call *call);
