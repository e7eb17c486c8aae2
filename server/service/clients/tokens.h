/* Access tokens. The token file has a line for each: TOKEN [read-write|read-only]. The service
 * owns the table, which is loaded at start-up and never changes. */
#pragma once

#include "proto/error.h"

enum access { ACCESS_NONE, ACCESS_READ, ACCESS_WRITE };

enum { TOKEN_MIN_LENGTH = 16, TOKEN_MAX_LENGTH = 255, MAX_TOKENS = 256 };

/* An empty table, as without --token-file, gives everybody ACCESS_WRITE. */
struct tokens {
    int count;
    struct token {
        char text[TOKEN_MAX_LENGTH + 1]; /* padded with zeros */
        enum access access;
    } items[MAX_TOKENS];
};

/* Errors never quote the file's text, which is secret. */
bool tokens_load(struct tokens *tokens, const char *path, struct error *error);
/* Compares in constant time, so that timing reveals nothing about the tokens. */
enum access tokens_check(const struct tokens *tokens, const char *offered);
