/* Lists the arrays of a file that may hold several, and chooses one when the user named none. A
 * catalog is a plain value that belongs to the codec that fills it. */
#pragma once

#include "client/cli/formats/core/codec.h"

/* Initialise it to zeros. It keeps only the largest arrays, which are the ones that people look
 * for. */
enum { CATALOG_KEPT = 12, CATALOG_NAME_BYTES = 1024 };
struct catalog {
    size_t count;
    struct listing {
        char name[CATALOG_NAME_BYTES];
        c32_type type; /* its dtype is 0 if it cannot be read */
        double samples;
    } kept[CATALOG_KEPT];
};

void catalog_add(struct catalog *catalog, const char *name, const c32_type *type);
/* Adds an entry that may be an array but cannot be read. No other array is then chosen by
 * default. */
void catalog_add_unreadable(struct catalog *catalog, const char *name);
/* For a location that names no array, or one that is not there: the name of the file's only array,
 * or NULL after an error message that lists them. */
const char *catalog_choose(const struct catalog *catalog, const struct location *location);
