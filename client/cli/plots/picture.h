/* Draws a result into a .png target. The caller keeps the array and the writer. Used on the main
 * thread, and each function exits on failure. */
#pragma once

#include "client/cli/base/transfer.h"

/* Refuses an unknown view or a missing module, before any work is done. */
void picture_check(const struct location *location);

/* Whether the location's view always treats axis 0 as time. */
bool picture_is_of_signal(const struct location *location);

/* `name` is the title, unless the location gives one. */
void picture_draw(c32_conn *conn, const struct remote_array *remote, struct writer *writer,
                  struct metadata metadata, const char *name);
