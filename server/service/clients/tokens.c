#include "server/service/clients/tokens.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "proto/secret_file.h"

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf", SPACE[] = " \t\r\n";

static bool is_plain(const char *text)
{
    while (*text > ' ' && *text <= '~')
        text++;
    return !*text;
}

static bool add_line(struct tokens *tokens, char *line, struct error *error)
{
    char *rest;
    const char *text = strtok_r(line, SPACE, &rest);
    if (!text || text[0] == '#')
        return true;
    size_t length = strlen(text);
    if (length < TOKEN_MIN_LENGTH || length > TOKEN_MAX_LENGTH || !is_plain(text))
        return error_set(error, STATUS_INVALID,
                         "a token is %d to %d printable ASCII characters, with no space",
                         TOKEN_MIN_LENGTH, TOKEN_MAX_LENGTH);
    if (strcasestr(text, "read-only") || strcasestr(text, "read-write"))
        return error_set(error, STATUS_INVALID, "a space must part the token from its access");

    const char *word = strtok_r(NULL, SPACE, &rest);
    bool read_only = word && strcasecmp(word, "read-only") == 0;
    if (read_only || (word && strcasecmp(word, "read-write") == 0))
        word = strtok_r(NULL, SPACE, &rest);
    if (word && word[0] != '#')
        return error_set(error, STATUS_INVALID, "only read-write or read-only may follow a token");
    if (tokens_find(tokens, text))
        return error_set(error, STATUS_INVALID, "this token is on an earlier line too");
    if (tokens->count == MAX_TOKENS)
        return error_set(error, STATUS_LIMIT, "there are more than %d tokens", MAX_TOKENS);

    struct token *token = &tokens->items[tokens->count++];
    memcpy(token->text, text, length);
    token->read_only = read_only;
    return true;
}

static bool add_lines(struct tokens *tokens, FILE *file, struct error *error)
{
    char *line = NULL;
    size_t size = 0;
    bool ok = true;
    ssize_t length;
    for (int number = 1; ok && (length = getline(&line, &size, file)) > 0; number++) {
        size_t mark = strlen(BYTE_ORDER_MARK);
        if (strlen(line) != (size_t)length || strcspn(line, "\r") + 2 < (size_t)length)
            ok = error_set(error, STATUS_INVALID, "save the file as UTF-8, with LF or CRLF lines");
        else
            ok = add_line(tokens, line + (strncmp(line, BYTE_ORDER_MARK, mark) ? 0 : mark), error);
        if (!ok)
            error_prefix(error, "line %d", number);
    }
    if (ok && ferror(file))
        ok = error_set(error, STATUS_IO, "%m");
    free(line);
    return ok && (tokens->count || error_set(error, STATUS_INVALID, "it has no token"));
}

bool tokens_load(struct tokens *tokens, const char *path, size_t quota, struct error *error)
{
    FILE *file = secret_file_open(path, error);
    bool ok = file && add_lines(tokens, file, error);
    if (file)
        fclose(file);
    if (!ok)
        error_prefix(error, "token file %s", path);
    for (int i = 0; ok && i < tokens->count; i++)
        ok = (tokens->items[i].quota = quota_new(quota)) ||
             error_set(error, STATUS_NO_MEMORY, "out of host memory");
    return ok;
}

void tokens_free(struct tokens *tokens)
{
    while (tokens->count)
        refcount_release(tokens->items[--tokens->count].quota);
}

const struct token *tokens_find(const struct tokens *tokens, const char *offered)
{
    /* A token that is too long cannot match: it fills the last byte, which is zero in all. */
    char padded[TOKEN_MAX_LENGTH + 1] = {0};
    memcpy(padded, offered, strnlen(offered, sizeof padded));
    unsigned number = 0; /* of the match, from 1 */
    for (int i = 0; i < tokens->count; i++) {
        unsigned char difference = 0;
        for (size_t at = 0; at < sizeof padded; at++)
            difference |= padded[at] ^ tokens->items[i].text[at];
        number |= (unsigned)(i + 1) & (difference - 1U) >> 8;
    }
    return number ? &tokens->items[number - 1] : NULL;
}
