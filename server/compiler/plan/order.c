/* What each task waits for, and an order that respects it. */
#include "server/compiler/plan/planner.h"

/* A search gives up after this many tasks, which only costs a chance to fuse. */
enum { SEARCH_BUDGET = 256 };

void task_need(struct planner *planner, struct task *task, struct task *needed)
{
    if (!needed || (needed->users.count && needed->users.items[needed->users.count - 1] == task))
        return;
    list_push(planner->arena, &task->needs, needed);
    list_push(planner->arena, &needed->users, task);
}

static bool leads_to(struct task *from, const struct task *to, int stamp, int *budget)
{
    if (from == to || --*budget < 0)
        return true;
    if (from->stamp == stamp)
        return false;
    from->stamp = stamp;
    for (int i = 0; i < from->users.count; i++)
        if (leads_to(from->users.items[i], to, stamp, budget))
            return true;
    return false;
}

bool task_follows(struct planner *planner, const struct task *later, struct task *earlier)
{
    int budget = SEARCH_BUDGET;
    return leads_to(earlier, later, ++planner->stamp, &budget);
}

/* Tasks keep the order of the program, but for what must come before them. */
void order_tasks(struct planner *planner)
{
    struct visit {
        struct task *task;
        int next;
    } *stack = arena_new(planner->arena, struct visit, planner->tasks.count);
    int seen = ++planner->stamp;
    for (int i = 0; i < planner->tasks.count; i++) {
        if (planner->tasks.items[i]->stamp == seen)
            continue;
        stack[0] = (struct visit){planner->tasks.items[i], 0};
        for (int depth = 0; depth >= 0;) {
            struct task *task = stack[depth].task;
            task->stamp = seen;
            if (stack[depth].next == task->needs.count) {
                list_push(planner->arena, &planner->plan->steps, task->step);
                depth--;
                continue;
            }
            struct task *needed = task->needs.items[stack[depth].next++];
            if (needed->stamp != seen)
                stack[++depth] = (struct visit){needed, 0};
        }
    }
}
