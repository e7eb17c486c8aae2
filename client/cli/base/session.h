/* The state of the c32ctl process: its messages, memory, signals and exit.
 *
 * A command that cannot go on calls `die`, from any depth and any thread. That removes
 * unfinished outputs and ends the lease, which frees whatever the command held on the server.
 * The session owns the connection and all memory from `allocate`. */
#pragma once

#include <c32.h>
#include <stdatomic.h>

enum { EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_NO_SERVER = 3 };

/* NULL until connected. It is closed at exit, unless other threads may still be using it. */
extern c32_conn *session_conn;
extern atomic_bool session_has_threads;

void session_start(void);
/* Gives the output files their final names, and then calls `last_step`, which may be NULL. If
 * that dies, the old files are restored. Signals are ignored meanwhile. Print everything first. */
void session_commit(void (*last_step)(void *context), void *context);
/* Commits, if the command has not, and frees everything. */
void session_finish(void);

/* Whether a signal has asked for waits to be cancelled. For c32_conn_set_interrupt. */
bool session_interrupted(void *unused);
/* From now on a signal is only recorded, so that the command can finish its current work. Waits
 * are cancelled by a second signal, or a few seconds after the first. */
void session_defer_signals(void);
/* Cancels that time limit after the first signal. */
void session_stop_countdown(void);
/* The first signal that came, or 0. */
int session_signal(void);

__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
__attribute__((format(printf, 2, 3))) _Noreturn void die(int exit_status, const char *format, ...);
/* As `die`, for a failure that has been reported already. */
_Noreturn void quit(int exit_status);

int exit_status_of(c32_status status);
/* Dies with c32_error(), unless the status is C32_OK. */
void check(c32_status status);
/* Quits unless a function of formats/ succeeded. */
void require(bool succeeded);

/* Zeroed memory that is freed at exit, so do not call it for each chunk. Main thread only. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
__attribute__((format(printf, 1, 2), returns_nonnull)) char *format_text(const char *format, ...);
/* A whole text file, where "-" is standard input. */
char *read_text(const char *path);
