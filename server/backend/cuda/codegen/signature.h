/* Checks a user's kernel against the signature that was declared for it, at compile time. Pure: any
 * thread may call it, and the result lives in the arena. */
#pragma once

#include "server/compiler/program/program.h"

/* The kernel's source, followed by assertions that it compiles only with the declared roles.
 * Inside arena_guard. */
const char *signature_checked_source(struct arena *arena, const struct user_kernel *kernel);
