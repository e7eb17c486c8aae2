/* c32ctl eval: one run, or a loop on the server. With --chunk it calls stream/. */
#include <inttypes.h>

#include "client/cli/base/connection.h"
#include "client/cli/base/progress.h"
#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/commands/commands.h"
#include "client/cli/program/named_targets.h"
#include "client/cli/program/timing.h"
#include "client/cli/stream/stream.h"

enum { POLL_MS = 50 };

static const struct option output_option = {"output", 'o', "[NAME=]TARGET",
                                            "write a value to a file, - or @name", .repeats = true};

/* Shows a loop's progress. It returns early on an error, which c32_request_wait then reports. */
static void follow_loop(c32_request *request, int64_t count)
{
    while (!c32_request_poll(request, POLL_MS) && !session_interrupted(NULL)) {
        uint64_t steps;
        if (progress_due() && c32_request_progress(request, &steps) == C32_OK)
            progress_show("steps", (int64_t)steps, count);
    }
    progress_clear();
}

static c32_job *add_job(c32_request *request, const struct program *program)
{
    c32_job *job = c32_request_add(request, program->graph);
    for (size_t i = 0; i < program->source_count; i++)
        source_bind_last(&program->sources[i], job);
    if (program->repeat)
        c32_job_repeat(job, (uint64_t)program->repeat, program->until);
    return job;
}

static struct run_summary run(struct program *program)
{
    c32_conn *conn = program_connect(program);
    named_targets_check(conn, program);
    for (size_t i = 0; i < program->source_count; i++)
        source_load(conn, &program->sources[i]);
    for (size_t i = 0; i < program->target_count; i++) {
        struct cli_target *target = &program->targets[i];
        if (target->kind == TARGET_FILE && target->copied_name)
            target->location.copied = remote_describe(conn, *target->copied_name).type.dtype;
    }
    if (timing_is_wanted(program)) {
        c32_request *question = c32_request_new(conn);
        check(timing_derive(program, add_job(question, program), false));
        c32_request_free(question);
    }
    c32_request *request = c32_request_new(conn);
    c32_job *job = add_job(request, program);
    if (program->repeat) {
        c32_request_set_deadline(request, timeout_ms());
        follow_loop(request, program->repeat);
    }
    check(c32_request_wait(request));
    const c32_info *report = c32_job_report(job), *outputs = c32_info_get(report, "outputs");
    say_warnings(report);

    struct remote_array *results = allocate(c32_info_count(outputs), sizeof *results);
    for (size_t i = 0; i < c32_info_count(outputs); i++)
        results[i] = remote_take(job, i);
    program_deliver(conn, program, results);
    struct run_summary ending = {.steps = int_field(report, "steps")};
    if (program->until && !int_field(report, "met")) {
        ending.status = EXIT_FAILED;
        ending.shortfall = format_text("--until %s was never met, in %" PRId64 " steps",
                                       program->until, ending.steps);
    }
    c32_request_free(request);
    return ending;
}

static void print_report(const struct program *program, struct run_summary ending)
{
    json_t *outputs = json_array();
    for (size_t i = 0; i < program->target_count; i++)
        json_array_append(outputs, program->targets[i].json);
    json_print(json_pack("{so, sO, so*, so*}", "outputs", outputs, "warnings", json_warnings(),
                         "steps",
                         program->repeat || program->chunk ? json_integer(ending.steps) : NULL,
                         "met", program->until ? json_boolean(!ending.shortfall) : NULL));
}

static void eval(char **operands)
{
    struct program program;
    program_open(&program, operands);
    program_add_targets(&program, &output_option);
    struct run_summary ending = program.chunk ? stream_run(&program) : run(&program);
    if (json_wanted())
        print_report(&program, ending);
    session_commit(named_targets_commit, &program);
    program_close(&program);
    if (ending.shortfall)
        say("%s", ending.shortfall);
    if (ending.status)
        quit(ending.status);
    if (program.repeat && !json_wanted())
        say("%" PRId64 " step%s", ending.steps, ending.steps == 1 ? "" : "s");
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
