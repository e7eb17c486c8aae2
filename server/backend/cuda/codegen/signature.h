/* Holds someone's own kernel to the signature that they declared for it. */
#pragma once

#include "server/compiler/program/program.h"

/* The kernel's source, followed by assertions that it compiles only with the declared roles.
 * Inside arena_guard. */
const char *signature_checked_source(struct arena *arena, const struct user_kernel *kernel);
