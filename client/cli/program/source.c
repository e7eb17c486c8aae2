#include "client/cli/program/source.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/base/connection.h"
#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/format.h"
#include "client/cli/formats/location_parser.h"
#include "client/cli/formats/reader.h"

static const char KERNEL_MARK[] = ".cu:"; /* FILE.cu:SIGNATURE */

size_t binding_name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return text[length] == '=' && !isdigit((unsigned char)*text) ? length : 0;
}

bool is_constant(const char *text)
{
    c32_graph *graph = c32_graph_parse(text);
    bool constant = c32_graph_check(graph) == C32_OK && !c32_graph_input(graph, 0);
    c32_graph_free(graph);
    return constant;
}

/* "e.npy" would pass for a function of the constant e, and "capture,count=5" for an assignment. */
static bool looks_like_file(const char *text)
{
    const char *dot = strrchr(text, '.');
    if (dot && format_find(dot + 1))
        return true;
    text += strcspn(text, ",(;");
    return *text == ',' && binding_name_length(text + 1);
}

/* Text that names no file, and has a bracket or a leading digit, was probably meant as a
 * constant. Its syntax error is then more useful than "no such file". */
static void refuse_broken_constant(const struct source *source)
{
    const char *text = source->text, *dot = strrchr(source->location.path, '.');
    if (access(source->location.path, F_OK) == 0 || !source->location.format_guessed ||
        (dot && isalpha((unsigned char)dot[1]) && !strchr(dot, '(')) ||
        (!strchr(text, '(') && !isdigit((unsigned char)*text)))
        return;
    c32_graph *graph = c32_graph_parse(text);
    if (c32_graph_check(graph) != C32_OK)
        die(EXIT_FAILED, "%s=%s is neither a file nor a constant: %s", source->input, text,
            c32_error());
    die(EXIT_FAILED, "%s=%s is neither a file nor a constant, since it uses '%s'", source->input,
        text, c32_graph_input(graph, 0));
}

void source_open(struct source *source, const char *input, const char *text)
{
    *source = (struct source){.input = input, .text = text};
    bool exists = access(text, F_OK) == 0;
    if (*text == '@') {
        source->kind = SOURCE_NAME;
        source->text++;
    } else if (!exists && strstr(text, KERNEL_MARK)) {
        source->kind = SOURCE_KERNEL;
    } else if (!looks_like_file(text) && is_constant(text)) {
        source->kind = SOURCE_CONSTANT;
    } else {
        if (!location_parse(text, &source->location))
            quit(EXIT_USAGE);
        refuse_broken_constant(source);
        require(reader_open(&source->reader, &source->location));
    }
}

void source_open_array(struct source *source, const char *text)
{
    source_open(source, "SOURCE", text);
    source->separate = true;
    if (source->kind == SOURCE_KERNEL)
        die(EXIT_USAGE, "%s is a kernel, and no array", text);
}

static void load_kernel(c32_conn *conn, struct source *source)
{
    const char *signature = strstr(source->text, KERNEL_MARK) + strlen(KERNEL_MARK);
    const char *path = format_text("%.*s", (int)(signature - 1 - source->text), source->text);
    if (c32_kernel_register(conn, read_text(path), signature, &source->kernel) != C32_OK)
        die(EXIT_FAILED, "%s: %s", path, c32_error());
}

static c32_job *add_constant(c32_request *request, const struct source *source)
{
    c32_graph *graph = c32_graph_new();
    c32_output(graph, source->input, c32_parse(graph, source->text));
    c32_job *job = c32_request_add(request, graph);
    c32_graph_free(graph);
    return job;
}

bool source_makes_array(c32_conn *conn, struct source *source)
{
    c32_type *type = &source->reader.type;
    /* Without a call, it is a number, a string, or a tuple that may be meant as a shape. */
    bool calls = false;
    for (const char *c = source->text; *c; c++)
        calls |= isalnum((unsigned char)c[0]) && c[1] == '(';
    c32_request *request = c32_request_new(conn);
    c32_info *plan = NULL;
    if (calls && c32_job_explain(add_constant(request, source), NULL, false, &plan) == C32_OK) {
        struct remote_array made =
            remote_of((c32_array){0}, c32_info_at(c32_info_get(plan, "outputs"), 0));
        *type = made.type;
        if (made.weak || made.scaled)
            type->dtype = 0;
    }
    c32_info_free(plan);
    c32_request_free(request);
    return type->rank > 0;
}

static void load_constant(c32_conn *conn, struct source *source)
{
    c32_request *request = c32_request_new(conn);
    c32_job *job = add_constant(request, source);
    if (c32_request_wait(request) != C32_OK)
        die(EXIT_FAILED, "%s=%s: %s", source->input, source->text, c32_error());
    struct remote_array start = remote_take(job, 0);
    source->array = start.array;
    source->weak = start.weak;
    source->origin = start.origin;
    say_warnings(c32_job_report(job));
    c32_request_free(request);
}

static void load_name(c32_conn *conn, struct source *source)
{
    c32_status status = c32_name_open(conn, source->text, &source->array);
    if (status == C32_NOT_FOUND && strcmp(source->input, source->text) == 0)
        die(EXIT_FAILED, "%s: bind it with %s=SOURCE, or upload it with 'c32ctl put'", c32_error(),
            source->input);
    check(status);
}

void source_load(c32_conn *conn, struct source *source)
{
    if (source->array.id || source->kernel.id)
        return;
    if (source->kind == SOURCE_FILE)
        source->array = upload(conn, &source->reader);
    else if (source->kind == SOURCE_KERNEL)
        load_kernel(conn, source);
    else if (source->kind == SOURCE_CONSTANT && source->separate)
        load_constant(conn, source);
    else if (source->kind == SOURCE_NAME)
        load_name(conn, source);
}

struct remote_array source_load_alone(struct source *source, c32_conn **conn)
{
    *conn = source->kind == SOURCE_NAME ? connect_to_daemon(NULL) : connect_or_start();
    source_load(*conn, source);
    return remote_describe(*conn, source->array);
}

void source_bind(const struct source *source, c32_job *job)
{
    if (source->kernel.id)
        c32_job_bind_kernel(job, source->input, source->kernel);
    else if (source->weak)
        c32_job_bind_weak(job, source->input, source->array);
    else if (source->array.id)
        c32_job_bind(job, source->input, source->array);
    if (source->weak)
        c32_job_set_origin(job, source->input, source->origin);
}

void source_bind_last(const struct source *source, c32_job *job)
{
    if (source->array.id && !source->weak)
        c32_job_consume(job, source->input, source->array);
    else
        source_bind(source, job);
}

void source_close(struct source *source)
{
    reader_close(&source->reader);
    location_free(&source->location);
}
