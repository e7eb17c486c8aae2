/* c32d's main: starts the devices, the service and the listeners, runs the libuv loop, and shuts
 * them down in order. The thread that runs main is "the loop's thread" of other comments. */
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/address.h"
#include "proto/frame.h"
#include "server/backend/cpu/cpu.h"
#include "server/backends.h"
#include "server/base/log.h"
#include "server/devices.h"
#include "server/rpc/http.h"
#include "server/rpc/rpc.h"
#include "server/runtime/memory/plan_memory.h"

enum { EXIT_USAGE = 2, EXIT_NOT_SAVED = 3, EXIT_DEVICE_LOST = 4 };
enum {
    /* The period of on_supervise, while serving and while stopping. */
    SUPERVISE_MS = 100,
    STOPPING_MS = 2,
    /* After jobs are cancelled: how long their replies may take to be sent, and how long until the
     * daemon exits without waiting for the jobs. */
    REPLY_GRACE_MS = 1000,
    FORCE_EXIT_MS = 4000,
};

struct daemon {
    struct options options;
    uv_loop_t *loop;
    struct mailbox mailbox;
    struct endpoint endpoints[MAX_LIST_ITEMS];
    int endpoint_count;
    char memory_socket[PATH_MAX + URL_SIZE];
    struct scheduler scheduler;
    struct service *service;
    struct rpc *rpc;
    struct http http;

    uv_signal_t terminate, interrupt, hangup;
    uv_poll_t lifeline; /* a pipe from the parent process: the daemon stops when it closes */
    uv_timer_t supervisor;
    bool stopping;
    uint64_t cancel_at_ms;
    uint64_t wrote_at_ms; /* when service_flush was last seen writing a file */
};

/* ---- Stopping ---- */

static void on_supervise(uv_timer_t *timer);

static void begin_stopping(struct daemon *daemon, const char *why, uint64_t grace_ms)
{
    uint64_t cancel_at = uv_now(daemon->loop) + grace_ms;
    if (!daemon->stopping)
        log_event(LOG_INFO, 0, "stopping: %s", why);
    if (!daemon->stopping || cancel_at < daemon->cancel_at_ms)
        daemon->cancel_at_ms = cancel_at;
    daemon->stopping = true;
    service_drain(daemon->service);
    uv_timer_start(&daemon->supervisor, on_supervise, 0, STOPPING_MS);
}

static int exit_status(const struct daemon *daemon)
{
    bool saved = service_check_flushed(daemon->service);
    if (scheduler_has_lost_a_device(&daemon->scheduler))
        return EXIT_DEVICE_LOST;
    return saved ? EXIT_SUCCESS : EXIT_NOT_SAVED;
}

static void on_supervise(uv_timer_t *timer)
{
    struct daemon *daemon = timer->data;
    uint64_t now = uv_now(daemon->loop);
    if (!daemon->stopping) {
        if (scheduler_has_lost_a_device(&daemon->scheduler))
            begin_stopping(daemon, "a device is lost", REPLY_GRACE_MS);
        return;
    }
    bool flushed = service_flush(daemon->service);
    if (service_flush_is_writing(daemon->service))
        daemon->wrote_at_ms = now;
    if (now >= daemon->cancel_at_ms)
        service_cancel_all(daemon->service);
    else if (service_awaits_a_client(daemon->service))
        return;
    bool replies_sent = rpc_is_flushed(daemon->rpc) || now > daemon->cancel_at_ms + REPLY_GRACE_MS;
    if (flushed && service_is_idle(daemon->service) && replies_sent) {
        service_cancel_all(daemon->service); /* the loop may yet take a request before it stops */
        uv_stop(daemon->loop);
    } else if (now > daemon->cancel_at_ms + FORCE_EXIT_MS &&
               now > daemon->wrote_at_ms + FORCE_EXIT_MS) {
        /* A kernel or a compiler cannot be interrupted. Saved arrays are safe at any moment. */
        log_event(LOG_WARNING, 0, "leaving behind jobs that do not stop");
        int status = exit_status(daemon);
        log_flush();
        _exit(status);
    }
}

/* A second signal ends the grace period. */
static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    begin_stopping(daemon, number == SIGTERM ? "SIGTERM" : "SIGINT",
                   daemon->stopping ? 0 : daemon->options.grace_ms);
}

/* A terminal that closes may send several, so they never end the grace period. */
static void on_hangup(uv_signal_t *handle, int number)
{
    (void)number;
    struct daemon *daemon = handle->data;
    begin_stopping(daemon, "SIGHUP", daemon->options.grace_ms);
}

static void on_lifeline(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct daemon *daemon = poll->data;
    char ignored[256];
    if (status == 0 && read(daemon->options.lifeline_fd, ignored, sizeof ignored) > 0)
        return;
    uv_poll_stop(poll);
    begin_stopping(daemon, "the lifeline was closed", 0);
}

/* ---- Starting ---- */

static void tune_process(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* libuv's default of 4 would let a few clients' compiles and saves take every thread. */
    setenv("UV_THREADPOOL_SIZE", "16", false);
    /* Otherwise malloc maps new pages for each large frame, and transfers are 4 times slower. */
    mallopt(M_MMAP_THRESHOLD, 2 * FRAME_MAX_BYTES);
    mallopt(M_TRIM_THRESHOLD, 8 * FRAME_MAX_BYTES);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

/* Two NNG threads give the lowest latency: with more, each step of receiving a request wakes a
 * different one. With TLS the default is kept, since these threads also do the encryption. */
static void tune_nng(const struct options *options)
{
#if NNG_MAJOR_VERSION > 1 || NNG_MINOR_VERSION >= 8
    if (!options->security.tls_cert)
        nng_init_set_parameter(NNG_INIT_NUM_TASK_THREADS, 2);
#else
    (void)options;
#endif
}

static bool use_default_address(struct string_list *listen, struct error *error)
{
    struct socket_address address;
    if (!socket_address_default(&address, error))
        return false;
    mkdir(address.directory, 0700);
    snprintf(listen->items[listen->count++], sizeof *listen->items, "%s", address.url);
    return socket_address_default(&address, error); /* another user may have made it first */
}

/* Clients have other working directories, so they are told the whole path. */
static void place_memory_socket(struct daemon *daemon, const char *beside)
{
    char directory[PATH_MAX] = "";
    if (beside[0] != '/' && !getcwd(directory, sizeof directory))
        return;
    int length = snprintf(daemon->memory_socket, sizeof daemon->memory_socket, "%s%s%s.memory",
                          directory, *directory ? "/" : "", beside);
    if (length < SOCKET_PATH_SIZE)
        daemon->options.service.memory_socket = daemon->memory_socket;
    else
        log_event(LOG_WARNING, 0, "no shared memory: %s is too long", daemon->memory_socket);
}

static bool claim_endpoints(struct daemon *daemon, struct error *error)
{
    struct options *options = &daemon->options;
    /* The umask decides who may connect to a local socket. It may let in the group, but not all. */
    if (!options->security.has_tokens && !options->security.insecure)
        umask(umask(0) | S_IRWXO);
    if (!options->listen.count && !use_default_address(&options->listen, error))
        return false;
    for (int i = 0; i < options->listen.count; i++) {
        const char *url = options->listen.items[i];
        if (!endpoint_claim(&daemon->endpoints[daemon->endpoint_count++], url, &options->security,
                            error))
            return false;
        if (endpoint_path(url) && !options->service.memory_socket)
            place_memory_socket(daemon, endpoint_path(url));
    }
    return true;
}

static bool catch_signal(struct daemon *daemon, uv_signal_t *handle, uv_signal_cb handler,
                         int number)
{
    handle->data = daemon;
    return uv_signal_init(daemon->loop, handle) == 0 &&
           uv_signal_start(handle, handler, number) == 0;
}

static bool is_under_nohup(void)
{
    struct sigaction inherited;
    return sigaction(SIGHUP, NULL, &inherited) == 0 && inherited.sa_handler == SIG_IGN;
}

static bool watch_for_stop_requests(struct daemon *daemon, struct error *error)
{
    daemon->lifeline.data = daemon->supervisor.data = daemon;
    int lifeline = daemon->options.lifeline_fd;
    if (lifeline >= 0 && (uv_poll_init(daemon->loop, &daemon->lifeline, lifeline) != 0 ||
                          uv_poll_start(&daemon->lifeline, UV_READABLE, on_lifeline) != 0))
        return error_set(error, STATUS_INVALID, "--lifeline-fd %d is not a pipe", lifeline);
    if (!catch_signal(daemon, &daemon->terminate, on_signal, SIGTERM) ||
        !catch_signal(daemon, &daemon->interrupt, on_signal, SIGINT) ||
        (!is_under_nohup() && !catch_signal(daemon, &daemon->hangup, on_hangup, SIGHUP)))
        return error_set(error, STATUS_INTERNAL, "cannot watch for signals");
    uv_timer_init(daemon->loop, &daemon->supervisor);
    uv_timer_start(&daemon->supervisor, on_supervise, SUPERVISE_MS, SUPERVISE_MS);
    return true;
}

static void announce(const struct daemon *daemon, const char *url)
{
    log_event(LOG_INFO, 0, "c32d " C32D_VERSION " is listening on %s", url);
    if (daemon->options.ready_fd >= 0)
        dprintf(daemon->options.ready_fd, "%s\n", url);
}

/* A standard stream is pointed at /dev/null instead. If it were closed, the next file to be opened
 * would get its number, and whatever is printed to it. */
static void close_inherited(int fd)
{
    int null = fd <= STDERR_FILENO ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    if (null >= 0)
        dup2(null, fd);
    close(null >= 0 ? null : fd);
}

static bool start(struct daemon *daemon, struct error *error)
{
    const struct options *options = &daemon->options;
    daemon->options.service.cpu_target = cpu_target();
    if (!watch_for_stop_requests(daemon, error) || !claim_endpoints(daemon, error) ||
        !devices_start(&daemon->scheduler, options, &daemon->mailbox, error) ||
        !(daemon->service = service_open(daemon->loop, &daemon->mailbox, &daemon->scheduler,
                                         &options->service, error)) ||
        !(daemon->rpc = rpc_open(daemon->service, &daemon->mailbox, &options->security, error)) ||
        (options->http && !http_open(&daemon->http, options->http, daemon->service, error)))
        return false;
    for (int i = 0; i < daemon->endpoint_count; i++)
        if (!endpoint_listen(&daemon->endpoints[i], rpc_socket(daemon->rpc), &options->security,
                             error))
            return false;

    log_flush(); /* whoever waits for --ready-fd then finds the start-up's warnings in the log */
    for (int i = 0; i < daemon->endpoint_count; i++)
        announce(daemon, daemon->endpoints[i].url);
    if (options->http)
        announce(daemon, daemon->http.url);
    if (options->ready_fd >= 0)
        close_inherited(options->ready_fd);
    return true;
}

static void close_handle(uv_handle_t *handle, void *context)
{
    (void)context;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void shut_down(struct daemon *daemon)
{
    http_close(&daemon->http);
    rpc_close(daemon->rpc);
    /* No nng_fini: in NNG 1.11 it can destroy locks that its own reaper thread still needs to
     * free a closed TLS connection, which aborts the process. */
    if (daemon->service)
        service_close(daemon->service);
    scheduler_stop(&daemon->scheduler);
    while (daemon->endpoint_count)
        endpoint_release(&daemon->endpoints[--daemon->endpoint_count]);
    mailbox_close(&daemon->mailbox);
    uv_walk(daemon->loop, close_handle, NULL);
    uv_run(daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(daemon->loop);
}

static int serve(struct daemon *daemon)
{
    struct error error;
    plan_memory_limit(daemon->options.service.host_memory);
    tune_process();
    tune_nng(&daemon->options);
    daemon->loop = uv_default_loop();
    if (!daemon->loop || !mailbox_init(&daemon->mailbox, daemon->loop)) {
        log_event(LOG_ERROR, 0, "cannot make an event loop");
        return EXIT_FAILURE;
    }
    int status;
    if (start(daemon, &error)) {
        uv_run(daemon->loop, UV_RUN_DEFAULT);
        status = exit_status(daemon);
    } else {
        log_event(LOG_ERROR, 0, "%s", error.text);
        status = error.status == STATUS_INVALID ? EXIT_USAGE : EXIT_FAILURE;
    }
    shut_down(daemon);
    return status;
}

/* The daemon starts its GPUs' helpers as `c32d helper DEVICE [CACHE_DIR]`, and ends them. A signal
 * to the whole process group must not cut their jobs' grace period short. */
_Noreturn static void be_helper(const char *device, const char *cache_dir)
{
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    device_serve_as_helper(device, &(struct device_options){.cache_dir = cache_dir});
    _exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    if (argc >= 3 && strcmp(argv[1], "helper") == 0)
        be_helper(argv[2], argv[3]);
    static struct daemon daemon;
    const struct options *options = &daemon.options;
    struct error error;
    if (!options_parse(&daemon.options, argc, argv, &error)) {
        fprintf(stderr, "c32d: %s\nSee c32d --help.\n", error.text);
        return EXIT_USAGE;
    }
    if (options->help)
        options_print_help(stdout);
    else if (options->version)
        puts("c32d " C32D_VERSION);
    if (options->help || options->version)
        return EXIT_SUCCESS;
    if (!log_open(options->log_level, options->log_format)) {
        fputs("c32d: cannot start a thread for the log\n", stderr);
        return EXIT_FAILURE;
    }
    int status = serve(&daemon);
    log_flush();
    return status;
}
