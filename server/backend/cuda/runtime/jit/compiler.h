/* Compiles CUDA source to a cubin with NVRTC. It needs no GPU, and any thread may call it. */
#pragma once

#include <string.h>
#include <xxhash.h>

#include "proto/error.h"

struct source {
    const char *text;
    const char *function;
    bool from_user;
    int architecture; /* 90 for sm_90 */
};

/* The function's mangled name as a string, and then its cubin at binary_code_offset. */
struct binary {
    char *bytes; /* from malloc; the caller frees it */
    size_t size;
};

static inline size_t binary_code_offset(const char *name)
{
    return (strlen(name) / 16 + 1) * 16;
}

/* Whether NVRTC, which must be loaded, knows GPUs of this architecture. */
bool compiler_check_architecture(int architecture, struct error *error);

/* A hash of all that the binary depends on: the text, the embedded files, the options and the
 * compiler's version. */
XXH128_hash_t compiler_key(const struct source *source);

/* For a user's source that does not compile, the error has the compiler's log. */
bool compiler_run(const struct source *source, struct binary *binary, struct error *error);
