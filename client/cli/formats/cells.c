#include "client/cli/formats/cells.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "client/cli/formats/number.h"

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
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
static bool ends_line(const char *at)
{
    return *at == '\n' || (*at == '#' && !is_among("#N/A #DIV/0! #VALUE! #NUM! #REF! #NAME?", at,
                                                   strcspn(at, " \t,;|\n")));
}

/* ---- Cells ---- */

/* Past a quoted or bracketed stretch, or else past one character. */
static const char *step(const char *at)
{
    const char *end = *at == '"'   ? strpbrk(at + 1, "\"\n")
                      : *at == '(' ? strpbrk(at + 1, "()\n")
                                   : NULL;
    return end && *end == (*at == '"' ? '"' : ')') ? end + 1 : at + 1;
}

static const char *cell_end(const char *at, struct dialect dialect)
{
    bool spaced = dialect.separator == ' ';
    const char *end = spaced ? number_scan(at, dialect.decimal, &(struct number){0}) : NULL;
    for (end = end ? end : at; *end != dialect.separator && !(spaced && is_blank(*end));
         end = step(end))
        if (*end == '\n' || (end > at && is_blank(end[-1]) && ends_line(end)))
            break;
    return end;
}

bool cell_next(const char **at, struct dialect dialect, struct cell *cell)
{
    const char *start = *at, *ahead = start;
    while (is_blank(*ahead) || *ahead == dialect.separator)
        ahead++;
    if (ends_line(ahead))
        return false;
    while (is_blank(*start) && (*start == ' ' || dialect.separator != '\t'))
        start++;
    const char *end = cell_end(start, dialect);
    *at = end + (*end == dialect.separator);
    bool quoted = end - start > 1 && (*start == '"' || *start == '\'');
    while (end > start && is_blank(end[-1]))
        end--;
    if (quoted && end - start > 1 && end[-1] == *start) {
        start = skip_spaces(start + 1);
        for (end--; end > start && is_blank(end[-1]);)
            end--;
    }
    *cell = (struct cell){start, end - start < INT_MAX ? (int)(end - start) : INT_MAX};
    return true;
}

size_t cells_count(const char *line, struct dialect dialect)
{
    size_t count = 0;
    for (struct cell cell; cell_next(&line, dialect, &cell);)
        count++;
    return count;
}

/* ---- Lines ---- */

const char *line_comment(const char *line)
{
    line += strspn(line, " \t");
    bool marked = *line == '#' ? ends_line(line)
                               : *line == '%' || *line == '!' || !strncmp(line, "//", 2) ||
                                     !strncmp(line, "```", 3);
    return marked ? line + strspn(line, "#%!/ ") : NULL;
}

bool line_is_empty(const char *line)
{
    return line[strspn(line, " \t,;|\"")] == '\n' || line_comment(line);
}

/* U+FF10 to U+FF19, which East Asian keyboards type. A row of them must not pass for a title. */
static bool is_wide_digit(const char *at)
{
    return strncmp(at, "\uff10", 3) >= 0 && strncmp(at, "\uff19", 3) <= 0;
}

bool line_has_words(const char *line)
{
    for (const char *at = line; *at != '\n' && !(at > line && is_blank(at[-1]) && ends_line(at));
         at++) {
        if (!is_letter(*at) || is_wide_digit(at) || (at > line && !strchr(" \t,;|\"'([", at[-1])))
            continue;
        const char *end = number_scan(at, '.', &(struct number){0});
        if ((!end || is_letter(*end)) &&
            !is_among("na n/a null none", at, strcspn(at, " \t,;|\"\n")))
            return true;
    }
    return false;
}

char line_separator(const char *line)
{
    char found = 0;
    for (const char *at = line + strspn(line, " \t"); !ends_line(at); at = step(at)) {
        if (*at == ';' || *at == '|')
            return *at;
        /* Next to a comma or at the end, a tab is only padding. */
        const char *next = *at == '\t' && !is_blank(at[-1]) ? at + strspn(at, " \t") : NULL;
        if (next && at[-1] != ',' && *next != ',' && !ends_line(next))
            found = '\t';
    }
    return found;
}

/* ---- Headers ---- */

/* Whether a word of the cell, such as "Re" of "Re(S11) [V]", is one of these. */
static bool has_word(struct cell cell, const char *words)
{
    for (int at = 0, length; at < cell.length; at += length + 1) {
        for (length = 0; at + length < cell.length && is_letter(cell.start[at + length]);)
            length++;
        if (is_among(words, cell.start + at, length))
            return true;
    }
    return false;
}

static void choose_by_names(const char *header, struct dialect dialect, const char *const names[2],
                            struct choice *choice)
{
    int counts[2] = {0}, *columns[2] = {choice->real, choice->imag};
    struct cell cell;
    for (int column = 0; cell_next(&header, dialect, &cell); column++) {
        bool real = has_word(cell, names[0]), imag = has_word(cell, names[1]);
        if (real != imag && counts[imag]++ < MOST_PAIRS)
            columns[imag][counts[imag] - 1] = column;
    }
    choice->pairs = counts[0] == counts[1] && counts[0] <= MOST_PAIRS ? counts[0] : 0;
}

static int find_column(const char *name, size_t length, const char *header, struct dialect dialect)
{
    if (length && length < 10 && strspn(name, "0123456789") == length)
        return (int)strtol(name, NULL, 10) - 1;
    struct cell cell;
    for (int column = 0; header && cell_next(&header, dialect, &cell); column++)
        if ((size_t)cell.length == length && strncasecmp(cell.start, name, length) == 0)
            return column;
    return NO_COLUMN;
}

bool columns_choose(const char *option, const char *header, struct dialect dialect,
                    struct choice *choice)
{
    static const char *const names[][2] = {
        {"real re", "imag imaginary im"}, {"i", "q"}, {"inphase phase", "quadrature"}};
    static const char *const initials[2] = {"r", "i"};
    choice->pairs = 0;
    if (!option) {
        for (size_t i = 0; header && !choice->pairs && i < sizeof names / sizeof *names; i++)
            choose_by_names(header, dialect, names[i], choice);
        if (header && !choice->pairs) {
            /* Among other columns, R and I are as likely a resistance and a current. */
            choose_by_names(header, dialect, initials, choice);
            if (2 * (size_t)choice->pairs != cells_count(header, dialect))
                choice->pairs = 0;
        }
        return true;
    }
    const char *plus = strchrnul(option, '+');
    choice->pairs = 1;
    choice->real[0] = find_column(option, plus - option, header, dialect);
    choice->imag[0] = *plus ? find_column(plus + 1, strlen(plus + 1), header, dialect) : NO_COLUMN;
    return choice->real[0] != NO_COLUMN && (!*plus || choice->imag[0] != NO_COLUMN);
}
