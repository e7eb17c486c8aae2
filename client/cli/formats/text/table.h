/* Finds the table of numbers in a text: its title and header lines, its separator and its
 * decimal mark. If the text can be read in two ways, it refuses. It keeps no state. */
#pragma once

#include "client/cli/formats/core/codec.h"
#include "client/cli/formats/core/samples.h"

union entry {
    struct sample sample;
    int64_t whole;
};

struct table {
    union entry *entries; /* the caller's to free, even after a failure */
    int64_t rows, columns;
    bool complex;
};

/* `text` is from lines_load. With `whole`, the entries are int64. False after an error message. */
bool table_parse(const struct location *location, const char *text, bool whole,
                 struct table *table);
