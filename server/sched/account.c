#include "server/sched/account.h"

#include <stdlib.h>

static void destroy(struct object *object)
{
    free(object);
}

struct account *account_new(size_t quota)
{
    static const struct object_class class = {"an account", destroy};
    struct account *account = object_new(&class, sizeof *account);
    if (!account)
        return NULL;
    account->quota = quota;
    for (int i = 0; i < MAX_DEVICES; i++)
        TAILQ_INIT(&account->flows[i].chains);
    return account;
}
