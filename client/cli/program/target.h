/* A target: where a result goes, which is a file, a name on the server, or the screen. It owns
 * its location and its writer. Used on the main thread, except that a stream's writer thread has
 * it while the stream runs. */
#pragma once

#include <jansson.h>

#include "client/cli/base/transfer.h"

struct cli_target {
    enum { TARGET_SCREEN, TARGET_FILE, TARGET_NAME } kind;
    const char *text;  /* as it was typed; NULL for the screen */
    const char *label; /* what the result is called */
    bool labelled;     /* print the label too, as several results go to the screen */
    size_t output;     /* the index of the program's output */
    /* If it is a plain copy of a named array: that source's handle, once it is loaded. */
    const c32_array *copied_name;
    struct location location;
    struct writer writer;
    struct metadata metadata; /* of the result, in eval */
    c32_array array;          /* the array to bind the name to, once all else has succeeded */
    bool delivered;
    json_t *json; /* what was delivered, with --json */
};

/* Creates a file at once, so that a wrong path fails before any work. `text` may be NULL. */
void target_open(struct cli_target *target, const char *text, const char *label);
/* Prints, writes or draws the result. A name is bound later: see named_targets.h. */
void target_deliver(c32_conn *conn, struct cli_target *target, const struct remote_array *remote,
                    struct metadata metadata);
/* Records the result's type in `json`, if --json is given. */
void target_note(struct cli_target *target, const c32_type *type);
void target_close(struct cli_target *target);
