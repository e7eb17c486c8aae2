/* Where a result goes: a file, a name on the server, or the screen. */
#pragma once

#include <jansson.h>

#include "client/cli/base/transfer.h"

struct cli_target {
    enum { TARGET_SCREEN, TARGET_FILE, TARGET_NAME } kind;
    const char *text;  /* as it was typed; NULL for the screen */
    const char *label; /* what the result is called */
    bool labelled;     /* on the screen, since there are several */
    size_t output;     /* its place among the program's */
    struct location location;
    struct writer writer;
    struct metadata metadata; /* of the result, in eval */
    c32_array array;          /* that a name is to be bound to, once all else has succeeded */
    bool delivered;
    json_t *json; /* what was delivered, with --json */
};

/* A file is begun at once, so that a wrong path costs no work. `text` may be NULL. */
void target_open(struct cli_target *target, const char *text, const char *label);
/* A name is only made ready: see binding.h. */
void target_deliver(c32_conn *conn, struct cli_target *target, const struct remote_array *remote,
                    struct metadata metadata);
/* Fills `json`, if that is wanted. */
void target_note(struct cli_target *target, const c32_type *type);
void target_close(struct cli_target *target);
