/* c32ctl status, jobs, cancel and ops: the server itself. */
#include <inttypes.h>
#include <string.h>

#include "client/cli/base/connection.h"
#include "client/cli/base/option.h"
#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/commands/commands.h"

static void print_status(const c32_info *status)
{
    printf("c32d %s, up %" PRId64 " s; clients: %" PRId64 ", names: %" PRId64 ", jobs: %" PRId64
           "\n",
           text_field(status, "version"), int_field(status, "uptime_ms") / 1000,
           int_field(status, "leases"), int_field(status, "names"), int_field(status, "jobs"));
    printf("host memory: %s for clients, %s for graphs and plans\n",
           bytes_text(int_field(status, "host_bytes")),
           bytes_text(int_field(status, "plan_bytes")));
    const c32_info *devices = c32_info_get(status, "devices");
    size_t count = c32_info_count(devices);
    const char **rows = allocate(count + 1, sizeof *rows);
    rows[0] = "DEVICE\tUSED\tCACHED\tCAPACITY\tQUEUED\tRUNS\tMODEL";
    for (size_t i = 0; i < count; i++) {
        const c32_info *device = c32_info_at(devices, i);
        rows[i + 1] = format_text(
            "%s\t%s\t%s\t%s\t%" PRId64 "\t%" PRId64 "\t%s", text_field(device, "name"),
            bytes_text(int_field(device, "used_bytes")),
            bytes_text(int_field(device, "cached_bytes")),
            bytes_text(int_field(device, "capacity_bytes")), int_field(device, "queued"),
            int_field(device, "runs"), text_field(device, "model"));
    }
    print_table(rows, count + 1);
    const c32_info *notices = c32_info_get(status, "notices");
    for (size_t i = 0; i < c32_info_count(notices); i++)
        printf("note: %s\n", c32_info_text(c32_info_at(notices, i)));
}

static void status(char **operands)
{
    (void)operands;
    c32_info *info;
    check(c32_server_status(connect_to_daemon(NULL), &info));
    if (json_wanted())
        json_print(json_of_info(info));
    else
        print_status(info);
    c32_info_free(info);
}

static void jobs(char **operands)
{
    (void)operands;
    c32_info *list;
    check(c32_server_jobs(connect_to_daemon(NULL), &list));
    size_t count = c32_info_count(list);
    const char **rows = allocate(count + 1, sizeof *rows);
    rows[0] = "ID\tCOMMAND\tSTATE\tDEVICE\tSECONDS\tSTEP\tCLIENT";
    for (size_t i = 0; i < count; i++) {
        const c32_info *job = c32_info_at(list, i);
        int64_t steps = int_field(job, "steps");
        rows[i + 1] = format_text(
            "%" PRId64 "\t%s\t%s\t%s\t%.1f\t%s\t%s", int_field(job, "id"),
            text_field(job, "command"), text_field(job, "state"), text_field(job, "device"),
            (double)int_field(job, "age_ms") / 1000,
            steps ? format_text("%" PRId64 "/%" PRId64, int_field(job, "step"), steps) : "-",
            text_field(job, "client"));
    }
    if (json_wanted())
        json_print(json_pack("{so}", "jobs", json_of_info(list)));
    else if (count)
        print_table(rows, count + 1);
    c32_info_free(list);
}

static void cancel(char **operands)
{
    int64_t id = parse_count(operands[0], "a job's id");
    check(c32_server_cancel(connect_to_daemon(NULL), (uint64_t)id));
    if (json_wanted())
        json_print(json_pack("{s[I]}", "cancelled", (json_int_t)id));
}

static bool goes_by(const c32_info *op, const char *name)
{
    const c32_info *aliases = c32_info_get(op, "aliases");
    bool found = strcmp(text_field(op, "name"), name) == 0;
    for (size_t i = 0; i < c32_info_count(aliases); i++)
        found |= strcmp(c32_info_text(c32_info_at(aliases, i)), name) == 0;
    const c32_info *modules = c32_info_get(op, "namespaces");
    for (size_t i = 0; i < c32_info_count(modules); i++) {
        const char *module = c32_info_text(c32_info_at(modules, i));
        found |= strcmp(format_text("%s.%s", module, text_field(op, "name")), name) == 0;
    }
    return found;
}

static void print_op(const c32_info *op, const char *indent)
{
    printf("%s%s(%s)\n%s    %s\n", indent, text_field(op, "name"), text_field(op, "parameters"),
           indent, text_field(op, "summary"));
    const c32_info *aliases = c32_info_get(op, "aliases");
    for (size_t i = 0, count = c32_info_count(aliases); i < count; i++)
        printf("%s%s%s%s", i ? "" : indent,
               i ? ", " : "    Also: ", c32_info_text(c32_info_at(aliases, i)),
               i + 1 < count ? "" : "\n");
}

/* Reports an unknown op with the server's message, which suggests the nearest name. */
static _Noreturn void refuse_op(c32_conn *conn, const char *name)
{
    c32_graph *graph = c32_graph_new();
    c32_output(graph, "result", c32_op(graph, name, NULL, 0));
    c32_run(conn, graph, NULL, 0, &(c32_array){0}, 1);
    die(EXIT_FAILED, "%s", error_cause());
}

static void ops(char **operands)
{
    const char *name = operands[0], *group = "";
    static const char *const packages[] = {"np.", "numpy.", "scipy.", "c32."};
    for (size_t i = 0; name && i < sizeof packages / sizeof *packages; i++)
        if (strncmp(name, packages[i], strlen(packages[i])) == 0)
            name += strlen(packages[i]);
    c32_conn *conn = connect_or_start();
    c32_info *table;
    check(c32_server_ops(conn, &table));
    json_t *listed = json_array();
    for (size_t i = 0; i < c32_info_count(table); i++) {
        const c32_info *op = c32_info_at(table, i);
        if (name && !goes_by(op, name))
            continue;
        json_array_append_new(listed, json_of_info(op));
        if (json_wanted())
            continue;
        if (!name && strcmp(group, text_field(op, "group")) != 0)
            printf("%s%s\n", i ? "\n" : "", group = text_field(op, "group"));
        print_op(op, name ? "" : "  ");
    }
    if (name && !json_array_size(listed))
        refuse_op(conn, name);
    if (json_wanted())
        json_print(json_pack("{sO}", "ops", listed));
    json_decref(listed);
    c32_info_free(table);
}

const struct command status_command = {
    .name = "status",
    .operands = "",
    .summary = "Show the server's devices and memory",
    .examples = "c32ctl --json status",
    .run = status,
};

const struct command jobs_command = {
    .name = "jobs",
    .operands = "",
    .summary = "List the requests that are waiting or running",
    .examples = "c32ctl jobs",
    .run = jobs,
};

const struct command cancel_command = {
    .name = "cancel",
    .operands = "ID",
    .summary = "Cancel a job",
    .least = 1,
    .most = 1,
    .examples = "c32ctl cancel 42",
    .run = cancel,
};

const struct command ops_command = {
    .name = "ops",
    .operands = "[OP]",
    .summary = "List the functions that programs can call",
    .most = 1,
    .examples = "c32ctl ops\nc32ctl ops fft",
    .run = ops,
};
