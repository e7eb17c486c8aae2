/* cmocka, and assertions about libc32's statuses. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <c32.h>
#include <cmocka.h>
#include <string.h>
#include <time.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

static inline void expect(c32_status got, c32_status wanted, const char *text, int line)
{
    if (got != wanted || (got != C32_OK && !strstr(c32_error(), text)))
        fail_msg("line %d: wanted %s (%s), got %s (%s)", line, c32_status_name(wanted), text,
                 c32_status_name(got), got ? c32_error() : "");
}

#define assert_ok(call) expect(call, C32_OK, "", __LINE__)
#define assert_fails(call, status, text) expect(call, status, text, __LINE__)

static inline bool is_idle(c32_conn *conn)
{
    c32_info *status;
    assert_ok(c32_server_status(conn, &status));
    const c32_info *device = c32_info_at(c32_info_get(status, "devices"), 0);
    assert_non_null(device);
    bool idle = c32_info_int(c32_info_get(device, "used_bytes")) == 0 &&
                c32_info_int(c32_info_get(status, "jobs")) == 0;
    c32_info_free(status);
    return idle;
}

/* For what the library frees in the background. */
static inline void assert_memory_returns(c32_conn *conn)
{
    for (int i = 0; !is_idle(conn); i++) {
        assert_in_range(i, 0, 2000);
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    }
}

static inline int start_daemon(void **state)
{
    *state = c32_conn_new();
    assert_ok(c32_connect_private(*state, NULL));
    return 0;
}

static inline int stop_daemon(void **state)
{
    c32_conn_free(*state);
    return 0;
}
