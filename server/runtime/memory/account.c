#include "server/runtime/memory/account.h"

#include <stdlib.h>

static void destroy(struct refcounted *object)
{
    free(object);
}

struct account *account_new(size_t quota)
{
    static const struct refcount_class class = {"an account", destroy};
    struct account *account = refcount_new(&class, sizeof *account);
    if (!account)
        return NULL;
    account->quota = quota;
    for (int i = 0; i < MAX_DEVICES; i++)
        TAILQ_INIT(&account->client_queues[i].task_queues);
    return account;
}
