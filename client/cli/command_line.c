/* getopt is not used, as it would take the program '-x' and the file '-,format=cu8' for options. */
#include "client/cli/base/option.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/base/session.h"
#include "client/cli/command_line.h"
#include "client/cli/commands/commands.h"

static const struct option *find_option(const struct option *const *options, const char *word)
{
    size_t length = strcspn(word + 2, "=");
    for (; options && *options; options++) {
        const struct option *option = *options;
        if (word[1] == '-'
                ? strlen(option->name) == length && !strncmp(option->name, word + 2, length)
                : option->letter == word[1] && !word[2])
            return option;
    }
    return NULL;
}

/* Records the option that `words` begins with. Returns how many words it used: 0 for an operand. */
static int take_option(const struct command *command, char **words)
{
    const char *word = words[0];
    if (word[0] != '-' || !word[1])
        return 0;
    const struct option *option = find_option(global_options, word);
    if (!option && command)
        option = find_option(command->options, word);
    if (!option && (!command || (word[1] == '-' && isalpha((unsigned char)word[2]))))
        die(EXIT_USAGE, "unknown option '%s' (see 'c32ctl %s%s--help')", word,
            command ? command->name : "", command ? " " : "");
    if (!option)
        return 0;

    const char *attached = strchr(word, '=');
    if (attached && !option->value)
        die(EXIT_USAGE, "--%s takes no value", option->name);
    if (option->value && !attached && !words[1])
        die(EXIT_USAGE, "%s needs its %s", word, option->value);
    if (option->value && !option->repeats && option_at(option, 0))
        die(EXIT_USAGE, "--%s is given twice", option->name);
    option_record(option, attached ? attached + 1 : option->value ? words[1] : "");
    return option->value && !attached ? 2 : 1;
}

static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    die(EXIT_USAGE, "unknown command '%s' (see 'c32ctl --help')", name);
}

const struct command *command_line_parse(char **argv)
{
    int words = 0, count = 0;
    while (argv[words])
        words++;
    const struct command *command = NULL;
    bool options_ended = false;
    for (int i = 1; i < words;) {
        if (!options_ended && strcmp(argv[i], "--") == 0) {
            options_ended = true;
            i++;
            continue;
        }
        int taken = options_ended ? 0 : take_option(command, argv + i);
        if (!taken && command)
            argv[count++] = argv[i];
        else if (!taken)
            command = find_command(argv[i]);
        i += taken ? taken : 1;
    }
    argv[count] = NULL;

    if (option_text(&help_option) || option_text(&version_option))
        return command;
    if (!command)
        die(EXIT_USAGE, "usage: c32ctl [OPTION]... COMMAND (see 'c32ctl --help')");
    if (count < command->least || count > command->most)
        die(EXIT_USAGE, "usage: c32ctl %s %s", command->name, command->operands);
    return command;
}
