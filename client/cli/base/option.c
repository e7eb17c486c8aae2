#include "client/cli/base/option.h"

#include <stdlib.h>

#include "client/cli/base/session.h"

/* In the order of the command line. */
static struct given_option {
    const struct option *option;
    const char *text;
    struct given_option *next;
} * first_given, **next_given = &first_given;

void option_record(const struct option *option, const char *text)
{
    struct given_option *given = *next_given = allocate(1, sizeof *given);
    *given = (struct given_option){option, text, NULL};
    next_given = &given->next;
}

const char *option_at(const struct option *option, int index)
{
    for (const struct given_option *given = first_given; given; given = given->next)
        if (given->option == option && index-- == 0)
            return given->text;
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
