/* One run of c32ctl: its messages, its memory, its signals and how it ends.
 *
 * A command that cannot go on calls `die` from wherever it is. That removes unfinished outputs and
 * ends the lease, which frees whatever the command held on the server. */
#pragma once

#include <c32.h>
#include <stdatomic.h>

enum { EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_NO_SERVER = 3 };

/* Once it is made. It is closed as the session ends, unless other threads may be using it. */
extern c32_conn *session_conn;
extern atomic_bool session_has_threads;

void session_start(void);
/* Puts the output files in place, and then takes the last step, which may be NULL. If that dies,
 * the old files come back. A signal that arrives meanwhile is ignored. Print everything first. */
void session_commit(void (*last_step)(void *context), void *context);
/* Commits, if the command has not, and frees everything. */
void session_finish(void);

/* Whether Ctrl-C or its like asks for waits to be cancelled. For c32_conn_set_interrupt. */
bool session_interrupted(void *unused);
/* From now on a signal is only noted, so that the command can finish its work in hand. Waits are
 * cancelled by a second signal, or when a countdown of a few seconds from the first runs out. */
void session_defer_signals(void);
void session_stop_countdown(void);
/* The first signal that came, or 0. */
int session_signal(void);

__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
__attribute__((format(printf, 2, 3))) _Noreturn void die(int exit_status, const char *format, ...);
/* For a failure that has been reported already. */
_Noreturn void quit(int exit_status);

int exit_status_of(c32_status status);
/* Dies with c32_error(), unless the status is C32_OK. */
void check(c32_status status);
/* Quits unless a function of formats/ succeeded. */
void require(bool succeeded);

/* Zeroed, and freed as the session ends. Not for use once for each chunk, or by other threads. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
__attribute__((format(printf, 1, 2), returns_nonnull)) char *format_text(const char *format, ...);
/* A whole text file, where "-" is standard input. */
char *read_text(const char *path);
