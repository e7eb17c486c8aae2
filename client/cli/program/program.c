#include "client/cli/program/program.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/base/connection.h"
#include "client/cli/base/option.h"
#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/counts.h"
#include "client/cli/plots/picture.h"

const struct option program_file_option = {"file", 'f', "FILE",
                                           .help = "read the program from a file"};
const struct option repeat_option = {
    "repeat", .value = "N", .help = "loop N times on the server, carrying reassigned inputs"};
const struct option until_option = {"until", .value = "NAME",
                                    .help = "stop the loop once this boolean is true"};
const struct option chunk_option = {
    "chunk", .value = "N", .help = "stream the first source, and any as long, N rows at a time"};

static size_t count_names(const c32_graph *graph, const char *(*name_at)(const c32_graph *, size_t))
{
    size_t count = 0;
    while (name_at(graph, count))
        count++;
    return count;
}

static bool has_input(const c32_graph *graph, const char *name)
{
    for (size_t i = 0; c32_graph_input(graph, i); i++)
        if (strcmp(c32_graph_input(graph, i), name) == 0)
            return true;
    return false;
}

static bool has_source(const struct program *program, const char *name)
{
    for (size_t i = 0; i < program->source_count; i++)
        if (strcmp(program->sources[i].input, name) == 0)
            return true;
    return false;
}

/* ---- Sources ---- */

/* The parser makes `x.rate` an input of that name. */
static bool reads_metadata(const struct program *program, const char *name)
{
    return has_input(program->plain, format_text("%s.rate", name)) ||
           has_input(program->plain, format_text("%s.frequency", name));
}

static double metadata_value(const struct program *program, const char *input)
{
    const char *field = strchr(input, '.') + 1;
    int length = (int)(field - 1 - input);
    for (size_t i = 0; i < program->source_count; i++) {
        const struct source *source = &program->sources[i];
        const struct metadata *known = &source->reader.metadata;
        double value = strcmp(field, "rate") == 0 ? known->sample_rate : known->frequency;
        if (value && strcmp(source->input, format_text("%.*s", length, input)) == 0)
            return value;
    }
    die(EXIT_FAILED, "%s is not known: only a file has one, as in %.*s=FILE,%s=HZ", input, length,
        input, field);
}

static void add_source(struct program *program, const char *operand, bool *stdin_taken)
{
    size_t length = binding_name_length(operand);
    if (!length || !operand[length + 1])
        die(EXIT_USAGE, "'%s' is not NAME=SOURCE, such as x=echo.npy", operand);
    const char *name = format_text("%.*s", (int)length, operand), *text = operand + length + 1;
    if (has_source(program, name))
        die(EXIT_USAGE, "'%s' is bound twice", name);
    if (*text == '-' && (!text[1] || text[1] == ',')) {
        if (*stdin_taken)
            die(EXIT_USAGE, "standard input can be read only once");
        *stdin_taken = true;
    }
    /* A built-in constant such as `e` is not an input of the text, but may still be bound. */
    if (!has_input(program->plain, name) && !is_constant(name) && !reads_metadata(program, name)) {
        if (program->chunk && !program->source_count)
            die(EXIT_USAGE, "--chunk cuts the first source, but the program does not read '%s'",
                name);
        say_warning("the program does not read '%s'", name);
        return;
    }
    source_open(&program->sources[program->source_count++], name, text);
}

static void build_graph(struct program *program)
{
    c32_graph_free(program->graph);
    c32_graph *graph = program->graph = c32_graph_new();
    /* A constant is inlined into the graph, where it widens no data and is fused. */
    c32_value *values = allocate(program->source_count, sizeof *values);
    for (size_t i = 0; i < program->source_count; i++) {
        const struct source *source = &program->sources[i];
        values[i] = source->kind == SOURCE_CONSTANT && !source->separate
                        ? c32_parse(graph, source->text)
                        : (c32_value){0};
    }
    for (size_t i = 0; i < program->source_count; i++) {
        struct source *source = &program->sources[i];
        source->value = values[i].id ? values[i] : c32_input(graph, source->input);
        c32_assign(graph, source->input, source->value);
    }
    const char *input;
    for (size_t i = 0; (input = c32_graph_input(program->plain, i)); i++)
        if (strchr(input, '.'))
            c32_assign(graph, input, c32_real(graph, metadata_value(program, input)));
    program->last = c32_parse(graph, program->text);
    check(c32_graph_check(graph));
}

static void add_unbound(struct program *program, const char *name)
{
    bool iteration = strcmp(name, "iteration") == 0, offset = strcmp(name, "offset") == 0;
    if ((iteration && program->repeat) || ((iteration || offset) && program->chunk)) {
        program->reads_position = true;
    } else {
        if (iteration || offset)
            say_warning("'%s' counts only with %s--chunk, so here it is the server's array @%s",
                        name, iteration ? "--repeat or " : "", name);
        source_open(&program->sources[program->source_count++], name, format_text("@%s", name));
    }
}

static void check_cut(const struct program *program)
{
    const struct source *source = program->sources;
    if (!program->source_count || source->kind != SOURCE_FILE)
        die(EXIT_USAGE, "--chunk cuts the first source, which must be a file or '-'");
    if (source->reader.type.rank == 0)
        die(EXIT_FAILED, "%s: a 0-d array has no axis for --chunk", source->text);
    if (shape_is_row(&source->reader.type))
        say_warning("%s: --chunk cuts axis 0, so shape %s is one chunk: " ROW_ADVICE, source->text,
                    shape_string(&source->reader.type).text);
}

static void open_sources(struct program *program, char **operands, bool stdin_taken)
{
    size_t most = count_names(program->plain, c32_graph_input);
    for (char **operand = operands; *operand; operand++)
        most++;
    program->sources = allocate(most, sizeof *program->sources);
    for (; *operands; operands++)
        add_source(program, *operands, &stdin_taken);
    const char *name;
    for (size_t i = 0; (name = c32_graph_input(program->plain, i)); i++)
        if (!has_source(program, name) && !strchr(name, '.'))
            add_unbound(program, name);

    if (program->chunk)
        check_cut(program);
    if (program->chunk || program->repeat)
        for (size_t i = program->chunk ? 1 : 0; i < program->source_count; i++) {
            struct source *source = &program->sources[i];
            source->separate = source->carried =
                c32_graph_assigns(program->plain, source->input) &&
                !(program->chunk && source->location.cut == CUT_ALWAYS);
        }
}

void program_open(struct program *program, char **operands)
{
    *program = (struct program){.repeat = option_count(&repeat_option, 0),
                                .chunk = option_count(&chunk_option, 0),
                                .until = option_text(&until_option)};
    if (program->until && !program->repeat)
        die(EXIT_USAGE, "--until needs --repeat, which bounds the loop");
    if (program->repeat && program->chunk)
        die(EXIT_USAGE, "--repeat and --chunk cannot be combined");

    const char *path = option_text(&program_file_option);
    if (!path && !*operands)
        die(EXIT_USAGE, "give a PROGRAM, or -f FILE");
    program->text = path ? read_text(path) : *operands++;
    if (!path && strchr(program->text, '.') && access(program->text, F_OK) == 0)
        say_warning("'%s' is taken as the program itself: to read that file, use -f",
                    program->text);
    program->plain = c32_graph_parse(program->text);
    if (c32_graph_check(program->plain) != C32_OK)
        die(EXIT_FAILED, "%s%s%s", path ? path : "", path ? ": " : "", c32_error());
    open_sources(program, operands, path && strcmp(path, "-") == 0);
    build_graph(program);
}

c32_conn *program_open_to_measure(struct program *program, char **operands)
{
    program_open(program, operands);
    c32_conn *conn = program_connect(program);
    for (size_t i = 0; i < program->source_count; i++) {
        struct source *source = &program->sources[i];
        source->separate |= source->kind == SOURCE_CONSTANT && source_makes_array(conn, source);
    }
    build_graph(program);
    program_add_targets(program, NULL);
    return conn;
}

/* ---- Targets ---- */

static size_t add_output(struct program *program, const char *name, c32_value value)
{
    size_t index = 0;
    const char *known;
    while ((known = c32_graph_output(program->graph, index)) && strcmp(known, name) != 0)
        index++;
    if (!known)
        c32_output(program->graph, name, value);
    return index;
}

static size_t named_output(struct program *program, const char *name)
{
    if (!c32_graph_assigns(program->graph, name))
        die(EXIT_FAILED, "the program does not assign '%s'", name);
    return add_output(program, name, c32_parse(program->graph, name));
}

/* Integer samples become floats in a program, so a target has to be told that they were counts. */
static void note_counts(const struct program *program, struct cli_target *target, c32_value value)
{
    for (size_t i = 0; i < program->source_count; i++) {
        const struct source *source = &program->sources[i];
        if (source->value.id != value.id)
            continue;
        if (source->kind == SOURCE_FILE)
            target->location.copied = source->reader.type.dtype;
        else if (source->kind == SOURCE_NAME)
            target->copied_name = &source->array;
    }
}

/* Adds a target for one of the last statement's values. */
static void add_default_target(struct program *program, const char *text, size_t index,
                               size_t count)
{
    struct cli_target *target = &program->targets[program->target_count++];
    const char *name = c32_graph_output(program->plain, index);
    target_open(target, text, name);
    target->labelled = count > 1;
    c32_value value = count > 1 ? c32_item(program->graph, program->last, index) : program->last;
    target->output = add_output(program, name, value);
    note_counts(program, target, value);
}

static void refuse_shared_names(const struct program *program)
{
    for (size_t i = 0; i < program->target_count; i++)
        for (size_t j = 0; j < i; j++) {
            const struct cli_target *a = &program->targets[i], *b = &program->targets[j];
            if (a->kind == TARGET_NAME && b->kind == TARGET_NAME && strcmp(a->text, b->text) == 0)
                die(EXIT_USAGE, "two outputs go to %s", a->text);
        }
}

void program_add_targets(struct program *program, const struct option *option)
{
    size_t values = count_names(program->plain, c32_graph_output), given = 0, unnamed = 0;
    for (const char *text; option && (text = option_at(option, (int)given)); given++)
        unnamed += !binding_name_length(text);
    if (unnamed && unnamed != values)
        die(EXIT_USAGE,
            "the last statement has %zu value%s, and -o without NAME= is given %zu time%s", values,
            values == 1 ? "" : "s", unnamed, unnamed == 1 ? "" : "s");
    program->targets = allocate(given + values, sizeof *program->targets);
    for (size_t i = 0; !given && i < values; i++)
        add_default_target(program, NULL, i, values);

    for (size_t i = 0, next = 0; i < given; i++) {
        const char *text = option_at(option, (int)i);
        size_t length = binding_name_length(text);
        if (!length) {
            add_default_target(program, text, next++, values);
            continue;
        }
        struct cli_target *target = &program->targets[program->target_count++];
        const char *name = format_text("%.*s", (int)length, text);
        target->output = named_output(program, name);
        target_open(target, text + length + 1, name);
        note_counts(program, target, c32_parse(program->graph, name));
    }
    refuse_shared_names(program);

    for (size_t i = 0; i < program->source_count; i++)
        if (program->sources[i].carried)
            program->sources[i].output = named_output(program, program->sources[i].input);
    if (program->until)
        named_output(program, program->until);
}

/* ---- Running ---- */

c32_conn *program_connect(const struct program *program)
{
    for (size_t i = 0; i < program->source_count; i++)
        if (program->sources[i].kind == SOURCE_NAME)
            return connect_to_daemon(
                format_text("'%s' is bound to no file, so it is the server's array @%s.",
                            program->sources[i].input, program->sources[i].text));
    for (size_t i = 0; i < program->target_count; i++)
        if (program->targets[i].kind == TARGET_NAME)
            return connect_to_daemon(
                format_text("%s is a name on a server.", program->targets[i].text));
    return connect_or_start();
}

bool program_carries(const struct program *program, size_t output)
{
    for (size_t i = 0; i < program->source_count; i++)
        if (program->sources[i].carried && program->sources[i].output == output)
            return true;
    return false;
}

void program_deliver(c32_conn *conn, const struct program *program,
                     const struct remote_array *results)
{
    for (size_t i = 0; i < program->target_count; i++) {
        struct cli_target *target = &program->targets[i];
        if (target->delivered)
            continue;
        /* A plot of values is drawn against their index, unless it has its own rate=. */
        bool timeless = target->kind == TARGET_FILE && target->location.format->is_picture &&
                        !picture_is_of_signal(&target->location);
        target_deliver(conn, target, &results[target->output],
                       timeless ? (struct metadata){0} : target->metadata);
    }
}

void program_close(struct program *program)
{
    for (size_t i = 0; i < program->source_count; i++)
        source_close(&program->sources[i]);
    for (size_t i = 0; i < program->target_count; i++)
        target_close(&program->targets[i]);
    c32_graph_free(program->graph);
    c32_graph_free(program->plain);
}
