/* libc32 against a private daemon. Every test must give back all the memory that it took. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/client/support.h"

enum { LARGE = 2500001 }; /* int64 values: several chunks, and more than a frame */

static const c32_type three = {C32_INT64, 1, {3}}, large = {C32_INT64, 1, {LARGE}};
static const int64_t one_two_three[] = {1, 2, 3};

static c32_job *add(c32_request *request, const char *program)
{
    c32_graph *graph = c32_graph_parse(program);
    c32_job *job = c32_request_add(request, graph);
    c32_graph_free(graph);
    return job;
}

static void assert_holds(c32_conn *conn, c32_array array, int64_t a, int64_t b, int64_t c)
{
    int64_t got[3] = {-1, -1, -1}, wanted[] = {a, b, c};
    assert_ok(c32_array_read(conn, array, 0, got, sizeof got));
    assert_memory_equal(got, wanted, sizeof got);
}

static c32_request *endless_loop(c32_conn *conn)
{
    c32_request *request = c32_request_new(conn);
    c32_job *job = add(request, "x = x + 1");
    c32_job_bind_data(job, "x", &three, one_two_three);
    c32_job_repeat(job, UINT64_C(1) << 50, NULL);
    return request;
}

TEST(handles_and_names)
{
    c32_conn *conn = *state;
    c32_array x, y, opened;
    assert_ok(c32_upload(conn, &three, one_two_three, &x));
    assert_ok(c32_name_bind(conn, "h", x));
    c32_graph *graph = c32_graph_parse("x * 10 + h");
    assert_fails(c32_run(conn, graph, NULL, 0, (c32_array[2]){0}, 2), C32_INVALID,
                 "1 outputs, not 2");
    assert_ok(c32_run(conn, graph, (c32_binding[]){{"x", x}}, 1, &y, 1));
    assert_holds(conn, y, 11, 22, 33);
    c32_type type;
    assert_ok(c32_array_describe(conn, y, &type, NULL));
    assert_memory_equal(&type, &three, sizeof type);

    assert_ok(c32_array_free(conn, x));
    assert_fails(c32_array_free(conn, x), C32_NOT_FOUND, "handle");
    assert_ok(c32_name_open(conn, "h", &opened));
    assert_ok(c32_name_remove(conn, "h"));
    assert_holds(conn, opened, 1, 2, 3);
    assert_fails(c32_name_open(conn, "h", &x), C32_NOT_FOUND, "'h'");
    c32_array_release(conn, opened);
    c32_array_release(conn, y);
    c32_graph_free(graph);
}

static void round_trip(c32_conn *conn, int64_t *data)
{
    for (int64_t i = 0; i < LARGE; i++)
        data[i] = i;
    c32_request *request = c32_request_new(conn);
    c32_job *job = add(request, "-x, x + 1");
    c32_job_bind_data(job, "x", &large, data);
    c32_job_fetch(job, 0);
    assert_ok(c32_request_wait(request));
    const int64_t *negated = c32_job_data(job, 0);
    c32_array next = c32_job_take(job, 1);
    assert_ok(c32_array_read(conn, next, 8, data + 1, (LARGE - 1) * sizeof *data));
    int64_t wrong = data[0];
    for (int64_t i = 1; i < LARGE; i++)
        wrong += negated[i] != -i || data[i] != i + 1;
    assert_int_equal(wrong, 0);
    assert_fails(c32_array_read(conn, next, 8, data, LARGE * sizeof *data), C32_INVALID, "");
    assert_ok(c32_array_free(conn, next));
    c32_request_free(request);
}

TEST(large_arrays_through_the_socket_and_shared_memory)
{
    c32_conn *conn = *state;
    void *plain = malloc(LARGE * sizeof(int64_t)), *shared;
    round_trip(conn, plain);
    assert_ok(c32_shared_alloc(conn, (LARGE + 5) * sizeof(int64_t), &shared));
    round_trip(conn, (int64_t *)shared + 5);
    assert_fails(c32_shared_free(conn, plain), C32_INVALID, "not from c32_shared_alloc");
    assert_ok(c32_shared_free(conn, shared));
    free(plain);
}

TEST(a_list_runs_in_order_and_stops_at_its_first_failure)
{
    c32_request *request = c32_request_new(*state);
    c32_job *first = add(request, "where(on, x * n, 0)"), *second = add(request, "sum(y) * r + z");
    c32_job *third = add(request, "a = ones(2)\nb = a + ones(3)"), *fourth = add(request, "1");
    c32_job_bind_data(first, "x", &three, one_two_three);
    c32_job_bind_int(first, "n", 2);
    c32_job_bind_bool(first, "on", true);
    c32_job_bind_output(second, "y", first, 0);
    c32_job_bind_real(second, "r", 0.5);
    c32_job_bind_complex(second, "z", 1, -2);
    c32_job_fetch(second, 0);
    assert_fails(c32_job_status(first), C32_INVALID, "not been waited for");

    assert_fails(c32_request_wait(request), C32_INVALID, "at line 2, column 7");
    assert_int_equal(c32_job_type(second, 0)->dtype, C32_COMPLEX128);
    assert_memory_equal(c32_job_data(second, 0), ((double[]){7, -2}), 16);
    assert_null(c32_job_data(first, 0));
    assert_fails(c32_job_status(third), C32_INVALID, "broadcast");
    assert_int_equal(c32_job_take(fourth, 0).id, 0);
    c32_request_free(request); /* with the first job's handle */
}

TEST(a_complex_scalar_keeps_the_sign_of_zero)
{
    c32_request *request = c32_request_new(*state);
    c32_job *job = add(request, "sqrt(z)");
    c32_job_bind_complex(job, "z", -4, -0.0);
    c32_job_fetch(job, 0);
    assert_ok(c32_request_wait(request));
    assert_memory_equal(c32_job_data(job, 0), ((double[]){0, -2}), 16);
    c32_request_free(request);
}

TEST(a_scan_takes_a_sub_graph)
{
    c32_graph *g = c32_graph_new();
    c32_value parameters = c32_function_begin(g, 2);
    c32_value carry = c32_item(g, parameters, 0), row = c32_item(g, parameters, 1);
    c32_value next = c32_op(g, "add", (c32_value[]){carry, row}, 2);
    c32_value pair = c32_op(g, "tuple", (c32_value[]){next, next}, 2);
    c32_value step = c32_function_end(g, parameters, pair);
    c32_value both = c32_op(g, "scan", (c32_value[]){step, c32_int(g, 10), c32_input(g, "x")}, 3);
    c32_output(g, "totals", c32_item(g, both, 1));

    c32_request *request = c32_request_new(*state);
    c32_job *job = c32_request_add(request, g);
    c32_job_bind_data(job, "x", &three, one_two_three);
    c32_job_fetch(job, 0);
    assert_ok(c32_request_wait(request));
    assert_memory_equal(c32_job_data(job, 0), ((int64_t[]){11, 13, 16}), sizeof one_two_three);
    c32_request_free(request);
    c32_graph_free(g);
}

TEST(mistakes_in_building_come_out_of_the_wait)
{
    c32_request *request = c32_request_new(*state);
    c32_job_fetch(add(request, "1"), 1);
    c32_job_fetch(add(request, "("), 0);
    assert_fails(c32_request_wait(request), C32_INVALID, "there is no output 1");
    c32_request_free(request);

    c32_array array;
    assert_fails(c32_upload(*state, &(c32_type){C32_BOOL, 17, {0}}, "", &array), C32_INVALID,
                 "rank 17");
    assert_fails(c32_upload(*state, &(c32_type){99, 0, {0}}, "", &array), C32_INVALID, "dtype");
    assert_fails(c32_upload(*state, &three, NULL, &array), C32_INVALID, "NULL");
    assert_fails(c32_upload(*state, &(c32_type){C32_BOOL, 2, {INT64_MAX, 2}}, "", &array),
                 C32_LIMIT, "too large");
    c32_kernel kernel;
    assert_fails(c32_kernel_register(*state, "", "f(in float32, inout float32)", &kernel),
                 C32_INVALID, "column 15");
    assert_fails(c32_kernel_register(*state, "", "f(in c32)", &kernel), C32_INVALID, "ambiguous");
}

TEST(a_message_that_is_too_large_is_never_sent)
{
    char *text = memset(calloc(1, (9 << 20) + 1), 'a', 9 << 20);
    assert_fails(c32_name_remove(*state, text), C32_LIMIT, "the server takes");
    free(text);
}

struct flood {
    c32_conn *conn;
    c32_prepared *prepared;
    _Atomic int right;
};

enum { THREADS = 3, REQUESTS = 200 };

static void *flood(void *context)
{
    struct flood *flood = context;
    c32_request *requests[REQUESTS];
    c32_job *jobs[REQUESTS];
    for (int64_t i = 0; i < REQUESTS; i++) {
        requests[i] = c32_request_new(flood->conn);
        jobs[i] = c32_request_add_prepared(requests[i], flood->prepared);
        c32_job_bind_data(jobs[i], "x", &(c32_type){.dtype = C32_INT64}, &i);
        c32_job_fetch(jobs[i], 0);
        c32_request_send(requests[i]);
    }
    for (int i = REQUESTS; i--;) {
        flood->right += c32_request_wait(requests[i]) == C32_OK &&
                        *(const int64_t *)c32_job_data(jobs[i], 0) == i * i;
        c32_request_free(requests[i]);
    }
    return NULL;
}

TEST(threads_keep_more_in_flight_than_the_server_takes)
{
    struct flood shared = {.conn = *state};
    c32_graph *graph = c32_graph_parse("x * x");
    assert_ok(c32_prepare(shared.conn, graph, &shared.prepared));
    c32_output(graph, "later", c32_input(graph, "unbound"));
    c32_graph_free(graph);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, flood, &shared);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(shared.right, THREADS * REQUESTS);
    c32_prepared_free(shared.prepared);
}

TEST(a_loop_shows_progress_and_is_cancelled)
{
    c32_request *request = endless_loop(*state);
    for (uint64_t steps = 0; !steps;) {
        assert_false(c32_request_poll(request, 5));
        assert_ok(c32_request_progress(request, &steps));
    }
    assert_ok(c32_request_cancel(request));
    assert_fails(c32_request_wait(request), C32_CANCELLED, "");
    c32_request_free(request);
}

static bool on_second_look(void *looks)
{
    return ++*(int *)looks == 2;
}

TEST(a_wait_that_is_given_up_stops_its_job)
{
    c32_conn *conn = *state;
    c32_request *requests[4];
    for (int i = 0; i < 4; i++)
        requests[i] = endless_loop(conn);
    c32_conn_set_timeout(conn, 20);
    assert_fails(c32_request_wait(requests[0]), C32_TIMEOUT, "20 ms");
    c32_conn_set_timeout(conn, 0);
    c32_conn_set_interrupt(conn, on_second_look, &(int){0});
    assert_fails(c32_request_wait(requests[1]), C32_CANCELLED, "interrupted");
    c32_conn_set_interrupt(conn, NULL, NULL);
    c32_request_set_deadline(requests[2], 20);
    assert_fails(c32_request_wait(requests[2]), C32_TIMEOUT, "");
    assert_ok(c32_request_send(requests[3]));
    for (int i = 0; i < 4; i++)
        c32_request_free(requests[i]);
}

TEST(a_forked_child_is_refused_and_harms_nothing)
{
    c32_conn *conn = *state;
    c32_array x;
    assert_ok(c32_upload(conn, &three, one_two_three, &x));
    pid_t child = fork();
    if (child == 0) {
        bool refused = c32_array_free(conn, x) == C32_UNSUPPORTED && strstr(c32_error(), "fork") &&
                       c32_connect_private(c32_conn_new(), NULL) == C32_UNSUPPORTED;
        c32_array_release(conn, x);
        c32_conn_free(conn);
        _exit(!refused);
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    assert_holds(conn, x, 1, 2, 3);
    assert_ok(c32_array_free(conn, x));
}

TEST(connecting_can_fail_and_be_tried_again)
{
    c32_conn *conn = c32_conn_new();
    assert_fails(c32_name_remove(conn, "x"), C32_UNAVAILABLE, "not connected");
    assert_fails(c32_connect(conn, "somewhere"), C32_INVALID, "ipc://PATH");
    assert_fails(c32_connect_private(conn, "/dev/null/c32d"), C32_UNAVAILABLE, "cannot start");
    assert_fails(c32_connect_private(conn, "false"), C32_UNAVAILABLE, "before it was ready");
    assert_ok(c32_connect_private(conn, NULL));
    assert_fails(c32_connect_private(conn, NULL), C32_INVALID, "already connected");
    c32_conn_free(conn);
}

static int check_memory(void **state)
{
    assert_memory_returns(*state);
    return 0;
}

int main(void)
{
#define CASE(name) cmocka_unit_test_teardown(name, check_memory)
    const struct CMUnitTest tests[] = {
        CASE(handles_and_names),
        CASE(large_arrays_through_the_socket_and_shared_memory),
        CASE(a_list_runs_in_order_and_stops_at_its_first_failure),
        CASE(a_complex_scalar_keeps_the_sign_of_zero),
        CASE(a_scan_takes_a_sub_graph),
        CASE(mistakes_in_building_come_out_of_the_wait),
        CASE(a_message_that_is_too_large_is_never_sent),
        CASE(threads_keep_more_in_flight_than_the_server_takes),
        CASE(a_loop_shows_progress_and_is_cancelled),
        CASE(a_wait_that_is_given_up_stops_its_job),
        CASE(a_forked_child_is_refused_and_harms_nothing),
        CASE(connecting_can_fail_and_be_tried_again),
    };
    return cmocka_run_group_tests(tests, start_daemon, stop_daemon);
}
