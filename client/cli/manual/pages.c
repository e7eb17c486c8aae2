/* Man pages, in roff. */
#include <string.h>

#include "client/cli/base/option.h"
#include "client/cli/base/session.h"
#include "client/cli/commands/commands.h"
#include "client/cli/formats/file_options.h"
#include "client/cli/formats/format.h"
#include "client/cli/help.h"
#include "client/cli/manual/manual.h"
#include "client/cli/plots/view.h"

/* Lines of plain text, in which nothing is taken for a request, and commands can be pasted. */
static void put(const char *text)
{
    for (bool starts = true; *text; starts = *text++ == '\n') {
        const char *escape = *text == '\\'            ? "\\e"
                             : *text == '-'           ? "\\-"
                             : *text == '\''          ? "\\(aq"
                             : *text == '.' && starts ? "\\&."
                                                      : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void put_term(const char *term)
{
    printf(".TP\n.B\n");
    put(term);
}

static void put_item(const char *term, const char *text)
{
    put_term(term);
    put(text);
}

static void put_head(const char *name, int section, const char *summary, const char *synopsis)
{
    printf(".TH %s %d \"\" \"c32 %s\"\n.nh\n.ad l\n.SH NAME\n%s \\- ", name, section, c32_version(),
           name);
    put(summary);
    printf(".SH SYNOPSIS\n");
    put(synopsis);
}

static void put_options(const struct option *const *options)
{
    for (; options && *options; options++) {
        put_item(option_synopsis(*options), (*options)->help);
        if ((*options)->variable)
            printf("(or $%s)\n", (*options)->variable);
    }
}

void write_command_page(void)
{
    put_head("c32ctl", 1, PROGRAM_SUMMARY, PROGRAM_USAGE);
    printf(".SH DESCRIPTION\n");
    put("A PROGRAM is Python's expression syntax, with NumPy's functions, and statements split by "
        "';'. "
        "A SOURCE is a file, - for standard input, @name for one of the server's arrays, or a "
        "constant. "
        "A TARGET is a file, - or @name. If no daemon is running, a command that needs no @name "
        "starts one of its own.");
    printf(".SH OPTIONS\n");
    put_options(global_options);
    printf(".SH COMMANDS\n");
    for (const struct command *const *command = commands; *command; command++) {
        printf(".SS\n");
        put(format_text("%s %s\n%s.", (*command)->name, (*command)->operands, (*command)->summary));
        put_options((*command)->options);
        printf(".PP\n.EX\n");
        put((*command)->examples);
        printf(".EE\n");
    }
    printf(".SH FILE FORMATS\n");
    for (const struct format *format = formats; format->names; format++)
        put_item(format->names, format->summary);
    printf(".SH FILE OPTIONS\nThese follow the name of a file.\n");
    for (const struct file_option *option = file_options; option->name; option++)
        put_item(format_text(",%s=%s", option->name, option->value), file_option_help(option));
    printf(".SH VIEWS\n");
    for (const struct view *view = views; view->name; view++)
        put_item(view->name, view->summary);
    printf(".SH EXIT STATUS\n%s\n.SH SEE ALSO\n.BR c32d (8)\n", EXIT_STATUSES);
}

void write_daemon_page(char *help)
{
    const char *usage = strsep(&help, "\n"), *summary = help ? strsep(&help, "\n") : NULL;
    if (!summary || !strchr(usage, ' '))
        die(EXIT_FAILED, "this is not the text of c32d --help");
    put_head("c32d", 8, summary, strchr(usage, ' ') + 1);
    printf(".SH OPTIONS\n");
    for (const char *line; (line = strsep(&help, "\n"));) {
        size_t indent = strspn(line, " ");
        if (line[indent] == '-') {
            put_term(line + indent);
        } else if (*line) {
            printf("%s", indent ? "" : ".PP\n");
            put(line + indent);
        }
    }
    printf(".SH SEE ALSO\n.BR c32ctl (1)\n");
}
