#include "server/runtime/scheduling/account.h"

void account_init(struct account *account, unsigned home)
{
    static uint64_t serials;
    account->serial = ++serials;
    account->home = home;
    for (int i = 0; i < MAX_DEVICES; i++)
        TAILQ_INIT(&account->client_queues[i].task_queues);
}
