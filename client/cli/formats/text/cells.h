/* Splits the rows of a table into cells, with libcsv, and chooses columns by the header's cells.
 * The caller owns each struct row, and uses it on one thread. */
#pragma once

#include <csv.h>
#include <stdbool.h>

struct dialect {
    char separator; /* ' ' is any run of blanks */
    char decimal;
};

/* Holds the row that was split last. */
struct row {
    char *cells, *end;   /* strings, one after another, with no quotes or blanks around them */
    size_t count, total; /* of cells: without the empty ones at the end, and with them */
    const char *next;    /* the line after the row, which may have several within quotes */
    bool ended;          /* false if a quote is left open: then quotes are taken as plain text */
    struct dialect dialect;
    struct csv_parser parser;
};

/* Makes room for any row of a text of this size. Free it even if that fails. */
bool row_init(struct row *row, size_t text_bytes);
void row_free(struct row *row);
/* Lines end with "\n". No comment can begin before the last of the first `needed` cells. */
void row_split(struct row *row, const char *line, struct dialect dialect, size_t needed);
#define cell_after(cell) (strchr(cell, '\0') + 1)

/* The columns, from 0, to take. With no pairs, all are taken as they are. */
enum { MOST_PAIRS = 64, NO_COLUMN = -1 };
struct choice {
    int pairs;
    int real[MOST_PAIRS], imag[MOST_PAIRS];
};

/* Chooses by the columns= option, which may be NULL, or else by names such as real and imag.
 * False, with no pairs, if the option names a column that the header lacks. */
bool header_choose(const struct row *header, const char *option, struct choice *choice);
