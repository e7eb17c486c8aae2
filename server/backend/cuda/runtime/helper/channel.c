#include "server/backend/cuda/runtime/helper/channel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "server/backend/cuda/codegen/linalg/linalg.h"

enum { CANCEL_POLL_MS = 5 };

/* ---- Bytes and descriptors ---- */

/* Moves some of the message's bytes, and returns how many. */
static size_t move_some(const struct helper_channel *channel, struct msghdr *message,
                        short direction)
{
    for (;;) {
        ssize_t moved = direction == POLLIN
                            ? recvmsg(channel->socket, message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC)
                            : sendmsg(channel->socket, message, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (moved > 0)
            return (size_t)moved;
        if (moved == 0 || (errno != EAGAIN && errno != EINTR))
            arena_fail(channel->arena, STATUS_UNAVAILABLE, "the GPU's helper process has ended");
        if (channel->cancelled && *channel->cancelled)
            arena_fail(channel->arena, STATUS_CANCELLED, "cancelled");
        poll(&(struct pollfd){.fd = channel->socket, .events = direction}, 1,
             channel->cancelled ? CANCEL_POLL_MS : -1);
    }
}

static void move_all(const struct helper_channel *channel, char *data, size_t bytes,
                     short direction)
{
    for (size_t done = 0; done < bytes;) {
        struct iovec rest = {data + done, bytes - done};
        done += move_some(channel, &(struct msghdr){.msg_iov = &rest, .msg_iovlen = 1}, direction);
    }
}

void channel_send(const struct helper_channel *channel, const void *data, size_t bytes)
{
    move_all(channel, (char *)data, bytes, POLLOUT);
}

void channel_receive(const struct helper_channel *channel, void *data, size_t bytes)
{
    move_all(channel, data, bytes, POLLIN);
}

/* A descriptor travels beside one byte of the stream. */
static int move_descriptor(const struct helper_channel *channel, int fd, short direction)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof fd)];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof fd),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    move_some(channel,
              &(struct msghdr){.msg_iov = &(struct iovec){&(char){0}, 1},
                               .msg_iovlen = 1,
                               .msg_control = &control,
                               .msg_controllen = sizeof control},
              direction);
    memcpy(&fd, CMSG_DATA(&control.header), sizeof fd);
    return fd;
}

void channel_send_descriptor(const struct helper_channel *channel, int fd)
{
    move_descriptor(channel, fd, POLLOUT);
}

int channel_receive_descriptor(const struct helper_channel *channel)
{
    return move_descriptor(channel, -1, POLLIN);
}

/* ---- Replies ---- */

bool channel_receive_reply(const struct helper_channel *channel, struct error *error)
{
    struct helper_reply reply;
    channel_receive(channel, &reply, sizeof reply);
    if (reply.succeeded)
        return true;
    /* A client's kernel may have damaged the helper, and the daemon indexes tables by status. */
    enum status status = reply.error.status;
    if (status == STATUS_OK || (unsigned)status >= STATUS_COUNT)
        status = STATUS_INTERNAL;
    return error_set(error, status, "%.*s", ERROR_TEXT_SIZE - 1, reply.error.text);
}

/* ---- Recipes ----
 *
 * Both sides walk the recipe with the same code. A struct arrives with the sender's pointers, and
 * the walk replaces each by that of the next piece to arrive. Any pointer that the walk leaves out
 * dangles in the helper, so a new one in a recipe, launch or linalg_call needs a line here. */

/* `field` is the address of a pointer. The sender's stays as it is. */
static void move_piece(const struct helper_channel *channel, const void *field, size_t bytes)
{
    void *piece;
    memcpy(&piece, field, sizeof piece);
    if (!channel->receiving) {
        channel_send(channel, piece, bytes);
        return;
    }
    piece = arena_alloc(channel->arena, 1, bytes);
    channel_receive(channel, piece, bytes);
    memcpy((void *)field, &piece, sizeof piece);
}

#define MOVE_STRUCT(channel, pointer) move_piece(channel, &(pointer), sizeof *(pointer))
#define MOVE_LIST(channel, list)                                                                   \
    move_piece(channel, &(list).items, (list).count * sizeof *(list).items)

static void move_text(const struct helper_channel *channel, const char *const *text)
{
    const size_t *bytes = &(size_t){channel->receiving ? 0 : strlen(*text) + 1};
    MOVE_STRUCT(channel, bytes);
    move_piece(channel, text, *bytes);
}

static void move_action(const struct helper_channel *channel, const struct action *action)
{
    if (action->kind == ACTION_LINALG) {
        MOVE_STRUCT(channel, action->linalg);
        move_text(channel, &action->linalg->description);
    } else if (action->kind == ACTION_LAUNCH) {
        MOVE_STRUCT(channel, action->launch);
        move_text(channel, &action->launch->source);
        move_text(channel, &action->launch->function);
        MOVE_LIST(channel, action->launch->parameters);
        MOVE_LIST(channel, action->launch->pointers);
        MOVE_LIST(channel, action->launch->scalars);
    }
}

const struct recipe *channel_recipe(const struct helper_channel *channel,
                                    const struct recipe *recipe)
{
    MOVE_STRUCT(channel, recipe);
    MOVE_LIST(channel, recipe->actions);
    for (int i = 0; i < recipe->actions.count; i++)
        move_action(channel, &recipe->actions.items[i]);
    MOVE_LIST(channel, recipe->constants);
    for (int i = 0; i < recipe->constants.count; i++)
        move_piece(channel, &recipe->constants.items[i].data, recipe->constants.items[i].bytes);

    MOVE_STRUCT(channel, recipe->plan);
    MOVE_STRUCT(channel, recipe->plan->program); /* for its numbers of inputs and outputs */
    MOVE_LIST(channel, recipe->plan->buffers);
    move_piece(channel, &recipe->plan->tables, recipe->plan->table_bytes);
    return recipe;
}
