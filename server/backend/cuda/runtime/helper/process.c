#include "server/backend/cuda/runtime/helper/process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/backend/cuda/runtime/helper/channel.h"

bool helper_process_start(struct helper_process *process, const char *device, const char *cache_dir,
                          struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, STATUS_UNAVAILABLE, "cannot make a socket for a helper: %m");
    char *arguments[] = {"c32d", "helper", (char *)device, (char *)cache_dir, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, ends[1], HELPER_SOCKET);
    if (!failure)
        failure = posix_spawn(&process->id, "/proc/self/exe", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    process->socket = ends[0];
    if (!failure)
        return true;
    close(ends[0]);
    process->id = 0;
    return error_set(error, STATUS_UNAVAILABLE, "cannot start a helper process: %s",
                     strerror(failure));
}

void helper_process_kill(struct helper_process *process)
{
    if (!process->id)
        return;
    kill(process->id, SIGKILL);
    while (waitpid(process->id, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(process->socket);
    process->id = 0;
}
