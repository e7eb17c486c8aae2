/* Parses real and complex numbers as people and programs write them: 1.5, 1+2j, (1+2j), 1 + 2i,
 * (1,2), 1+-2j, nan+infj, 1.0D+03. Pure functions. */
#pragma once

#include "client/cli/formats/core/samples.h"

struct number {
    struct sample value;
    bool complex;
    bool overflows;
    /* It has a decimal comma: doubtful if that could be a thousands separator (1,234), else
     * sure. */
    bool doubtful_comma, sure_comma;
};

/* Reads the longest number that starts here, and gives its end. NULL if there is none. */
const char *number_scan(const char *at, char decimal, struct number *number);
/* Whether the whole string is one number. */
bool number_is(const char *string, char decimal, struct number *number);

const char *skip_spaces(const char *at);
