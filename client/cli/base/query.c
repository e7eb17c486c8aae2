#include "client/cli/base/query.h"

#include "client/cli/base/session.h"
#include "client/cli/formats/core/codec.h"
#include "client/cli/formats/core/samples.h"

double *query(c32_conn *conn, c32_array array, const char *program)
{
    c32_graph *graph = c32_graph_parse(program);
    c32_request *request = c32_request_new(conn);
    c32_job *job = c32_request_add(request, graph);
    c32_job_bind(job, "x", array);
    c32_job_fetch(job, 0);
    check(c32_request_wait(request));
    const c32_type *type = c32_job_type(job, 0);
    const void *data = c32_job_data(job, 0);
    size_t count = (size_t)total_samples(type);
    double *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = sample_get(type->dtype, data, i, 0).real;
    c32_request_free(request);
    c32_graph_free(graph);
    return values;
}
