/* The cells of one line of a table, and the columns that a header names. Lines end with "\n". */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct dialect {
    char separator; /* ' ' is any run of blanks */
    char decimal;
};

/* With no quotes or blanks around it. */
struct cell {
    const char *start;
    int length;
};

/* Takes the cell at `*at`. False if the rest of the line is empty cells or a comment. */
bool cell_next(const char **at, struct dialect dialect, struct cell *cell);
size_t cells_count(const char *line, struct dialect dialect);

/* What follows the mark, if the line is a comment. Otherwise NULL. */
const char *line_comment(const char *line);
/* Whether it has nothing but separators, or is a comment. */
bool line_is_empty(const char *line);
/* Whether it has a word that is neither a number nor stands for a missing one. */
bool line_has_words(const char *line);
/* A semicolon, tab or bar between its cells, which leaves no doubt. Otherwise 0. */
char line_separator(const char *line);

/* The columns, from 0, to take. With no pairs, all are taken as they are. */
enum { MOST_PAIRS = 64, NO_COLUMN = -1 };
struct choice {
    int pairs;
    int real[MOST_PAIRS], imag[MOST_PAIRS];
};

/* By the columns= option, or else by names such as real and imag. Either string may be NULL.
 * False if the option names a column that the header lacks. */
bool columns_choose(const char *option, const char *header, struct dialect dialect,
                    struct choice *choice);
