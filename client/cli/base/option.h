/* Command-line options: how one is declared, and the values that were given. The main thread
 * records them at startup. They point into argv, and do not change afterwards. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct option {
    const char *name;  /* after -- */
    char letter;       /* after -, or 0 */
    const char *value; /* what its value is called; NULL for a flag */
    const char *help;
    const char *variable; /* of the environment, which stands in when it is not given */
    bool repeats;
};

/* For the parser: records that the option was given with this value. */
void option_record(const struct option *option, const char *text);

/* NULL if it was not given. A flag gives "". */
const char *option_text(const struct option *option);
/* Of one that repeats. NULL past the last. */
const char *option_at(const struct option *option, int index);
/* A whole number of at least 1, or `otherwise`. Exits if it is something else. */
int64_t option_count(const struct option *option, int64_t otherwise);
int64_t parse_count(const char *text, const char *what);
