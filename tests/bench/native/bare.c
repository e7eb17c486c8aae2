/* The reference for the service figures: a server that is nothing but NNG and the device.
 *
 * With no argument it measures the device's copy rate. With an ipc:// URL it serves there and on
 * loopback TCP from a child process, and measures that. */
#include <malloc.h>
#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/bench/native/bare_device.h"
#include "tests/bench/native/measure.h"

enum { RUN_BYTES = 64, CHUNK_BYTES = 4 << 20, WINDOW = 4 };

static void must(int result)
{
    if (result)
        measure_fail("NNG", nng_strerror(result));
}

static _Noreturn void serve(const char *ipc_url, int port_pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    bare_device_open();
    nng_socket socket;
    nng_listener tcp;
    int port;
    must(nng_rep0_open(&socket));
    must(nng_socket_set_size(socket, NNG_OPT_RECVMAXSZ, 2 * CHUNK_BYTES));
    must(nng_listen(socket, ipc_url, NULL, 0));
    must(nng_listen(socket, "tcp://127.0.0.1:0", &tcp, 0));
    must(nng_listener_get_int(tcp, NNG_OPT_TCP_BOUND_PORT, &port));
    if (write(port_pipe, &port, sizeof port) != sizeof port)
        exit(1);
    for (;;) {
        nng_msg *request, *reply;
        must(nng_recvmsg(socket, &request, 0));
        bool is_run = nng_msg_len(request) == RUN_BYTES;
        must(nng_msg_alloc(&reply, is_run ? SMALL_COUNT * 8 : 0));
        if (is_run)
            bare_device_run(nng_msg_body(reply));
        must(nng_sendmsg(socket, reply, 0));
        nng_msg_free(request);
    }
}

struct client {
    nng_socket socket;
    nng_ctx window[WINDOW];
    const char *data;
};

static struct client dial(const char *url, const char *data)
{
    struct client client = {.data = data};
    must(nng_req0_open(&client.socket));
    must(nng_socket_set_ms(client.socket, NNG_OPT_RECVTIMEO, 30000));
    must(nng_dial(client.socket, url, NULL, 0));
    for (int i = 0; i < WINDOW; i++)
        must(nng_ctx_open(&client.window[i], client.socket));
    return client;
}

static void ask(nng_ctx context, const char *data, size_t size)
{
    nng_msg *request;
    must(nng_msg_alloc(&request, size));
    memcpy(nng_msg_body(request), data, size);
    must(nng_ctx_sendmsg(context, request, 0));
}

static void await_reply(nng_ctx context)
{
    nng_msg *reply;
    must(nng_ctx_recvmsg(context, &reply, 0));
    nng_msg_free(reply);
}

static void round_trip(void *context)
{
    const struct client *client = context;
    ask(client->window[0], client->data, RUN_BYTES);
    await_reply(client->window[0]);
}

static void upload(void *context)
{
    const struct client *client = context;
    size_t chunks = TRANSFER_BYTES / CHUNK_BYTES;
    for (size_t i = 0; i < chunks + WINDOW; i++) {
        if (i >= WINDOW)
            await_reply(client->window[i % WINDOW]);
        if (i < chunks)
            ask(client->window[i % WINDOW], client->data + i * CHUNK_BYTES, CHUNK_BYTES);
    }
}

static void measure_sockets(const char *ipc_url)
{
    int ends[2], port;
    if (pipe(ends) != 0)
        measure_fail("pipe", "cannot make one");
    if (fork() == 0)
        serve(ipc_url, ends[1]);
    close(ends[1]);
    if (read(ends[0], &port, sizeof port) != sizeof port)
        measure_fail("the server", "did not start");
    char tcp_url[32];
    snprintf(tcp_url, sizeof tcp_url, "tcp://127.0.0.1:%d", port);

    char *data = measure_buffer(TRANSFER_BYTES);
    struct client ipc = dial(ipc_url, data), tcp = dial(tcp_url, data);
    measure_time("round_trip_us", 1, round_trip, &ipc);
    measure_rate("upload_ipc_gbps", TRANSFER_BYTES, upload, &ipc);
    measure_rate("upload_tcp_gbps", TRANSFER_BYTES, upload, &tcp);
    nng_close(ipc.socket);
    nng_close(tcp.socket);
    free(data);
}

int main(int argc, char **argv)
{
    /* Otherwise each chunk is fresh pages, and the faults halve the rate. */
    mallopt(M_MMAP_THRESHOLD, 2 * CHUNK_BYTES);
    mallopt(M_TRIM_THRESHOLD, TRANSFER_BYTES);
    if (argc > 1)
        measure_sockets(argv[1]);
    bare_device_open();
    if (argc > 1)
        bare_device_measure_transfers();
    else
        bare_device_measure_copy();
    return 0;
}
