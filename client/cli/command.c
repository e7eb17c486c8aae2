/* Not getopt, which would take the program '-x' and the file '-,format=cu8' for options. */
#include "client/cli/command.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/session.h"

static struct given {
    const struct option *option;
    const char *text;
} * given;
static int given_count;

const char *option_at(const struct option *option, int index)
{
    for (int i = 0; i < given_count; i++)
        if (given[i].option == option && index-- == 0)
            return given[i].text;
    return NULL;
}

const char *option_text(const struct option *option)
{
    const char *text = option_at(option, 0);
    if (text || !option->variable)
        return text;
    text = getenv(option->variable);
    return text && *text ? text : NULL;
}

int64_t parse_count(const char *text, const char *what)
{
    char *end;
    double value = strtod(text, &end); /* so that 1e6 is a count too */
    if (*end || !(value >= 1 && value <= 0x1p53) || value != (double)(int64_t)value)
        die(EXIT_USAGE, "%s must be a whole number from 1 to 2^53, not '%s'", what, text);
    return (int64_t)value;
}

int64_t option_count(const struct option *option, int64_t otherwise)
{
    const char *text = option_text(option);
    return text ? parse_count(text, format_text("--%s", option->name)) : otherwise;
}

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

/* Gives how many words it took, which is 0 for an operand. */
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
    given[given_count++] = (struct given){option, attached        ? attached + 1
                                                  : option->value ? words[1]
                                                                  : ""};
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
    given = allocate(words, sizeof *given);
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
