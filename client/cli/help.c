/* --help, from the tables of commands, options and formats. */
#include <string.h>

#include "client/cli/command.h"
#include "client/cli/formats/format.h"
#include "client/cli/session.h"

static void print_options(const char *title, const struct option *const *options)
{
    printf("\n%s:\n", title);
    for (; *options; options++) {
        const struct option *option = *options;
        const char *letter = option->letter ? format_text("-%c, ", option->letter) : "";
        printf("  %-28s %s",
               format_text("%s--%s %s", letter, option->name, option->value ? option->value : ""),
               option->help);
        printf(option->variable ? " [$%s]\n" : "\n", option->variable);
    }
}

static void print_command(const struct command *command)
{
    printf("usage: c32ctl %s %s\n\n%s.\n", command->name, command->operands, command->summary);
    if (command->options)
        print_options("Options", command->options);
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
    printf("usage: c32ctl [OPTION]... COMMAND\n\nComputes on complex arrays, through c32d.\n"
           "\nCommands ('c32ctl COMMAND --help' has examples):\n");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-28s %s\n", (*command)->name, (*command)->summary);
    print_options("Options", global_options);
    printf("\nFile formats, by extension:\n");
    for (const struct format *format = formats; format->names; format++)
        printf("  %-28s %s\n", format->names, format->summary);
    printf("\nOptions of one file, as in capture.bin,format=cs16,count=1e6:\n");
    for (const struct file_option *option = file_options; option->name; option++)
        printf("  %-28s %s%s\n", format_text(",%s=%s", option->name, option->value),
               option->only ? format_text("%s: ", option->only) : "", option->help);
    printf("\nExit status: 0 done, 1 refused or failed, 2 usage, 3 no server.\n");
}

void help_print(const struct command *command)
{
    if (command)
        print_command(command);
    else
        print_program();
}
