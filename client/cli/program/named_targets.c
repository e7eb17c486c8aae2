#include "client/cli/program/named_targets.h"

#include "client/cli/base/session.h"

static size_t count_names(const struct program *program, const struct cli_target **last)
{
    size_t count = 0;
    for (size_t i = 0; i < program->target_count; i++)
        if (program->targets[i].kind == TARGET_NAME) {
            *last = &program->targets[i];
            count++;
        }
    return count;
}

/* The server binds all outputs of one job atomically, so this job's outputs are simply its
 * inputs. A number is the placeholder for an array that has not been computed yet. */
static c32_job *add_binding_job(c32_request *request, const struct program *program)
{
    c32_graph *graph = c32_graph_new();
    for (size_t i = 0; i < program->target_count; i++)
        if (program->targets[i].kind == TARGET_NAME)
            c32_output(graph, format_text("y%zu", i), c32_input(graph, format_text("x%zu", i)));
    c32_job *job = c32_request_add(request, graph);
    c32_graph_free(graph);
    for (size_t i = 0, output = 0; i < program->target_count; i++) {
        const struct cli_target *target = &program->targets[i];
        if (target->kind != TARGET_NAME)
            continue;
        if (target->array.id)
            c32_job_bind(job, format_text("x%zu", i), target->array);
        else
            c32_job_bind_int(job, format_text("x%zu", i), 0);
        c32_job_store(job, output++, target->text + 1);
    }
    return job;
}

void named_targets_check(c32_conn *conn, const struct program *program)
{
    const struct cli_target *last;
    if (!count_names(program, &last))
        return;
    c32_request *request = c32_request_new(conn);
    c32_info *plan;
    check(c32_job_explain(add_binding_job(request, program), NULL, false, &plan));
    c32_info_free(plan);
    c32_request_free(request);
}

void named_targets_commit(void *program)
{
    const struct cli_target *last;
    size_t count = count_names(program, &last);
    if (count == 1) /* a single name needs no job, and so no copy */
        check(c32_name_bind(session_conn, last->text + 1, last->array));
    if (count < 2)
        return;
    c32_request *request = c32_request_new(session_conn);
    add_binding_job(request, program);
    check(c32_request_wait(request));
    c32_request_free(request);
}
