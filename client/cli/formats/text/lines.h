/* Loads a text file, in UTF-8 or any other superset of ASCII, and classifies its lines. These
 * functions keep no state, and return pointers into the text that they are given. */
#pragma once

#include "client/cli/formats/core/codec.h"

/* A no-break space that may be a thousands separator, and so must not split two columns. */
#define DOUBTFUL_SPACE "\u00a0"

/* The whole file, where "-" is standard input, with no BOM and with "\n" after each line. Minus
 * signs and no-break spaces become their ASCII forms. The caller frees it. NULL after an error
 * message.
 */
char *lines_load(const char *path);

/* Where the line after this one starts. */
const char *line_after(const char *line);
/* What follows the mark, if the line is a comment. Otherwise NULL. */
const char *line_comment(const char *line);
/* Whether a comment begins here, within a line. */
bool comment_begins(const char *at);
/* Whether it has nothing but separators, or is a comment. */
bool line_is_empty(const char *line);
/* Counts its words that are neither numbers nor stand for missing ones. */
size_t line_words(const char *line);
/* The quote or bracket that closes this one within the line, or else `at`. */
const char *enclosed_end(const char *at);
/* The line's separator: a semicolon, tab or bar if it has one between cells, else a comma. */
char line_separator(const char *line);
/* Whether a word of the string, such as "Re" of "Re(S11) [V]", is one of `words`. */
bool has_word(const char *string, const char *words);
