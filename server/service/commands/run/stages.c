#include "server/service/commands/run/stages.h"

digest stages_key(const struct stages *stages, digest key)
{
    digest both[] = {key, stages->answers_key};
    return stages->answers.count ? digest_of(both, sizeof both) : key;
}

struct task *stages_fetch_answer(struct job *job, struct stages *stages, const struct task *run)
{
    struct device_array *answer = run->execution.outputs[0];
    memset(&stages->next, 0, sizeof stages->next);
    return task_transfer(
        &job->arena, TASK_DOWNLOAD,
        (struct transfer){answer, 0, array_data_bytes(&answer->type), .host = &stages->next});
}

static void drop(struct device_array **array)
{
    if (*array)
        array_reset(*array, &(*array)->type);
    *array = NULL;
}

void stages_advance(struct job *job, struct stages *stages, const struct cut *cut,
                    const struct task *run)
{
    list_push(&job->arena, &stages->answers, {stages->next, cut});
    digest both[] = {stages->answers_key, digest_of(&stages->next, sizeof stages->next)};
    stages->answers_key = digest_of(both, sizeof both);
    for (int i = 0; i < cut->dropped.count; i++)
        drop(&stages->kept.items[cut->dropped.items[i]]);
    for (int i = 1; i < run->execution.loaded->plan->program->outputs.count; i++)
        list_push(&job->arena, &stages->kept, run->execution.outputs[i]);
}

void stages_restart(struct stages *stages)
{
    for (int i = 0; i < stages->kept.count; i++)
        drop(&stages->kept.items[i]);
    *stages = (struct stages){0};
}
