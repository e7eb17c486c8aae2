/* The dependencies between fusion groups, and their topological order. */
#include "server/compiler/plan/planner/planner.h"

/* A search gives up after this many groups, which only costs a chance to fuse. */
enum { SEARCH_BUDGET = 256 };

void group_depend_on(struct planner *planner, struct fusion_group *group,
                     struct fusion_group *needed)
{
    if (!needed || (needed->successors.count &&
                    needed->successors.items[needed->successors.count - 1] == group))
        return;
    list_push(planner->arena, &group->predecessors, needed);
    list_push(planner->arena, &needed->successors, group);
}

static bool leads_to(struct fusion_group *from, const struct fusion_group *to, int stamp,
                     int *budget)
{
    if (from == to || --*budget < 0)
        return true;
    if (from->stamp == stamp)
        return false;
    from->stamp = stamp;
    for (int i = 0; i < from->successors.count; i++)
        if (leads_to(from->successors.items[i], to, stamp, budget))
            return true;
    return false;
}

bool group_may_follow(struct planner *planner, const struct fusion_group *later,
                      struct fusion_group *earlier)
{
    int budget = SEARCH_BUDGET;
    return leads_to(earlier, later, ++planner->stamp, &budget);
}

/* Groups keep the order of the program, except that each comes after its predecessors. */
void schedule_groups(struct planner *planner)
{
    struct visit {
        struct fusion_group *group;
        int next;
    } *stack = arena_new(planner->arena, struct visit, planner->groups.count);
    int seen = ++planner->stamp;
    for (int i = 0; i < planner->groups.count; i++) {
        if (planner->groups.items[i]->stamp == seen)
            continue;
        stack[0] = (struct visit){planner->groups.items[i], 0};
        for (int depth = 0; depth >= 0;) {
            struct fusion_group *group = stack[depth].group;
            group->stamp = seen;
            if (stack[depth].next == group->predecessors.count) {
                if (!group->is_barrier)
                    list_push(planner->arena, &planner->schedule, group);
                depth--;
                continue;
            }
            struct fusion_group *needed = group->predecessors.items[stack[depth].next++];
            if (needed->stamp != seen)
                stack[++depth] = (struct visit){needed, 0};
        }
    }
}
