/* The surroundings that the fragments in docs/reference/c-api.md take for granted. */
#include <c32.h>
#include <stdio.h>

static const float samples[4][2] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
static const c32_type type = {C32_COMPLEX64, 1, {4}};

static void use(const c32_type *result, const void *data)
{
    if (result->dtype == C32_FLOAT32)
        printf("%g\n", *(const float *)data);
}

static void graphs(c32_conn *conn)
{
#include "graphs.inc"
    c32_request *request = c32_request_new(conn);
    c32_job *job = c32_request_add(request, g);
    c32_job_bind_data(job, "x", &type, samples);
    c32_job_fetch(job, 0);
    if (c32_request_wait(request) == C32_OK)
        use(c32_job_type(job, 0), c32_job_data(job, 0));
    c32_request_free(request);
    c32_graph_free(g);
}

static void requests(c32_conn *conn)
{
    c32_graph *spectrum = c32_graph_parse("gain * fft(x)");
    c32_graph *detect = c32_graph_parse("max(abs(y))");
    c32_prepared *filter;
    c32_prepare(conn, spectrum, &filter);
#include "requests.inc"
    c32_prepared_free(filter);
    c32_graph_free(detect);
    c32_graph_free(spectrum);
}

/* Gives the samples twice. */
static int64_t read_some(const void **chunk, bool *last)
{
    static int calls;
    *chunk = samples;
    *last = ++calls == 2;
    return 4;
}

static void streams(c32_conn *conn)
{
    c32_graph *graph = c32_graph_parse("cumsum(abs(x))[1:]");
#include "streams.inc"
    c32_graph_free(graph);
}

/* Only compiled, since it needs a GPU. */
void kernels(c32_conn *conn, c32_request *request, const char *source)
{
#include "kernels.inc"
}

int main(void)
{
    c32_conn *conn = c32_conn_new();
    if (c32_connect_private(conn, NULL))
        return 1;
    graphs(conn);
    requests(conn);
    streams(conn);
#include "descriptions.inc"
    c32_conn_free(conn);
    return 0;
}
