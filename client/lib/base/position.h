/* A position in a program's text, for error messages. It points into the copy of the text that
 * its graph owns. */
#pragma once

#include "proto/error.h"

struct position {
    const char *text; /* the whole program; NULL for a node that was not parsed from text */
    const char *at;
};

/* Appends to the error's text the line and column, the line itself, and a caret under it. */
void position_append(struct position position, struct error *error);
