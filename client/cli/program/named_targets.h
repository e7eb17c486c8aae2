/* Binds eval's results to names on the server (-o @NAME): all of them, or none. Used on the main
 * thread. The targets own the arrays. */
#pragma once

#include "client/cli/program/program.h"

/* Dies now, before any work is done, if the server would refuse one of the names. */
void named_targets_check(c32_conn *conn, const struct program *program);
/* Binds each name to the array that was delivered to its target. For session_commit. */
void named_targets_commit(void *program);
