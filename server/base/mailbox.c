#include "server/base/mailbox.h"

#include "proto/spin.h"

/* A polling loop returns to libuv this often, for its timers and descriptors. */
enum { POLL_SLICE_NANOSECONDS = 100 * 1000 };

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
    mailbox->has_messages = false;
    uv_mutex_lock(&mailbox->mutex);
    message_queue_move(&messages, &mailbox->messages);
    uv_mutex_unlock(&mailbox->mutex);
    message_queue_deliver(&messages);
}

/* Looks for work once. False if the loop may sleep. */
static bool poll_once(struct mailbox *mailbox, uint64_t now)
{
    if (mailbox->has_messages) {
        mailbox_deliver(mailbox);
        mailbox->spin_until = now + mailbox->spin_ns;
    }
    bool wanted = mailbox->poller && mailbox->poller->poll(mailbox->poller, now);
    return wanted || now < mailbox->spin_until || (mailbox->spin_ns && mailbox->expected);
}

/* While an idle handle is active, libuv calls it again and again without sleeping. */
static void on_spin(uv_idle_t *idle)
{
    struct mailbox *mailbox = idle->data;
    uint64_t now = uv_hrtime(), until = now + (mailbox->spin_ns ? POLL_SLICE_NANOSECONDS : 0);
    while (poll_once(mailbox, now)) {
        spin_pause();
        if ((now = uv_hrtime()) >= until)
            return;
    }
    /* The flag falls before the last look, so a message is either seen here or wakes the loop. */
    mailbox->polling = false;
    if (mailbox->has_messages)
        mailbox->polling = true;
    else
        uv_idle_stop(idle);
}

void mailbox_start_polling(struct mailbox *mailbox)
{
    mailbox->polling = true;
    uv_idle_start(&mailbox->spinner, on_spin);
}

static void on_wakeup(uv_async_t *wakeup)
{
    struct mailbox *mailbox = wakeup->data;
    mailbox_deliver(mailbox);
    if (mailbox->spin_ns) {
        mailbox->spin_until = uv_hrtime() + mailbox->spin_ns;
        mailbox_start_polling(mailbox);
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
    /* Set after unlocking, or a polling loop would find the mutex held and go to sleep on it. */
    mailbox->has_messages = true;
    if (!mailbox->polling)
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
