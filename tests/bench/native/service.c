/* The service figures of a running c32d, through libc32. Arguments: its ipc:// and tcp:// URLs. */
#include <c32.h>
#include <complex.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/native/measure.h"

enum { BATCH = 100 };

static const c32_type transfer_type = {C32_COMPLEX64, 1, {TRANSFER_BYTES / 8}};

static void must(c32_status status)
{
    if (status != C32_OK)
        measure_fail("c32", c32_error());
}

static c32_conn *connect_to(const char *url)
{
    c32_conn *conn = c32_conn_new();
    must(c32_connect(conn, url));
    return conn;
}

/* ---- Small runs ---- */

struct small {
    c32_conn *conn;
    c32_prepared *graph;
    c32_array a;
};

static c32_job *add_job(c32_request *request, const struct small *small)
{
    c32_job *job = c32_request_add_prepared(request, small->graph);
    c32_job_bind(job, "a", small->a);
    return job;
}

static void round_trip(void *context)
{
    const struct small *small = context;
    c32_request *request = c32_request_new(small->conn);
    c32_job *job = add_job(request, small);
    c32_job_fetch(job, 0);
    must(c32_request_wait(request));
    const float complex *result = c32_job_data(job, 0), last = SMALL_COUNT - 1 + I;
    if (result[SMALL_COUNT - 1] != last * last + last)
        measure_fail("a*a + a", "wrong result");
    c32_request_free(request);
}

static void batch(void *context)
{
    const struct small *small = context;
    c32_request *request = c32_request_new(small->conn);
    for (int i = 0; i < BATCH; i++)
        c32_job_discard(add_job(request, small), 0);
    must(c32_request_wait(request));
    c32_request_free(request);
}

static void measure_small_runs(c32_conn *conn)
{
    float complex values[SMALL_COUNT];
    for (int i = 0; i < SMALL_COUNT; i++)
        values[i] = i + I;
    struct small small = {.conn = conn};
    c32_graph *graph = c32_graph_parse("a*a + a");
    must(c32_prepare(conn, graph, &small.graph));
    must(c32_upload(conn, &(c32_type){C32_COMPLEX64, 1, {SMALL_COUNT}}, values, &small.a));
    measure_time("round_trip_us", 1, round_trip, &small);
    measure_time("batched_run_us", BATCH, batch, &small);
    c32_prepared_free(small.graph);
    c32_graph_free(graph);
}

/* ---- Transfers ---- */

struct transfer {
    c32_conn *conn;
    void *data;
    c32_array array;
};

static void upload(void *context)
{
    struct transfer *transfer = context;
    if (transfer->array.id)
        c32_array_release(transfer->conn, transfer->array);
    must(c32_upload(transfer->conn, &transfer_type, transfer->data, &transfer->array));
}

static void download(void *context)
{
    const struct transfer *transfer = context;
    must(c32_array_read(transfer->conn, transfer->array, 0, transfer->data, TRANSFER_BYTES));
}

static void measure_transfers(c32_conn *ipc, c32_conn *tcp)
{
    void *data = measure_buffer(TRANSFER_BYTES);
    measure_rate("upload_ipc_gbps", TRANSFER_BYTES, upload, &(struct transfer){ipc, data, {0}});
    measure_rate("upload_tcp_gbps", TRANSFER_BYTES, upload, &(struct transfer){tcp, data, {0}});

    struct transfer shared = {.conn = ipc};
    must(c32_shared_alloc(ipc, TRANSFER_BYTES, &shared.data));
    memcpy(shared.data, data, TRANSFER_BYTES);
    measure_rate("upload_shared_gbps", TRANSFER_BYTES, upload, &shared);
    memset(shared.data, 0, TRANSFER_BYTES);
    measure_rate("download_shared_gbps", TRANSFER_BYTES, download, &shared);
    if (memcmp(shared.data, data, TRANSFER_BYTES) != 0)
        measure_fail("shared memory", "the data changed on the way");
    free(data);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        measure_fail("usage", "c32-bench-service IPC_URL TCP_URL");
    c32_conn *ipc = connect_to(argv[1]), *tcp = connect_to(argv[2]);
    measure_small_runs(ipc);
    measure_transfers(ipc, tcp);
    c32_conn_free(ipc);
    c32_conn_free(tcp);
    return 0;
}
