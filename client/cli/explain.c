/* c32ctl explain: what a program costs, by its plan. */
#include <stdlib.h>
#include <string.h>

#include "client/cli/program.h"
#include "client/cli/report.h"
#include "client/cli/session.h"

static const struct option target_option = {
    "target", .value = "cuda|cpu", .help = "plan for this kind of device; cuda needs no GPU"};
static const struct option source_option = {"source", .help = "add the generated source"};

static const char *value_row(const c32_info *value)
{
    struct remote remote = remote_of((c32_array){0}, value);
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
    printf("\n%s\n%s, %s at the peak\n", text_field(plan, "text"), cost_text(plan),
           bytes_text(int_field(plan, "peak_bytes")));
}

static void explain(char **operands)
{
    struct program program;
    c32_conn *conn = program_open_to_measure(&program, operands);
    c32_request *request = c32_request_new(conn);
    c32_job *job = c32_request_add(request, program.graph);
    for (size_t i = 0; i < program.source_count; i++) {
        struct source *source = &program.sources[i];
        if (source->kind == SOURCE_FILE || (source->separate && source->reader.type.dtype)) {
            if (source->reader.left == UNKNOWN_EXTENT)
                free(read_to_end(&source->reader));
            c32_job_bind_data(job, source->input, &source->reader.type, NULL);
        } else {
            source_load(conn, source);
            source_bind(source, job);
        }
    }
    c32_info *plan;
    check(c32_job_explain(job, option_text(&target_option), option_text(&source_option), &plan));
    say_warnings(plan);
    if (json_wanted())
        json_print(json_of_info(plan));
    else
        print_plan(plan);
    c32_info_free(plan);
    c32_request_free(request);
    program_close(&program);
}

const struct command explain_command = {
    .name = "explain",
    .operands = "PROGRAM [NAME=SOURCE]...",
    .summary = "Show each value's dtype and shape, and the kernels, without running",
    .most = ANY_NUMBER,
    .options = OPTIONS(&program_file_option, &target_option, &source_option),
    .examples = "c32ctl explain 'ifft(fft(x) * h)' x=echo.npy h=filter.npy --target cuda",
    .run = explain,
};
