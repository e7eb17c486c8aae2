/* What the daemon makes of a helper's replies. The test plays the helper, and needs no GPU. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "server/backend/cuda/runtime/helper/channel.h"

/* The error that the daemon gets for a failure with that status, and a text that has no end. */
static struct error received_for(int status)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    struct helper_reply reply = {.error.status = (enum status)status};
    memset(reply.error.text, 'x', sizeof reply.error.text);
    channel_send(&(struct helper_channel){.socket = ends[1]}, &reply, sizeof reply);
    struct error error;
    assert_false(channel_receive_reply(&(struct helper_channel){.socket = ends[0]}, &error));
    close(ends[0]);
    close(ends[1]);
    return error;
}

static void a_damaged_reply_is_an_internal_error(void **state)
{
    (void)state;
    assert_int_equal(received_for(STATUS_LIMIT).status, STATUS_LIMIT);
    assert_int_equal(strlen(received_for(STATUS_LIMIT).text), ERROR_TEXT_SIZE - 1);
    static const int damaged[] = {STATUS_COUNT, 1 << 20, -1, STATUS_OK};
    for (size_t i = 0; i < sizeof damaged / sizeof *damaged; i++)
        assert_int_equal(received_for(damaged[i]).status, STATUS_INTERNAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_damaged_reply_is_an_internal_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
