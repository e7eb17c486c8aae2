/* A private daemon: a c32d that is started as a child process to serve one connection. Its
 * connection owns it. Use it from one thread at a time. */
#pragma once

#include <c32.h>
#include <sys/types.h>

/* A Unix socket's address has 108 bytes, and the daemon's file names must fit in them too. */
enum { LONGEST_TMPDIR = 64 };

/* A new temporary directory, and the URL of a socket in it. */
struct private_address {
    char directory[LONGEST_TMPDIR + 16];
    char url[LONGEST_TMPDIR + 32];
};

c32_status private_address_make(struct private_address *address);
/* Deletes the directory and the files in it. */
void private_address_remove(const struct private_address *address);

struct private_daemon {
    pid_t pid;    /* 0 if there is no daemon */
    int lifeline; /* the write end of a pipe: the daemon exits when it closes */
};

/* Returns once the daemon is listening. If `program` is NULL, c32d is looked for beside the
 * executable, beside libc32 and on PATH. Call private_daemon_stop even on failure. */
c32_status private_daemon_start(struct private_daemon *daemon, const char *program,
                                const struct private_address *address);
/* Stops the daemon, if there is one, and waits for it to exit. */
void private_daemon_stop(struct private_daemon *daemon);
