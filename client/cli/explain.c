/* c32ctl explain and bench: what a program costs, by its plan and by the clock. */
#include <stdlib.h>
#include <string.h>

#include "client/cli/program.h"
#include "client/cli/progress.h"
#include "client/cli/report.h"
#include "client/cli/session.h"

enum { ROUNDS = 5, RUNS = 50, WARM_UP_RUNS = 3, RUNS_A_REQUEST = 100, MOST_ROUNDS = 1000000 };

static const struct option target_option = {
    "target", .value = "cuda|cpu", .help = "plan for this kind of device; cuda needs no GPU"};
static const struct option source_option = {"source", .help = "add the generated source"};
static const struct option rounds_option = {"rounds", .value = "N",
                                            .help = "take the median of N rounds (5)"};
static const struct option runs_option = {"runs", .value = "N",
                                          .help = "queue N runs in each round (50)"};

static c32_conn *open_and_connect(struct program *program, char **operands)
{
    program_open(program, operands, SINGLE_RUN);
    c32_conn *conn = program_connect(program);
    program_separate_arrays(conn, program);
    program_add_targets(program, NULL);
    return conn;
}

static const char *cost_text(const c32_info *plan)
{
    int kernels = (int)int_field(plan, "kernels");
    return format_text("%d kernel%s on %s, %s moved", kernels, kernels == 1 ? "" : "s",
                       text_field(plan, "target"), bytes_text(int_field(plan, "bytes_moved")));
}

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
    c32_conn *conn = open_and_connect(&program, operands);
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

struct bench {
    struct program program;
    c32_conn *conn;
    c32_prepared *prepared;
};

static c32_job *add_run(const struct bench *bench, c32_request *request)
{
    c32_job *job = c32_request_add_prepared(request, bench->prepared);
    for (size_t i = 0; i < bench->program.source_count; i++)
        source_bind(&bench->program.sources[i], job);
    for (size_t i = 0; c32_graph_output(bench->program.graph, i); i++)
        c32_job_discard(job, i);
    return job;
}

static void finish_request(c32_request *request)
{
    if (request)
        check(c32_request_wait(request));
    c32_request_free(request);
}

/* Microseconds a run. Each request is sent before the one ahead of it is waited for, and the first
 * has one run, so that the device works while the rest are built. */
static double time_round(const struct bench *bench, int64_t runs)
{
    double start = seconds_now();
    c32_request *ahead = NULL;
    for (int64_t done = 0; done < runs;) {
        c32_request *request = c32_request_new(bench->conn);
        do
            add_run(bench, request);
        while (done++ % RUNS_A_REQUEST && done < runs);
        check(c32_request_send(request));
        finish_request(ahead);
        ahead = request;
    }
    finish_request(ahead);
    return (seconds_now() - start) * 1e6 / (double)runs;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report_times(const struct bench *bench, double *times, int64_t rounds, int64_t runs)
{
    qsort(times, rounds, sizeof *times, compare_times);
    double median = (times[(rounds - 1) / 2] + times[rounds / 2]) / 2;
    c32_request *request = c32_request_new(bench->conn);
    c32_info *plan;
    check(c32_job_explain(add_run(bench, request), NULL, false, &plan));
    say_warnings(plan);
    json_int_t kernels = int_field(plan, "kernels"), bytes = int_field(plan, "bytes_moved");
    if (json_wanted())
        json_print(json_pack("{sf, sf, sf, sI, sI, sI, sI, ss}", "median_us", median, "min_us",
                             times[0], "max_us", times[rounds - 1], "rounds", (json_int_t)rounds,
                             "runs", (json_int_t)runs, "kernels", kernels, "bytes_moved", bytes,
                             "target", text_field(plan, "target")));
    else
        printf("%.1f us a run (%.1f to %.1f): %s, %.1f GB/s\n", median, times[0], times[rounds - 1],
               cost_text(plan), (double)bytes / median / 1e3);
    c32_info_free(plan);
    c32_request_free(request);
}

static void bench(char **operands)
{
    int64_t rounds = option_count(&rounds_option, ROUNDS), runs = option_count(&runs_option, RUNS);
    if (rounds > MOST_ROUNDS)
        die(EXIT_USAGE, "--rounds is at most %d", MOST_ROUNDS);
    struct bench bench;
    bench.conn = open_and_connect(&bench.program, operands);
    for (size_t i = 0; i < bench.program.source_count; i++)
        source_load(bench.conn, &bench.program.sources[i]);
    check(c32_prepare(bench.conn, bench.program.graph, &bench.prepared));

    time_round(&bench, WARM_UP_RUNS);
    double *times = allocate(rounds, sizeof *times);
    for (int64_t round = 0; round < rounds; round++)
        times[round] = time_round(&bench, runs);
    report_times(&bench, times, rounds, runs);
    c32_prepared_free(bench.prepared);
    program_close(&bench.program);
}

const struct command explain_command = {
    "explain",
    "PROGRAM [NAME=SOURCE]...",
    "Show each value's dtype and shape, and the kernels, without running",
    0,
    ANY_NUMBER,
    OPTIONS(&file_option, &target_option, &source_option),
    "c32ctl explain 'ifft(fft(x) * h)' x=echo.npy h=filter.npy --target cuda",
    explain,
};

const struct command bench_command = {
    "bench",
    "PROGRAM [NAME=SOURCE]...",
    "Time a program, with its inputs on the device and its outputs left there",
    0,
    ANY_NUMBER,
    OPTIONS(&file_option, &rounds_option, &runs_option),
    "c32ctl bench 'a*b + c' a=@a b=@b c=@c",
    bench,
};
