#include "client/lib/base/position.h"

#include <stdio.h>
#include <string.h>

enum { CONTEXT_BYTES = 48 }; /* shown on each side of the position, if its line is long */

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static int count_characters(const char *start, const char *end)
{
    int count = 0;
    for (; start < end; start++)
        count += !continues_character(*start);
    return count;
}

void position_append(struct position position, struct error *error)
{
    if (!position.text)
        return;
    int line = 1;
    const char *line_start = position.text;
    for (const char *c = position.text; c < position.at; c++)
        if (*c == '\n' || (*c == '\r' && c[1] != '\n')) {
            line++;
            line_start = c + 1;
        }
    const char *line_end = position.at + strcspn(position.at, "\r\n");
    const char *start =
        position.at - line_start > CONTEXT_BYTES ? position.at - CONTEXT_BYTES : line_start;
    const char *end =
        line_end - position.at > CONTEXT_BYTES ? position.at + CONTEXT_BYTES : line_end;
    while (start < position.at && continues_character(*start))
        start++;
    while (end > position.at && continues_character(*end))
        end--;

    /* Tabs would shift the caret, and other control characters could drive the terminal. */
    char shown[2 * CONTEXT_BYTES + 1] = "";
    for (const char *c = start; c < end; c++)
        shown[c - start] = (unsigned char)*c < ' ' ? ' ' : *c;

    const char *cut = start > line_start ? "..." : "";
    size_t used = strlen(error->text);
    snprintf(error->text + used, sizeof error->text - used,
             "\n  at line %d, column %d:\n    %s%s%s\n    %*s^", line,
             count_characters(line_start, position.at) + 1, cut, shown, end < line_end ? "..." : "",
             (int)strlen(cut) + count_characters(start, position.at), "");
}
