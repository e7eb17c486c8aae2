#include "client/cli/session.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/formats/output.h"
#include "client/cli/progress.h"

enum { GRACE_SECONDS = 2, LONGEST_TEXT = 8 << 20 };

c32_conn *session_conn;
atomic_bool session_has_threads;

static atomic_int caught_signal;

static struct block {
    struct block *next;
    max_align_t bytes[];
} * blocks;

/* ---- Signals ---- */

/* By the signal itself, so that a shell's loop stops too. */
static _Noreturn void end_by_signal(void)
{
    outputs_discard();
    signal(caught_signal, SIG_DFL);
    raise(caught_signal);
    _exit(128 + caught_signal);
}

/* The first signal lets the command cancel its job. A second one, or the alarm, does not wait. */
static void on_signal(int number)
{
    if (caught_signal)
        end_by_signal();
    caught_signal = number;
    alarm(GRACE_SECONDS);
}

void session_start(void)
{
    /* A closed standard stream must not come to be an output file or a socket. Its stand-in is open
     * the wrong way round, so that using it still fails. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);

    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGALRM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction old;
        /* One that is ignored, as under nohup, stays so. */
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i],
                      &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER}, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead */
}

bool session_interrupted(void *unused)
{
    (void)unused;
    return caught_signal;
}

/* ---- Endings ---- */

void quit(int exit_status)
{
    progress_clear();
    outputs_discard();
    if (!session_has_threads) {
        fflush(stdout);
        c32_conn_free(session_conn);
    }
    if (caught_signal)
        end_by_signal();
    _exit(exit_status);
}

void session_finish(void)
{
    if (caught_signal)
        quit(EXIT_FAILED);
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_FAILED, "cannot write to standard output: %s", strerror(errno));
    require(outputs_commit());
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
    if (!caught_signal)
        say_list(format, arguments);
    va_end(arguments);
    quit(exit_status);
}

void check(c32_status status)
{
    if (status)
        die(status == C32_UNAVAILABLE ? EXIT_NO_SERVER : EXIT_FAILED, "%s", c32_error());
}

void require(bool succeeded)
{
    if (!succeeded || caught_signal)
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
