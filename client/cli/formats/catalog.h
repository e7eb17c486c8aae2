/* The arrays of a file that may hold several, and the choice among them. */
#pragma once

#include "client/cli/formats/format.h"

/* Start one zeroed. It keeps only the largest arrays, which are the ones that people look for. */
enum { CATALOG_KEPT = 12 };
struct catalog {
    size_t count;
    struct listing {
        char name[1024];
        c32_type type;
        double samples;
    } kept[CATALOG_KEPT];
};

void catalog_add(struct catalog *catalog, const char *name, const c32_type *type);
/* For a location that names no array, or one that is not there: the name of the file's only array,
 * or NULL after a complaint that lists them. */
const char *catalog_choose(const struct catalog *catalog, const struct location *location);
/* A writer replaces the whole file, which whoever names one array of it does not expect. `others`
 * counts what else it holds, or all that it holds if no array is named. False after a complaint. */
bool catalog_may_replace(const struct location *location, size_t others);
