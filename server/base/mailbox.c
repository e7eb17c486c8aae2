#include "server/base/mailbox.h"

void message_queue_push(struct message_queue *messages, struct message *message)
{
    message->next = NULL;
    message_queue_move(messages, &(struct message_queue){message, message});
}

void message_queue_move(struct message_queue *to, struct message_queue *from)
{
    if (!from->first)
        return;
    *(to->first ? &to->last->next : &to->first) = from->first;
    to->last = from->last;
    *from = (struct message_queue){0};
}

void message_queue_deliver(struct message_queue *from)
{
    struct message *next = from->first;
    *from = (struct message_queue){0};
    while (next) {
        struct message *message = next;
        next = message->next;
        message->deliver(message);
    }
}

void mailbox_deliver(struct mailbox *mailbox)
{
    struct message_queue messages = {0};
    uv_mutex_lock(&mailbox->mutex);
    message_queue_move(&messages, &mailbox->messages);
    uv_mutex_unlock(&mailbox->mutex);
    message_queue_deliver(&messages);
}

/* While an idle handle is active, the loop polls without sleeping. */
static void on_spin(uv_idle_t *idle)
{
    struct mailbox *mailbox = idle->data;
    if (!mailbox->expected && uv_hrtime() > mailbox->spin_until)
        uv_idle_stop(idle);
}

static void on_wakeup(uv_async_t *wakeup)
{
    struct mailbox *mailbox = wakeup->data;
    mailbox_deliver(mailbox);
    if (mailbox->spin_ns) {
        mailbox->spin_until = uv_hrtime() + mailbox->spin_ns;
        uv_idle_start(&mailbox->spinner, on_spin);
    }
}

bool mailbox_init(struct mailbox *mailbox, uv_loop_t *loop)
{
    *mailbox = (struct mailbox){.wakeup.data = mailbox, .spinner.data = mailbox};
    return uv_mutex_init(&mailbox->mutex) == 0 && uv_idle_init(loop, &mailbox->spinner) == 0 &&
           uv_async_init(loop, &mailbox->wakeup, on_wakeup) == 0;
}

void mailbox_post_all(struct mailbox *mailbox, struct message_queue *from)
{
    if (!from->first)
        return;
    uv_mutex_lock(&mailbox->mutex);
    message_queue_move(&mailbox->messages, from);
    uv_mutex_unlock(&mailbox->mutex);
    uv_async_send(&mailbox->wakeup);
}

void mailbox_post(struct mailbox *mailbox, struct message *message)
{
    struct message_queue one = {0};
    message_queue_push(&one, message);
    mailbox_post_all(mailbox, &one);
}

void mailbox_close(struct mailbox *mailbox)
{
    uv_close((uv_handle_t *)&mailbox->wakeup, NULL);
    uv_close((uv_handle_t *)&mailbox->spinner, NULL);
    uv_mutex_destroy(&mailbox->mutex);
}
