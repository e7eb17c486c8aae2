/* Which clients share a side device (server/runtime/scheduling/side.h), on a mock device. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "server/runtime/scheduling/side.h"

static bool out_of_threads;
static int opened, closed;

int __real_uv_thread_create(uv_thread_t *thread, uv_thread_cb entry, void *context);
int __wrap_uv_thread_create(uv_thread_t *thread, uv_thread_cb entry, void *context)
{
    return out_of_threads ? UV_EAGAIN : __real_uv_thread_create(thread, entry, context);
}

static void close_side(struct device *device)
{
    (void)device;
    closed++;
}

static struct device *open_side(struct device *device, struct error *error)
{
    (void)error;
    opened++;
    return device;
}

/* Runs an empty kernel of that client's. */
static enum side_outcome run_kernel(struct side *side, struct worker *worker, uint64_t client)
{
    struct program program = {0};
    struct plan plan = {.program = &program};
    struct loaded_plan loaded = {.plan = &plan, .user_kernel = true};
    struct account account = {.serial = client};
    struct task_queue queue = {.account = &account};
    struct activation root = {0};
    struct task task = {.execution = {.loaded = &loaded, .cursor.root = &root},
                        .worker = worker,
                        .task_queue = &queue};
    side_start(side, &task, NULL);
    side_finish(side);
    worker->inbox = (struct message_queue){0};
    return side->outcome;
}

static void a_failed_start_does_not_pass_a_device_to_another_client(void **state)
{
    (void)state;
    static const struct device_ops ops = {.open_side = open_side, .close = close_side};
    struct device device = {.ops = &ops};
    struct worker worker = {.device = &device};
    assert_true(uv_mutex_init(&worker.mutex) == 0 && uv_cond_init(&worker.wakeup) == 0);
    struct side side = {0};

    assert_int_equal(run_kernel(&side, &worker, 1), SIDE_SUCCEEDED);
    assert_int_equal(run_kernel(&side, &worker, 1), SIDE_SUCCEEDED);
    assert_int_equal(opened, 1);
    out_of_threads = true;
    assert_int_equal(run_kernel(&side, &worker, 2), SIDE_FAILED);
    out_of_threads = false;
    assert_int_equal(run_kernel(&side, &worker, 2), SIDE_SUCCEEDED);
    assert_int_equal(closed, 1);
    assert_int_equal(opened, 2);
    worker_destroy(&worker);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_start_does_not_pass_a_device_to_another_client)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
