/* Any frame gets one well-formed reply that blames the request, and leaves nothing behind. It goes
 * through the real service, planner and CPU back end. */
#include <assert.h>
#include <stdlib.h>

#include "proto/frame.h"
#include "server/backend/cpu/cpu.h"
#include "server/base/log.h"
#include "server/runtime/scheduling/eviction.h"
#include "server/service/service.h"
#include "tests/fuzz/fuzzer.h"

enum { DEVICE_BYTES = 4 << 20, PATIENCE_MS = 100 };

static struct mailbox mailbox;
static struct scheduler scheduler;
static uv_timer_t patience;

struct attempt {
    struct exchange exchange;
    void *reply;
    size_t reply_bytes;
    bool finished;
};

static void *reserve(struct exchange *exchange, size_t bytes)
{
    struct attempt *attempt = (struct attempt *)exchange;
    assert(bytes <= FRAME_MAX_BYTES);
    attempt->reply_bytes = bytes;
    return attempt->reply = malloc(bytes);
}

static void finish(struct exchange *exchange, bool has_reply)
{
    struct attempt *attempt = (struct attempt *)exchange;
    assert(has_reply && !attempt->finished);
    attempt->finished = true;
}

static void check_reply(const struct attempt *attempt)
{
    struct arena arena = {.limit = SIZE_MAX};
    struct frame frame;
    struct error error;
    bool unpacked = frame_unpack(&arena, &c32__v1__reply__descriptor, attempt->reply,
                                 attempt->reply_bytes, &frame, &error);
    assert(unpacked);
    const C32__V1__Reply *reply = (const C32__V1__Reply *)frame.message;
    if (reply->status == C32__V1__STATUS__STATUS_INTERNAL)
        abort();
    assert((reply->status == C32__V1__STATUS__STATUS_OK) == !*reply->error);
    arena_free(&arena);
}

static void on_impatience(uv_timer_t *timer)
{
    service_cancel_all(timer->data);
}

static void start_once(uv_loop_t *loop)
{
    if (scheduler.count)
        return;
    struct error error;
    if (!log_open(LOG_ERROR, LOG_TEXT))
        abort();
    struct device *devices[] = {cpu_open(&(struct device_options){.threads = 1}, &error),
                                cpu_open(&(struct device_options){.threads = 1}, &error)};
    bool started = mailbox_init(&mailbox, loop) && uv_timer_init(loop, &patience) == 0 &&
                   scheduler_start(&scheduler, devices, 2, DEVICE_BYTES, &mailbox, &error);
    assert(started);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct service_options options = {.host_memory = 64 << 20,
                                            .lease_ms = 60000,
                                            .allow_kernels = true,
                                            .cpu_target = cpu_target()};
    uv_loop_t *loop = uv_default_loop();
    start_once(loop);
    struct error error;
    struct service *service = patience.data =
        service_open(loop, &mailbox, &scheduler, &options, &error);
    struct peer *peer = service_connect(service, (struct peer_origin){.unix_socket = true});

    struct attempt attempt = {.exchange = {peer, data, size, reserve, finish, NULL, 0}};
    uv_timer_start(&patience, on_impatience, PATIENCE_MS, 0);
    service_receive(service, &attempt.exchange);
    while (!attempt.finished)
        uv_run(loop, UV_RUN_ONCE);
    uv_timer_stop(&patience);
    check_reply(&attempt);
    free(attempt.reply);

    service_end_exchange(service, &attempt.exchange);
    service_disconnect(service, peer);
    service_close(service);
    uv_run(loop, UV_RUN_NOWAIT);
    for (int i = 0; i < scheduler.count; i++) {
        eviction_drop_all(scheduler.workers[i]);
        assert(pool_usage(&scheduler.workers[i]->pool).used == 0 &&
               scheduler.workers[i]->busy == 0);
    }
    return 0;
}
