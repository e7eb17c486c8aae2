#include "server/backend/cpu/routines/forked.h"

#include <cblas.h>
#include <errno.h>
#include <f77blas.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/backend/cpu/thread_pool.h"

enum { POLL_MS = 5, START_MS = 1000, FOREVER = -1, RESULTS_FD = 3 };

static void send_all(const char *data, size_t bytes)
{
    for (ssize_t sent; bytes; data += sent, bytes -= (size_t)sent)
        if ((sent = write(RESULTS_FD, data, bytes)) < 0)
            _exit(1);
}

_Noreturn static void be_child(const struct forked_call *call, int pipe, pid_t parent)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent || dup2(pipe, RESULTS_FD) < 0)
        _exit(1);
    closefrom(RESULTS_FD + 1); /* or clients' sockets would stay open */

    /* If another thread held OpenBLAS's lock at the fork, it stays held here. Then this tiny call
     * hangs, and the parent never hears that we have started. */
    blasint one = 1, pivot, info;
    dgetrf_(&one, &one, &(double){1}, &one, &pivot, &info);
    send_all("", 1);

    call->run(call->context);
    for (int r = 0; r < call->result_count; r++)
        send_all(call->results[r].iov_base, call->results[r].iov_len);
    _exit(0);
}

static bool receive_all(int pipe, struct iovec into, int patience_ms, const atomic_bool *cancelled)
{
    char *data = into.iov_base;
    for (size_t done = 0; done < into.iov_len;) {
        if (is_cancelled(cancelled))
            return false;
        if (poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1, POLL_MS) < 1) {
            if (patience_ms != FOREVER && (patience_ms -= POLL_MS) <= 0)
                return false;
            continue;
        }
        ssize_t received = read(pipe, data + done, into.iov_len - done);
        if (received <= 0)
            return false;
        done += (size_t)received;
    }
    return true;
}

bool forked_run(const struct forked_call *call)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t parent = getpid(), child = fork();
    if (child == 0)
        be_child(call, ends[1], parent);
    close(ends[1]);

    struct iovec started = {&(char){0}, 1};
    bool done = child > 0 && receive_all(ends[0], started, START_MS, call->cancelled);
    for (int r = 0; done && r < call->result_count; r++)
        done = receive_all(ends[0], call->results[r], FOREVER, call->cancelled);
    close(ends[0]);
    if (child > 0) {
        kill(child, SIGKILL);
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    return done || is_cancelled(call->cancelled);
}
