/* c32ctl bench: measures how long a program takes. */
#include <stdlib.h>

#include "client/cli/base/option.h"
#include "client/cli/base/progress.h"
#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/commands/commands.h"
#include "client/cli/program/program.h"

enum { ROUNDS = 5, RUNS = 50, WARM_UP_RUNS = 3, RUNS_A_REQUEST = 100, MOST_ROUNDS = 1000000 };

static const struct option rounds_option = {"rounds", .value = "N",
                                            .help = "take the median of N rounds (5)"};
static const struct option runs_option = {"runs", .value = "N",
                                          .help = "queue N runs in each round (50)"};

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

/* Returns microseconds per run. Each request is sent before the previous one is waited for, and
 * the first has only one run, so that the device is busy while the others are built. */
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
        json_print(json_pack("{sf, sf, sf, sI, sI, sI, sI, ss, sO}", "median_us", median, "min_us",
                             times[0], "max_us", times[rounds - 1], "rounds", (json_int_t)rounds,
                             "runs", (json_int_t)runs, "kernels", kernels, "bytes_moved", bytes,
                             "target", text_field(plan, "target"), "warnings", json_warnings()));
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
    bench.conn = program_open_to_measure(&bench.program, operands);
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

const struct command bench_command = {
    .name = "bench",
    .operands = "PROGRAM [NAME=SOURCE]...",
    .summary = "Time a program, with its inputs on the device and its outputs left there",
    .most = ANY_NUMBER,
    .options = OPTIONS(&program_file_option, &rounds_option, &runs_option),
    .examples = "c32ctl bench 'a*b + c' a=@a b=@b c=@c",
    .run = bench,
};
