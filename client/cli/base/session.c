#include "client/cli/base/session.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/base/progress.h"
#include "client/cli/formats/output.h"

enum {
    GRACE_SECONDS = 2, /* to cancel the job and end the lease */
    DEFER_SECONDS = 5, /* to finish the current work; Docker kills 10 s after SIGTERM */
    LONGEST_TEXT = 8 << 20,
};

c32_conn *session_conn;
atomic_bool session_has_threads;

static atomic_int caught_signal;
static _Atomic double caught_at; /* seconds */
static atomic_bool deferring, cancelling;
static bool committed;

static struct block {
    struct block *next;
    max_align_t bytes[];
} * blocks;

/* ---- Signals ---- */

/* Exits by raising the signal again, so that a shell loop around c32ctl stops too. */
static _Noreturn void end_by_signal(void)
{
    outputs_discard();
    signal(caught_signal, SIG_DFL);
    raise(caught_signal);
    _exit(128 + caught_signal);
}

/* The first signal lets the command cancel its job. A second one, or the alarm, does not wait.
 * While signals are deferred, only the second cancels. One that comes within a second is taken for
 * a copy of the first: timeout(1) and a closing terminal both send two. */
static void on_signal(int number)
{
    if (!caught_signal) {
        caught_at = seconds_now();
        cancelling = !deferring;
        caught_signal = number;
        alarm(deferring ? DEFER_SECONDS : GRACE_SECONDS);
    } else if (!deferring) {
        end_by_signal();
    } else if (number != SIGPIPE && seconds_now() > caught_at + 1) {
        cancelling = true;
    }
}

void session_start(void)
{
    /* If a standard stream is closed, an output file or a socket could get its descriptor. So
     * /dev/null takes it, opened in the wrong direction so that using it still fails. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);

    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGALRM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction old;
        /* A signal that is ignored, as under nohup, stays ignored. */
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i],
                      &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER}, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead */
}

bool session_interrupted(void *unused)
{
    (void)unused;
    return cancelling;
}

void session_defer_signals(void)
{
    deferring = true;
    require(true);
}

int session_signal(void)
{
    return caught_signal;
}

void session_stop_countdown(void)
{
    alarm(0);
}

/* ---- Exiting ---- */

void quit(int exit_status)
{
    progress_clear();
    outputs_discard();
    if (atomic_exchange(&deferring, false) && caught_signal)
        alarm(GRACE_SECONDS);
    if (!session_has_threads) {
        fflush(stdout);
        c32_conn_free(session_conn);
    }
    if (caught_signal)
        end_by_signal();
    _exit(exit_status);
}

void session_commit(void (*last_step)(void *context), void *context)
{
    require(true);
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_FAILED, "cannot write to standard output: %s", strerror(errno));
    require(outputs_sync());
    session_defer_signals();
    require(outputs_place());
    if (last_step)
        last_step(context);
    outputs_commit();
    committed = true;
}

void session_finish(void)
{
    if (!committed)
        session_commit(NULL, NULL);
    c32_conn_free(session_conn);
    while (blocks) {
        struct block *block = blocks;
        blocks = block->next;
        free(block);
    }
}

static void say_list(const char *format, va_list arguments)
{
    progress_clear();
    flockfile(stderr);
    fputs("c32ctl: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    funlockfile(stderr);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

void die(int exit_status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!cancelling && caught_signal != SIGPIPE)
        say_list(format, arguments);
    va_end(arguments);
    quit(exit_status);
}

int exit_status_of(c32_status status)
{
    return status == C32_UNAVAILABLE ? EXIT_NO_SERVER : EXIT_FAILED;
}

void check(c32_status status)
{
    if (status)
        die(exit_status_of(status), "%s", c32_error());
}

void require(bool succeeded)
{
    if (!succeeded || cancelling)
        quit(EXIT_FAILED);
}

/* ---- Memory ---- */

void *allocate(size_t count, size_t size)
{
    size_t bytes;
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX / 2;
    struct block *block = fits ? calloc(1, sizeof *block + bytes) : NULL;
    if (!block)
        die(EXIT_FAILED, "out of memory");
    block->next = blocks;
    blocks = block;
    return block->bytes;
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        die(EXIT_FAILED, "out of memory");
    char *kept = memcpy(allocate(1, length + 1), text, length);
    free(text);
    return kept;
}

char *read_text(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    char *text = allocate(1, LONGEST_TEXT + 2); /* pages that are not touched cost nothing */
    size_t size = file ? fread(text, 1, LONGEST_TEXT + 1, file) : 0;
    if (!file || ferror(file))
        die(EXIT_FAILED, "%s: cannot read: %s", path, strerror(errno));
    if (file != stdin)
        fclose(file);
    if (size > LONGEST_TEXT)
        die(EXIT_FAILED, "%s: it is longer than %d MiB", path, LONGEST_TEXT >> 20);
    if (strlen(text) < size)
        die(EXIT_FAILED, "%s: it is binary or UTF-16, and not UTF-8 text", path);
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}
