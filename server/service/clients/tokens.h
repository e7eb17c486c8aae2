/* Access tokens. The token file has a line for each: TOKEN [read-write|read-only]. The service
 * owns the table, which is loaded at start-up and never changes. */
#pragma once

#include "server/runtime/memory/quota.h"

enum { TOKEN_MIN_LENGTH = 16, TOKEN_MAX_LENGTH = 255, MAX_TOKENS = 256 };

/* An empty table, as without --token-file, lets everybody do everything. */
struct tokens {
    int count;
    struct token {
        char text[TOKEN_MAX_LENGTH + 1]; /* padded with zeros */
        bool read_only;
        struct quota *quota;
    } items[MAX_TOKENS];
};

/* Errors never quote the file's text, which is secret. */
bool tokens_load(struct tokens *tokens, const char *path, size_t quota, struct error *error);
void tokens_free(struct tokens *tokens);
/* NULL if there is none. Compares in constant time, so that timing reveals nothing about the
 * tokens. */
const struct token *tokens_find(const struct tokens *tokens, const char *offered);
