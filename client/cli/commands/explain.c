/* c32ctl explain: prints a program's plan and its cost, without running it. */
#include <stdlib.h>
#include <string.h>

#include "client/cli/base/option.h"
#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/commands/commands.h"
#include "client/cli/formats/reader.h"
#include "client/cli/stream/chunks.h"

static const struct option target_option = {
    "target", .value = "cuda|cpu", .help = "plan for this kind of device; cuda needs no GPU"};
static const struct option source_option = {"source", .help = "add the generated source"};

static const char *value_row(const c32_info *value)
{
    struct remote_array remote = remote_of((c32_array){0}, value);
    return format_text("%s\t%s%s%s\t%s", text_field(value, "name"), remote.weak ? "weak " : "",
                       remote.scaled ? "scaled " : "", c32_dtype_name(remote.type.dtype),
                       shape_string(&remote.type).text);
}

static void print_plan(const c32_info *plan)
{
    const c32_info *labels = c32_info_get(plan, "labels"), *outputs = c32_info_get(plan, "outputs");
    size_t count = c32_info_count(labels), named = count;
    const char **rows = allocate(count + c32_info_count(outputs), sizeof *rows);
    for (size_t i = 0; i < named; i++)
        rows[i] = value_row(c32_info_at(labels, i));
    for (size_t i = 0; i < c32_info_count(outputs); i++) {
        rows[count] = value_row(c32_info_at(outputs, i));
        size_t same = 0;
        while (same < named && strcmp(rows[same], rows[count]) != 0)
            same++;
        count += same == named;
    }
    print_table(rows, count);
    if (count && int_field(plan, "cuts"))
        printf("Shapes after a cut depend on data, and are only examples.\n");
    printf("\n%s\n%s, %s at the peak\n", text_field(plan, "text"), cost_text(plan),
           bytes_text(int_field(plan, "peak_bytes")));
}

static json_t *json_of_types(const c32_info *values)
{
    json_t *list = json_array();
    for (size_t i = 0; i < c32_info_count(values); i++) {
        const c32_info *value = c32_info_at(values, i);
        struct remote_array remote = remote_of((c32_array){0}, value);
        json_t *json = json_of_type("name", text_field(value, "name"), &remote.type);
        json_object_update_new(json,
                               json_pack("{sb, sb}", "scaled", remote.scaled, "weak", remote.weak));
        json_array_append_new(list, json);
    }
    return list;
}

static json_t *json_of_plan(const c32_info *plan)
{
    json_t *json = json_pack(
        "{so, so, sO}", "variables", json_of_types(c32_info_get(plan, "labels")), "outputs",
        json_of_types(c32_info_get(plan, "outputs")), "warnings", json_warnings());
    static const char *const copied[] = {"target",     "kernels", "bytes_moved",
                                         "peak_bytes", "cuts",    "text"};
    for (size_t i = 0; i < sizeof copied / sizeof *copied; i++)
        json_object_set_new(json, copied[i], json_of_info(c32_info_get(plan, copied[i])));
    return json;
}

/* Returns a type that explain can bind in place of the source's data. If there is none, it loads
 * the source and returns a type with dtype 0. */
static c32_type stand_in(c32_conn *conn, struct source *source)
{
    if (source->kind == SOURCE_FILE && source->reader.left == UNKNOWN_EXTENT)
        free(read_to_end(&source->reader));
    if (source->kind == SOURCE_FILE || (source->separate && source->reader.type.dtype))
        return reader_sent_type(&source->reader);
    source_load(conn, source);
    return (c32_type){0};
}

/* `stream` is NULL unless the program is one. */
static c32_info *ask_for_plan(c32_conn *conn, const struct program *program, c32_stream *stream,
                              const c32_type *types)
{
    c32_request *request = stream ? NULL : c32_request_new(conn);
    c32_job *job = stream
                       ? c32_stream_next(stream, types->shape[0], types->shape[0] < program->chunk)
                       : c32_request_add(request, program->graph);
    for (size_t i = 0; i < program->source_count; i++)
        if (types[i].dtype)
            c32_job_bind_data(job, program->sources[i].input, &types[i], NULL);
        else
            source_bind(&program->sources[i], job);
    if (program->repeat)
        c32_job_repeat(job, (uint64_t)program->repeat, program->until);
    c32_info *plan;
    check(c32_job_explain(job, option_text(&target_option), option_text(&source_option), &plan));
    c32_request_free(request);
    return plan;
}

/* A carried input with a weak initial value has, from the second step on, the type of its first
 * result. Updates `types` for that, and returns true if any changed. */
static bool carry_types(const struct program *program, const c32_info *plan, c32_type *types)
{
    bool changed = false;
    for (size_t i = 0; i < program->source_count; i++) {
        const struct source *source = &program->sources[i];
        if (!source->carried || !source->weak || types[i].dtype)
            continue;
        struct remote_array next =
            remote_of((c32_array){0}, c32_info_at(c32_info_get(plan, "outputs"), source->output));
        if (!next.weak && !next.scaled) { /* a c32_type cannot describe those */
            types[i] = next.type;
            changed = true;
        }
    }
    return changed;
}

static void explain(char **operands)
{
    struct program program;
    c32_conn *conn = program_open_to_measure(&program, operands);
    c32_type *types = allocate(program.source_count, sizeof *types);
    c32_stream *stream = program.chunk ? chunks_open(conn, &program) : NULL;
    for (size_t i = 0; i < program.source_count; i++)
        types[i] = program.sources[i].is_cut
                       ? chunk_type(&program.sources[i], first_chunk_rows(&program))
                       : stand_in(conn, &program.sources[i]);

    c32_info *plan = ask_for_plan(conn, &program, stream, types);
    bool goes_on = program.chunk ? types[0].shape[0] == program.chunk : program.repeat > 1;
    while (goes_on && !int_field(plan, "cuts") && carry_types(&program, plan, types)) {
        c32_info_free(plan);
        plan = ask_for_plan(conn, &program, stream, types);
    }
    say_warnings(plan);
    if (json_wanted())
        json_print(json_of_plan(plan));
    else
        print_plan(plan);
    c32_info_free(plan);
    c32_stream_free(stream);
    program_close(&program);
}

const struct command explain_command = {
    .name = "explain",
    .operands = "PROGRAM [NAME=SOURCE]...",
    .summary = "Show each value's dtype and shape, and the kernels, without running",
    .most = ANY_NUMBER,
    .options = OPTIONS(&program_file_option, &target_option, &source_option, &repeat_option,
                       &until_option, &chunk_option),
    .examples =
        "c32ctl explain 'ifft(fft(x) * h)' x=echo.npy h=filter.npy --target cuda\n"
        "c32ctl explain 'x * exp(0.1j * (offset + arange(len(x))))' x=capture.cu8 --chunk 65536",
    .run = explain,
};
