/* Reads a client's token from a file. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/connection/conn.h"
#include "proto/secret_file.h"

enum { LONGEST_FILE = 1 << 20 };

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf", SPACE[] = " \t\r\n";

/* The first word that is not in a comment, so that the server's own file will do. */
static char *first_word(char *text)
{
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    while (*(text += strspn(text, SPACE)) == '#')
        text += strcspn(text, "\r\n");
    text[strcspn(text, SPACE)] = '\0';
    return text;
}

static c32_status read_token(c32_conn *conn, FILE *file)
{
    char *text = calloc(1, LONGEST_FILE + 1);
    if (!text)
        return fail_no_memory();
    size_t size = fread(text, 1, LONGEST_FILE, file);
    c32_status status = C32_OK;
    const char *token;
    if (ferror(file))
        status = fail(C32_IO, "%m");
    else if (strlen(text) < size)
        status = fail(C32_INVALID, "it is binary or UTF-16, and not UTF-8 text");
    else if (!*(token = first_word(text)))
        status = fail(C32_INVALID, "there is no token in it");
    else
        c32_conn_set_token(conn, token);
    free(text);
    return status;
}

c32_status c32_conn_set_token_file(c32_conn *conn, const char *path)
{
    FILE *file = secret_file_open(path, failure_last());
    c32_status status = file ? read_token(conn, file) : (c32_status)failure_last()->status;
    if (file)
        fclose(file);
    if (status)
        error_prefix(failure_last(), "token file %s", path);
    return status;
}
