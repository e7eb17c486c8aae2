#include "server/base/mailbox.h"

void letters_add(struct letters *letters, struct letter *letter)
{
    letter->next = NULL;
    letters_move(letters, &(struct letters){letter, letter});
}

void letters_move(struct letters *to, struct letters *from)
{
    if (!from->first)
        return;
    *(to->first ? &to->last->next : &to->first) = from->first;
    to->last = from->last;
    *from = (struct letters){0};
}

void letters_open(struct letters *from)
{
    struct letter *next = from->first;
    *from = (struct letters){0};
    while (next) {
        struct letter *letter = next;
        next = letter->next;
        letter->open(letter);
    }
}

void mailbox_collect(struct mailbox *mailbox)
{
    struct letters letters = {0};
    uv_mutex_lock(&mailbox->mutex);
    letters_move(&letters, &mailbox->letters);
    uv_mutex_unlock(&mailbox->mutex);
    letters_open(&letters);
}

/* While an idle handle is active, the loop polls without sleeping. */
static void on_linger(uv_idle_t *idle)
{
    struct mailbox *mailbox = idle->data;
    if (!mailbox->awaited && uv_hrtime() > mailbox->linger_until)
        uv_idle_stop(idle);
}

static void on_bell(uv_async_t *bell)
{
    struct mailbox *mailbox = bell->data;
    mailbox_collect(mailbox);
    if (mailbox->linger) {
        mailbox->linger_until = uv_hrtime() + mailbox->linger;
        uv_idle_start(&mailbox->lingering, on_linger);
    }
}

bool mailbox_init(struct mailbox *mailbox, uv_loop_t *loop)
{
    *mailbox = (struct mailbox){.bell.data = mailbox, .lingering.data = mailbox};
    return uv_mutex_init(&mailbox->mutex) == 0 && uv_idle_init(loop, &mailbox->lingering) == 0 &&
           uv_async_init(loop, &mailbox->bell, on_bell) == 0;
}

void mailbox_post_all(struct mailbox *mailbox, struct letters *from)
{
    if (!from->first)
        return;
    uv_mutex_lock(&mailbox->mutex);
    letters_move(&mailbox->letters, from);
    uv_mutex_unlock(&mailbox->mutex);
    uv_async_send(&mailbox->bell);
}

void mailbox_post(struct mailbox *mailbox, struct letter *letter)
{
    struct letters one = {0};
    letters_add(&one, letter);
    mailbox_post_all(mailbox, &one);
}

void mailbox_close(struct mailbox *mailbox)
{
    uv_close((uv_handle_t *)&mailbox->bell, NULL);
    uv_close((uv_handle_t *)&mailbox->lingering, NULL);
    uv_mutex_destroy(&mailbox->mutex);
}
