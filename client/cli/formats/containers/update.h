/* Adds or replaces one array in a file that holds others. The old file is never written: its
 * content is copied to the writer's temporary file, which replaces it at the end. The codec owns
 * the struct, and uses it on the writer's thread. */
#pragma once

#include <sys/stat.h>

#include "client/cli/formats/core/codec.h"

struct update {
    int old;            /* a descriptor for reading; -1 if there is nothing to keep */
    struct stat status; /* of the old file; zeros if there is none */
};

/* Opens the old file, if any. Refuses one that cannot be read, or that another program has open for
 * writing: that program's later writes would go to a file that no longer has a name. */
bool update_begin(struct update *update, const struct writer *writer);
/* Appends a part of the old file to the writer's. */
bool update_copy(const struct update *update, struct writer *writer, int64_t from, int64_t size);
/* Refuses if the file was changed, replaced or created since update_begin. From here until it
 * exits, no other c32ctl can finish an update in that folder. */
bool update_finish(const struct update *update, const struct writer *writer);
