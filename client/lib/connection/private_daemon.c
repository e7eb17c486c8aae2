#include "client/lib/connection/private_daemon.h"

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

#include "client/lib/base/failure.h"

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

/* Returns 0, or an errno value. */
static int spawn(const char *program, const char *url, int lifeline, int ready, pid_t *pid)
{
    char *arguments[] = {(char *)program,
                         "--listen",
                         (char *)url,
                         "--allow-kernels",
                         "--log-level",
                         "error",
                         "--lifeline-fd",
                         "0",
                         "--ready-fd",
                         "3",
                         NULL};
    /* Only these C32_ variables are passed on. Others, such as C32_LISTEN and C32_DATA_DIR, are
     * meant for a shared daemon. */
    static const char *const passed[] = {
        "C32_DEVICES=", "C32_MEMORY=", "C32_THREADS=", "C32_CACHE_DIR="};
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    char **environment = calloc(count + 2, sizeof *environment);
    if (!environment)
        return ENOMEM;
    /* c32d uses none of the threads that OpenBLAS would start, and spin, as it is loaded. */
    environment[kept++] = "OPENBLAS_NUM_THREADS=1";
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
    /* A new session keeps Ctrl-C from the daemon, so that the client can cancel its job instead. */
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

c32_status private_daemon_start(struct private_daemon *daemon, const char *program,
                                const struct private_address *address)
{
    char path[PATH_MAX];
    program = program ? program : find_daemon(path);
    int lifeline[2] = {-1, -1}, ready[2] = {-1, -1};
    int failure = pipe2(lifeline, O_CLOEXEC) || pipe2(ready, O_CLOEXEC)
                      ? errno
                      : spawn(program, address->url, lifeline[0], ready[1], &daemon->pid);
    close(lifeline[0]);
    close(ready[1]);
    daemon->lifeline = lifeline[1];

    char line[256];
    ssize_t got = 0, total = 0;
    while (!failure && (got = TEMP_FAILURE_RETRY(read(ready[0], line, sizeof line))) > 0)
        total += got;
    close(ready[0]);
    if (failure) {
        close(daemon->lifeline);
        return fail(C32_UNAVAILABLE, "cannot start %s: %s", program, strerror(failure));
    }
    return total ? C32_OK : fail(C32_UNAVAILABLE, "%s stopped before it was ready", program);
}

void private_daemon_stop(struct private_daemon *daemon)
{
    if (!daemon->pid)
        return;
    /* Closing the lifeline is not enough, since a forked child may hold it open too. */
    if (waitpid(daemon->pid, NULL, WNOHANG) == 0 && kill(daemon->pid, SIGTERM) == 0)
        TEMP_FAILURE_RETRY(waitpid(daemon->pid, NULL, 0));
    close(daemon->lifeline);
    daemon->pid = 0;
}

c32_status private_address_make(struct private_address *address)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || *parent != '/' || strlen(parent) > LONGEST_TMPDIR)
        parent = "/tmp";
    char *directory = address->directory;
    snprintf(directory, sizeof address->directory, "%.*s/c32-XXXXXX", LONGEST_TMPDIR, parent);
    if (!mkdtemp(directory))
        return fail(C32_IO, "cannot make a directory in %s: %s", parent, strerror(errno));
    snprintf(address->url, sizeof address->url, "ipc://%s/c32d.sock", address->directory);
    return C32_OK;
}

void private_address_remove(const struct private_address *address)
{
    DIR *directory = opendir(address->directory);
    if (!directory)
        return;
    for (struct dirent *entry; (entry = readdir(directory));)
        unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
    rmdir(address->directory);
}
