/* --help, from the tables of commands, options and formats. */
#include <string.h>

#include "client/cli/base/option.h"
#include "client/cli/base/session.h"
#include "client/cli/commands/commands.h"
#include "client/cli/formats/file_options.h"
#include "client/cli/formats/format.h"
#include "client/cli/help.h"
#include "client/cli/plots/view.h"

const char PROGRAM_USAGE[] = "c32ctl [OPTION]... COMMAND";
const char PROGRAM_SUMMARY[] = "Computes on complex arrays, through c32d.";
const char EXIT_STATUSES[] = "0 done, 1 refused or failed, 2 usage, 3 no server.";

const char *option_synopsis(const struct option *option)
{
    const char *letter = option->letter ? format_text("-%c, ", option->letter) : "";
    return format_text("%s--%s %s", letter, option->name, option->value ? option->value : "");
}

const char *file_option_help(const struct file_option *option)
{
    return option->only ? format_text("%s: %s", option->only, option->help) : option->help;
}

static void print_options(const char *title, const struct option *const *options)
{
    printf("\n%s:\n", title);
    for (; *options; options++) {
        const struct option *option = *options;
        printf("  %-28s %s", option_synopsis(option), option->help);
        printf(option->variable ? " [$%s]\n" : "\n", option->variable);
    }
}

static void print_command(const struct command *command)
{
    printf("usage: c32ctl %s %s\n\n%s.\n", command->name, command->operands, command->summary);
    if (command->options)
        print_options("Options", command->options);
    if (command == &plot_command) {
        printf("\nViews:\n");
        for (const struct view *view = views; view->name; view++)
            printf("  %-28s %s\n", view->name, view->summary);
    }
    printf("\nExamples:\n");
    for (const char *line = command->examples; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        printf("  %.*s\n", length, line);
        line += length;
    }
    printf("\n'c32ctl --help' has the common options and the file formats.\n");
}

static void print_program(void)
{
    printf("usage: %s\n\n%s\n\nCommands ('c32ctl COMMAND --help' has examples):\n", PROGRAM_USAGE,
           PROGRAM_SUMMARY);
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-28s %s\n", (*command)->name, (*command)->summary);
    print_options("Options", global_options);
    printf("\nFile formats, by extension:\n");
    for (const struct format *format = formats; format->names; format++)
        printf("  %-27s  %s\n", format->names, format->summary);
    printf("\nOptions of one file, as in capture.bin,format=cs16,count=1e6:\n");
    for (const struct file_option *option = file_options; option->name; option++)
        printf("  %-28s %s\n", format_text(",%s=%s", option->name, option->value),
               file_option_help(option));
    printf("\nExit status: %s\n", EXIT_STATUSES);
}

void help_print(const struct command *command)
{
    if (command)
        print_command(command);
    else
        print_program();
}
