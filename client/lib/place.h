/* A place in a program's text, and how a message shows it. */
#pragma once

#include "proto/error.h"

struct place {
    const char *text; /* the whole program; NULL for what was built node by node */
    const char *at;
};

/* Appends the line and column, the line itself, and a caret under the place. */
void place_append(struct place place, struct error *error);
