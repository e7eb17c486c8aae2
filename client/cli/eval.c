/* c32ctl eval: one run, or a loop on the server. Streams are in stream.c. */
#include <inttypes.h>

#include "client/cli/connection.h"
#include "client/cli/formats/output.h"
#include "client/cli/progress.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "client/cli/stream.h"

enum { POLL_MS = 50 };

static const struct option output_option = {"output", 'o', "[NAME=]TARGET",
                                            "write a value to a file, - or @name", .repeats = true};
static const struct option repeat_option = {
    "repeat", .value = "N", .help = "loop N times on the server, carrying reassigned inputs"};
static const struct option until_option = {"until", .value = "NAME",
                                           .help = "stop the loop once this boolean is true"};
static const struct option chunk_option = {
    "chunk", .value = "N", .help = "stream the first source, N places of axis 0 at a time"};

/* Stops early for whatever c32_request_wait will then report at once. */
static void follow_loop(c32_request *request, int64_t count)
{
    while (!c32_request_poll(request, POLL_MS) && !session_interrupted(NULL)) {
        uint64_t steps;
        if (progress_due() && c32_request_progress(request, &steps) == C32_OK)
            progress_show("steps", (int64_t)steps, count);
    }
    progress_clear();
}

/* Gives the report, as JSON. */
static json_t *run(c32_conn *conn, struct program *program, int64_t repeat, const char *until)
{
    c32_request *request = c32_request_new(conn);
    c32_job *job = c32_request_add(request, program->graph);
    for (size_t i = 0; i < program->source_count; i++) {
        struct source *source = &program->sources[i];
        source_load(conn, source);
        source_bind_last(source, job);
    }
    if (repeat) {
        c32_job_repeat(job, (uint64_t)repeat, until);
        c32_request_set_deadline(request, timeout_ms());
        follow_loop(request, repeat);
    }
    check(c32_request_wait(request));
    const c32_info *report = c32_job_report(job), *outputs = c32_info_get(report, "outputs");
    say_warnings(report);

    struct remote *results = allocate(c32_info_count(outputs), sizeof *results);
    for (size_t i = 0; i < c32_info_count(outputs); i++)
        results[i] = remote_take(job, i);
    program_deliver(conn, program, results);
    json_t *json = json_pack("{so}", "warnings", json_of_info(c32_info_get(report, "warnings")));
    if (repeat)
        json_object_set_new(json, "steps", json_integer(int_field(report, "steps")));
    if (until)
        json_object_set_new(json, "met", json_boolean(int_field(report, "met")));
    c32_request_free(request);
    return json;
}

static void eval(char **operands)
{
    int64_t repeat = option_count(&repeat_option, 0), chunk = option_count(&chunk_option, 0);
    const char *until = option_text(&until_option);
    if (until && !repeat)
        die(EXIT_USAGE, "--until needs --repeat, which bounds the loop");
    if (repeat && chunk)
        die(EXIT_USAGE, "--repeat and --chunk cannot be combined");

    struct program program;
    program_open(&program, operands, repeat ? LOOP : chunk ? STREAM : SINGLE_RUN);
    program_add_targets(&program, &output_option);
    for (size_t i = 0; i < program.source_count; i++)
        if (program.sources[i].carried)
            program.sources[i].output = program_output(&program, program.sources[i].input);
    if (until)
        program_output(&program, until);
    json_t *report = chunk ? stream_run(&program, chunk)
                           : run(program_connect(&program), &program, repeat, until);

    int64_t steps = json_integer_value(json_object_get(report, "steps"));
    bool unmet = json_is_false(json_object_get(report, "met"));
    if (json_wanted()) {
        json_t *outputs = json_array();
        for (size_t i = 0; i < program.target_count; i++)
            json_array_append(outputs, program.targets[i].json);
        json_object_set_new(report, "outputs", outputs);
        json_print(json_incref(report));
    }
    json_decref(report);
    program_close(&program);
    if (unmet) {
        require(outputs_commit());
        die(EXIT_FAILED, "--until %s was never met, in %" PRId64 " steps", until, steps);
    }
    if (repeat && !json_wanted())
        say("%" PRId64 " step%s", steps, steps == 1 ? "" : "s");
}

const struct command eval_command = {
    .name = "eval",
    .operands = "PROGRAM [NAME=SOURCE]... [-o [NAME=]TARGET]...",
    .summary = "Run a program on files, constants and the server's arrays",
    .most = ANY_NUMBER,
    .options =
        OPTIONS(&program_file_option, &output_option, &repeat_option, &until_option, &chunk_option),
    .examples =
        "c32ctl eval 'ifft(fft(x) * conj(fft(h, n=4096)))' x=echo.npy h=chirp.npy -o out.npy\n"
        "c32ctl eval 'v = ifft2(k); sum(abs(v)**2, axis=0)' k=@kspace -o @image\n"
        "c32ctl eval 'x = (x + 2/x) / 2; ok = abs(x*x - 2) < 1e-9; x' x=1.0 --repeat 50 --until "
        "ok\n"
        "c32ctl eval 'abs(x)' x=-,format=cu8 --chunk 65536 -o -,format=f32",
    .run = eval,
};
