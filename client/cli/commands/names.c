/* c32ctl put, get, ls, rm and save: the server's named arrays. */
#include <inttypes.h>
#include <string.h>

#include "client/cli/base/connection.h"
#include "client/cli/base/option.h"
#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/commands/commands.h"
#include "client/cli/formats/location_parser.h"
#include "client/cli/formats/reader.h"
#include "client/cli/program/target.h"

static const struct option dtype_option = {"dtype", .value = "T", .help = "store it as this dtype"};
static const struct option scale_option = {
    "scale", .value = "auto", .help = "give complex32 an exponent, even if it fits without"};
static const struct option save_option = {"save", .help = "make it durable too, as 'save' does"};

/* Strips the @ of @name, which is how programs spell a named array. */
static const char *bare(const char *name)
{
    return name + (*name == '@');
}

/* Consumes `array`, and returns it converted to the dtype. */
static c32_array convert(c32_conn *conn, c32_array array, c32_dtype dtype, bool scaled)
{
    /* Unlike astype, `array` gives complex32 an exponent if the values need one. */
    const char *op = dtype == C32_COMPLEX32 && !scaled ? "array" : "astype";
    c32_graph *graph = c32_graph_parse(
        format_text("%s(x, %s%s)", op, c32_dtype_name(dtype), scaled ? ", scale='auto'" : ""));
    c32_request *request = c32_request_new(conn);
    c32_job *job = c32_request_add(request, graph);
    c32_job_consume(job, "x", array);
    c32_status status = c32_request_wait(request);
    if (status == C32_INVALID)
        die(EXIT_FAILED, "%s", error_cause());
    check(status);
    const c32_info *report = c32_job_report(job),
                   *output = c32_info_at(c32_info_get(report, "outputs"), 0);
    const char *cure = "choose a wider --dtype";
    if (int_field(output, "overflows"))
        say_warning("%" PRId64 " finite values overflow %s, and became infinite: %s",
                    int_field(output, "overflows"), c32_dtype_name(dtype), cure);
    else if (int_field(output, "underflow"))
        say_warning("every value is below the normal range of %s: %s", c32_dtype_name(dtype), cure);
    /* The server's text for those two warnings advises a change of program, which does not suit
     * put. */
    const c32_info *warnings = c32_info_get(report, "warnings");
    for (size_t i = 0; i < c32_info_count(warnings); i++) {
        const char *text = c32_info_text(c32_info_at(warnings, i));
        if (strstr(text, "overflow:") != text && strstr(text, "underflow:") != text)
            say_warning("%s", text);
    }
    array = c32_job_take(job, 0);
    c32_request_free(request);
    c32_graph_free(graph);
    return array;
}

static void put(char **operands)
{
    const char *name = bare(operands[0]), *scale = option_text(&scale_option);
    c32_dtype dtype = 0;
    if (option_text(&dtype_option) && c32_dtype_parse(option_text(&dtype_option), &dtype) != C32_OK)
        die(EXIT_USAGE, "%s", c32_error());
    if (scale && (strcmp(scale, "auto") != 0 || dtype != C32_COMPLEX32))
        die(EXIT_USAGE, "--scale is only for --dtype complex32 --scale auto");
    struct location location;
    struct reader reader;
    if (!location_parse(operands[1], &location))
        quit(EXIT_USAGE);
    require(reader_open(&reader, &location));

    c32_conn *conn = connect_to_daemon(NULL);
    c32_array array = upload(conn, &reader);
    if (scale || (dtype && dtype != reader_sent_type(&reader).dtype))
        array = convert(conn, array, reader.type.dtype = dtype, scale);
    check(c32_name_bind(conn, name, array));
    if (option_text(&save_option) && c32_name_save(conn, name) != C32_OK)
        die(EXIT_FAILED, "@%s is on the server, but was not saved: %s", name, c32_error());
    if (json_wanted()) {
        json_t *json = json_of_type("name", name, &reader.type);
        json_object_set(json, "warnings", json_warnings());
        json_print(json);
    }
    reader_close(&reader);
    location_free(&location);
}

static void get(char **operands)
{
    if (operands[1] && *operands[1] == '@')
        die(EXIT_USAGE, "%s is no file: to copy an array, use eval with -o", operands[1]);
    struct cli_target target = {0};
    target_open(&target, operands[1], bare(operands[0]));
    c32_conn *conn = connect_to_daemon(NULL);
    c32_array array;
    check(c32_name_open(conn, target.label, &array));
    struct remote_array remote = remote_describe(conn, array);
    target_deliver(conn, &target, &remote, (struct metadata){0});
    if (json_wanted())
        json_print(json_incref(target.json));
    target_close(&target);
}

static void ls(char **operands)
{
    (void)operands;
    c32_info *arrays;
    check(c32_server_names(connect_to_daemon(NULL), &arrays));
    size_t count = c32_info_count(arrays);
    const char **rows = allocate(count + 1, sizeof *rows);
    rows[0] = "NAME\tDTYPE\tSHAPE\tSIZE\tDEVICE\tSAVED";
    json_t *listed = json_array();
    for (size_t i = 0; i < count; i++) {
        const c32_info *array = c32_info_at(arrays, i);
        const char *name = text_field(array, "name"), *device = text_field(array, "device");
        struct remote_array remote = remote_of((c32_array){0}, array);
        bool saved = int_field(array, "saved"), stale = int_field(array, "stale");
        const char *state = stale ? "stale: older than its last binding" : saved ? "yes" : "no";
        size_t bytes;
        check(c32_type_bytes(&remote.type, &bytes));
        rows[i + 1] =
            format_text("%s\t%s%s\t%s\t%s\t%s\t%s", name, c32_dtype_name(remote.type.dtype),
                        remote.scaled ? format_text(" scaled 2^%d", remote.exponent) : "",
                        shape_string(&remote.type).text, bytes_text((int64_t)bytes),
                        *device ? device : "-", state);
        json_t *entry = json_of_type("name", name, &remote.type);
        json_object_update_new(entry,
                               json_pack("{sI, sb, si, ss, sb, sb}", "bytes", (json_int_t)bytes,
                                         "scaled", remote.scaled, "exponent", remote.exponent,
                                         "device", device, "saved", saved, "stale", stale));
        json_array_append_new(listed, entry);
    }
    if (json_wanted())
        json_print(json_pack("{sO}", "arrays", listed));
    else if (count)
        print_table(rows, count + 1);
    json_decref(listed);
    c32_info_free(arrays);
}

/* Continues after a failure, as rm(1) does. */
static void for_each_name(char **names, c32_status (*action)(c32_conn *, const char *),
                          const char *key)
{
    c32_conn *conn = connect_to_daemon(NULL);
    json_t *done = json_array();
    bool failed = false;
    for (; *names; names++) {
        c32_status status = action(conn, bare(*names));
        if (status == C32_UNAVAILABLE || status == C32_CANCELLED)
            check(status);
        if (status)
            say("%s", c32_error());
        else
            json_array_append_new(done, json_string(bare(*names)));
        failed |= status != C32_OK;
    }
    if (json_wanted())
        json_print(json_pack("{sO}", key, done));
    json_decref(done);
    require(!failed);
}

static void rm(char **operands)
{
    for_each_name(operands, c32_name_remove, "removed");
}

static void save(char **operands)
{
    for_each_name(operands, c32_name_save, "saved");
}

const struct command put_command = {
    .name = "put",
    .operands = "NAME FILE",
    .summary = "Upload a file under a name",
    .least = 2,
    .most = 2,
    .options = OPTIONS(&dtype_option, &scale_option, &save_option),
    .examples = "c32ctl put k kspace.npy --dtype complex32\n"
                "c32ctl put echo capture.bin,format=cs16,shape=-1x4096 --save",
    .run = put,
};

const struct command get_command = {
    .name = "get",
    .operands = "NAME [FILE]",
    .summary = "Download a named array, or print it",
    .least = 1,
    .most = 2,
    .examples = "c32ctl get image image.npy",
    .run = get,
};

const struct command ls_command = {
    .name = "ls",
    .operands = "",
    .summary = "List the named arrays",
    .examples = "c32ctl ls",
    .run = ls,
};

const struct command rm_command = {
    .name = "rm",
    .operands = "NAME...",
    .summary = "Remove names, and their saved copies",
    .least = 1,
    .most = ANY_NUMBER,
    .examples = "c32ctl rm k image",
    .run = rm,
};

const struct command save_command = {
    .name = "save",
    .operands = "NAME...",
    .summary = "Make named arrays durable in the server's data directory",
    .least = 1,
    .most = ANY_NUMBER,
    .examples = "c32ctl save image",
    .run = save,
};
