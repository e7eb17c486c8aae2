#include "client/cli/formats/text/lines.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "client/cli/formats/text/number.h"

static const struct {
    const char *written, *plain;
} spellings[] = {
    {"\r\n", "\n"},  {"\r", "\n"},    {"\x1a", ""},    {"\ufeff", ""},  {"\u2212", "-"},
    {"\u00a0", " "}, {"\u202f", " "}, {"\uff08", "("}, {"\uff09", ")"},
};

/* Whether the no-break space between these may mark thousands, as in French. */
static bool parts_thousands(const char *text, const char *before, const char *after)
{
    const char *digits = before;
    while (digits > text && before - digits <= 3 && isdigit((unsigned char)digits[-1]))
        digits--;
    return digits < before && before - digits <= 3 && (digits == text || digits[-1] != '.') &&
           strspn(after, "0123456789") == 3;
}

static void make_plain(char *text)
{
    char *out = text;
    for (const char *in = text; *in;) {
        size_t count = *in >= ' ' && *in <= '~' ? 0 : sizeof spellings / sizeof *spellings, i = 0;
        while (i < count && strncmp(in, spellings[i].written, strlen(spellings[i].written)) != 0)
            i++;
        if (i == count) {
            *out++ = *in++;
            continue;
        }
        in += strlen(spellings[i].written);
        const char *plain = spellings[i].plain;
        plain = *plain == ' ' && parts_thousands(text, out, in) ? DOUBTFUL_SPACE : plain;
        out = mempcpy(out, plain, strlen(plain));
    }
    memcpy(out, "\n", 2);
}

char *lines_load(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    char *text = NULL, *roomy = NULL;
    /* It stops at a NUL, so a large binary file is refused at once. */
    ssize_t size = file ? getdelim(&text, &(size_t){0}, '\0', file) : -1;
    if (size < 0 && file && feof(file))
        location_say(FILE_AT(path), "it is empty");
    else if (size > 0 && !text[size - 1])
        location_say(FILE_AT(path), "it is binary or UTF-16 (byte %zd is 0), and not UTF-8 text",
                     size - 1);
    else if (size < 0 || ferror(file) || !(roomy = realloc(text, size + 2)))
        location_say(FILE_AT(path), "cannot read: %s", strerror(errno));
    if (file && file != stdin)
        fclose(file);
    if (roomy)
        make_plain(roomy);
    else
        free(text);
    return roomy;
}

const char *line_after(const char *line)
{
    return strchr(line, '\n') + 1;
}

static bool is_letter(char c)
{
    return isalpha((unsigned char)c) || (unsigned char)c > 127;
}

/* Whether one of the words, which have spaces between them, is the text. */
static bool is_among(const char *words, const char *text, size_t length)
{
    for (size_t size; (size = strcspn(words, " ")); words = skip_spaces(words + size))
        if (size == length && strncasecmp(words, text, length) == 0)
            return true;
    return false;
}

/* A spreadsheet's error begins with # too, and must not vanish as a comment. */
static bool is_comment_mark(const char *at)
{
    return *at == '#' &&
           !is_among("#N/A #DIV/0! #VALUE! #NUM! #REF! #NAME?", at, strcspn(at, " \t,;|\n"));
}

const char *line_comment(const char *line)
{
    line += strspn(line, " \t");
    bool marked = is_comment_mark(line) || *line == '%' || *line == '!' ||
                  !strncmp(line, "//", 2) || !strncmp(line, "```", 3);
    return marked ? line + strspn(line, "#%!/ ") : NULL;
}

bool comment_begins(const char *at)
{
    /* In "Sample #,I,Q" the mark is part of a name. */
    return is_comment_mark(at) && strchr(" \t,;|", at[-1]) &&
           !(at[-1] == ' ' && is_letter(at[-2]) && strchr("\t,;|", at[1]));
}

bool line_is_empty(const char *line)
{
    return line[strspn(line, " \t,;|\"")] == '\n' || line_comment(line);
}

size_t line_words(const char *line)
{
    size_t count = 0;
    for (const char *at = line; *at != '\n' && !comment_begins(at); at++) {
        /* East Asian keyboards type wide digits, and a row of them must not pass for a title. */
        if (!is_letter(*at) || (at > line && !strchr(" \t,;|\"'([", at[-1])) ||
            (strncmp(at, "\uff10", 3) >= 0 && strncmp(at, "\uff19", 3) <= 0))
            continue;
        const char *end = number_scan(at, '.', &(struct number){0});
        count += (!end || is_letter(*end)) &&
                 !is_among("na n/a null none", at, strcspn(at, " \t,;|\"\n"));
    }
    return count;
}

const char *enclosed_end(const char *at)
{
    const char *end = strchr("\"(", *at) ? strpbrk(at + 1, *at == '"' ? "\"\n" : "()\"\n") : at;
    return *end == (*at == '"' ? '"' : ')') ? end : at;
}

char line_separator(const char *line)
{
    char found = ',';
    for (const char *at = line + strspn(line, " \t"); *at != '\n' && !comment_begins(at); at++) {
        if (*at == ';' || *at == '|')
            return *at;
        /* Next to a comma or at the end, a tab is only padding. */
        const char *next = *at == '\t' && !strchr(" \t,", at[-1]) ? at + strspn(at, " \t") : ",";
        if (*next != ',' && *next != '\n' && !is_comment_mark(next))
            found = '\t';
        at = enclosed_end(at);
    }
    return found;
}

bool has_word(const char *string, const char *words)
{
    for (const char *end; *string; string = end + (end == string)) {
        for (end = string; is_letter(*end);)
            end++;
        if (is_among(words, string, end - string))
            return true;
    }
    return false;
}
