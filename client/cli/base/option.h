/* Command-line options: how one is declared, and the values that were given. The main thread
 * records them at startup. They point into argv, and do not change afterwards. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct option {
    const char *name;  /* after -- */
    char letter;       /* after -, or 0 */
    const char *value; /* the value's name in help; NULL for a flag */
    const char *help;
    const char *variable; /* an environment variable that gives its default, or NULL */
    bool repeats;
};

/* For the parser: records that the option was given with this value. */
void option_record(const struct option *option, const char *text);

/* NULL if it was not given. A flag gives "". */
const char *option_text(const struct option *option);
/* The nth value of an option that repeats. NULL past the last. */
const char *option_at(const struct option *option, int index);
/* A whole number of at least 1, or `otherwise`. Exits if it is something else. */
int64_t option_count(const struct option *option, int64_t otherwise);
int64_t parse_count(const char *text, const char *what);
