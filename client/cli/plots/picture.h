/* Draws a result into a .png target. Each function exits on failure. */
#pragma once

#include "client/cli/base/transfer.h"

/* Refuses an unknown view or a missing module, before any work is done. */
void picture_check(const struct location *location);

/* Whether its view takes axis 0 to be time, whatever it is given. */
bool picture_is_of_signal(const struct location *location);

/* `name` is the title, unless the location gives one. */
void picture_draw(c32_conn *conn, const struct remote_array *remote, struct writer *writer,
                  struct metadata metadata, const char *name);
