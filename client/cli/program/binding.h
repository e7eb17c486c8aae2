/* Binds the names among eval's targets: all of them, or none. */
#pragma once

#include "client/cli/program/program.h"

/* Dies now, before any work is done, if the server would refuse one of the names. */
void binding_check(c32_conn *conn, const struct program *program);
/* Binds each name to the array that was delivered to its target. For session_commit. */
void binding_commit(void *program);
