/* Who may do what. A token file has a line for each token: TOKEN [read-write|read-only]. */
#pragma once

#include "proto/error.h"

enum access { ACCESS_NONE, ACCESS_READ, ACCESS_WRITE };

enum { TOKEN_MIN_LENGTH = 16, TOKEN_MAX_LENGTH = 255, MAX_TOKENS = 256 };

/* Zeroed, it lets anybody write. */
struct tokens {
    int count;
    struct token {
        char text[TOKEN_MAX_LENGTH + 1]; /* padded with zeros */
        enum access access;
    } items[MAX_TOKENS];
};

/* Errors never quote the file. */
bool tokens_load(struct tokens *tokens, const char *path, struct error *error);
/* Takes the same time whatever the tokens are. */
enum access tokens_check(const struct tokens *tokens, const char *offered);
