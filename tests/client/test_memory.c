/* Fails the library's nth allocation, for every n. The sanitizer build shows that none leaks. */
#include "tests/client/support.h"

static _Thread_local int countdown;

#define WRAP(type, name, parameters, arguments)                                                    \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return countdown && --countdown == 0 ? NULL : __real_##name arguments;                     \
    }

WRAP(void *, malloc, (size_t size), (size))
WRAP(void *, calloc, (size_t count, size_t size), (count, size))

static c32_status run_a_job(c32_conn *conn)
{
    c32_graph *graph = c32_graph_parse("y = x * 2; y[::-1] + y");
    c32_prepared *prepared;
    c32_status status = c32_prepare(conn, graph, &prepared);
    c32_graph_free(graph);
    if (status)
        return status;
    c32_request *request = c32_request_new(conn);
    c32_job *job = c32_request_add_prepared(request, prepared);
    c32_job_bind_data(job, "x", &(c32_type){C32_FLOAT32, 1, {2}}, (float[]){1, 2});
    c32_job_fetch(job, 0);
    c32_info *plan = NULL;
    status = c32_job_explain(job, NULL, false, &plan);
    if (!status || !job)
        status = c32_request_wait(request);
    if (!status)
        assert_memory_equal(c32_job_data(job, 0), ((float[]){6, 6}), 8);
    c32_info_free(plan);
    c32_request_free(request);
    c32_prepared_free(prepared);
    return status;
}

TEST(each_failure_is_reported_and_the_next_request_works)
{
    int failures = 0;
    for (int n = 1, left = 0; !left; n++) {
        countdown = n;
        c32_status status = run_a_job(*state);
        left = countdown;
        countdown = 0;
        if (status)
            assert_fails(status, C32_NO_MEMORY, "memory");
        failures += status != C32_OK;
        assert_ok(run_a_job(*state));
    }
    assert_in_range(failures, 10, 100);
    assert_memory_returns(*state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failure_is_reported_and_the_next_request_works),
    };
    return cmocka_run_group_tests(tests, start_daemon, stop_daemon);
}
