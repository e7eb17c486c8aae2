/* Draws a result into a .png target. Both functions exit on failure. */
#pragma once

#include "client/cli/transfer.h"

/* Refuses an unknown view or a missing module, before any work is done. */
void picture_check(const struct location *location);

/* `name` is the title, unless the location gives one. */
void picture_draw(c32_conn *conn, const struct remote *remote, struct writer *writer,
                  struct metadata metadata, const char *name);
