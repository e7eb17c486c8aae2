/* Reads the files (members) inside a zip or tar archive without unpacking it, through the
 * archive module. An open member is used by one thread at a time. */
#pragma once

#include "client/cli/formats/core/codec.h"

struct member {
    FILE *file; /* reads forward only, and has no descriptor; ftello works */
    int64_t size;
};

/* Whether this is the member to open. If it is not, the function may read from it. */
typedef bool member_test(const char *name, const struct member *member, void *context);

/* Opens the first regular file of the archive that passes the test. The caller closes
 * `found->file`, which is NULL if none passed. False after an error message. */
bool member_search(const char *archive, member_test *test, void *context, struct member *found);

/* The same function, as the archive module defines it. */
extern __typeof__(member_search) *const module_member_search;
