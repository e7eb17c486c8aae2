/* A daemon of the connection's own. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/lib/conn.h"

/* The address of a Unix socket has 108 bytes, and the daemon's own names must fit as well. */
enum { LONGEST_TMPDIR = 64 };

static bool found_beside(const char *file, const char *relative, char path[PATH_MAX])
{
    char real[PATH_MAX];
    if (!file || !realpath(file, real))
        return false;
    *strrchr(real, '/') = '\0';
    return snprintf(path, PATH_MAX, "%s/%s", real, relative) < PATH_MAX && access(path, X_OK) == 0;
}

static const char *find_daemon(char path[PATH_MAX])
{
    Dl_info library;
    if (found_beside("/proc/self/exe", "c32d", path) ||
        (dladdr((void *)find_daemon, &library) &&
         found_beside(library.dli_fname, "../bin/c32d", path)))
        return path;
    return "c32d";
}

/* Gives an errno. */
static int spawn(const char *program, char *url, int lifeline, int ready, pid_t *pid)
{
    char *arguments[] = {(char *)program,
                         "--listen",
                         url,
                         "--allow-kernels",
                         "--log-level",
                         "error",
                         "--lifeline-fd",
                         "0",
                         "--ready-fd",
                         "3",
                         NULL};
    /* C32_LISTEN, C32_TOKEN_FILE, C32_DATA_DIR and their like are meant for a shared daemon. */
    static const char *const passed[] = {
        "C32_DEVICES=", "C32_MEMORY=", "C32_THREADS=", "C32_CACHE_DIR="};
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    char **environment = calloc(count + 1, sizeof *environment);
    if (!environment)
        return ENOMEM;
    for (size_t i = 0; i < count; i++) {
        bool pass = strncmp(environ[i], "C32_", 4) != 0;
        for (size_t j = 0; j < sizeof passed / sizeof *passed; j++)
            pass |= strncmp(environ[i], passed[j], strlen(passed[j])) == 0;
        if (pass)
            environment[kept++] = environ[i];
    }

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    /* In a session of its own, Ctrl-C reaches the client alone, which can then cancel its job. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawn_file_actions_adddup2(&files, lifeline, STDIN_FILENO);
    failure = failure ?: posix_spawn_file_actions_adddup2(&files, ready, 3);
    failure =
        failure
            ?: posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    failure = failure ?: posix_spawnp(pid, program, &files, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    free(environment);
    return failure;
}

/* Returns once it serves. */
static c32_status start_daemon(c32_conn *conn, const char *program, char *url)
{
    int lifeline[2] = {-1, -1}, ready[2] = {-1, -1};
    int failure = pipe2(lifeline, O_CLOEXEC) || pipe2(ready, O_CLOEXEC)
                      ? errno
                      : spawn(program, url, lifeline[0], ready[1], &conn->daemon);
    close(lifeline[0]);
    close(ready[1]);
    conn->lifeline = lifeline[1];

    char line[256];
    ssize_t got = 0, total = 0;
    while (!failure && (got = TEMP_FAILURE_RETRY(read(ready[0], line, sizeof line))) > 0)
        total += got;
    close(ready[0]);
    if (failure) {
        close(conn->lifeline);
        return fail(C32_UNAVAILABLE, "cannot start %s: %s", program, strerror(failure));
    }
    return total ? C32_OK : fail(C32_UNAVAILABLE, "%s stopped before it was ready", program);
}

static void remove_directory(const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (struct dirent *entry; (entry = readdir(directory));)
        unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
    rmdir(path);
}

c32_status c32_connect_private(c32_conn *conn, const char *c32d)
{
    if (!conn || conn->connected || conn_forked())
        return c32_connect(conn, NULL); /* which says why not */
    const char *parent = getenv("TMPDIR");
    if (!parent || *parent != '/' || strlen(parent) > LONGEST_TMPDIR)
        parent = "/tmp";
    char directory[LONGEST_TMPDIR + 16], url[sizeof directory + 16], path[PATH_MAX];
    snprintf(directory, sizeof directory, "%.*s/c32-XXXXXX", LONGEST_TMPDIR, parent);
    if (!mkdtemp(directory))
        return fail(C32_IO, "cannot make a directory in %s: %s", parent, strerror(errno));
    snprintf(url, sizeof url, "ipc://%s/c32d.sock", directory);

    c32_status status =
        start_daemon(conn, c32d ? c32d : find_daemon(path), url) ?: c32_connect(conn, url);
    /* The sockets are connected, so their names can go: nothing is left if we are killed. */
    remove_directory(directory);
    if (status)
        private_daemon_stop(conn);
    return status;
}

void private_daemon_stop(c32_conn *conn)
{
    if (!conn->daemon)
        return;
    /* A forked child may hold the lifeline open too. */
    if (waitpid(conn->daemon, NULL, WNOHANG) == 0 && kill(conn->daemon, SIGTERM) == 0)
        TEMP_FAILURE_RETRY(waitpid(conn->daemon, NULL, 0));
    close(conn->lifeline);
    conn->daemon = 0;
}
