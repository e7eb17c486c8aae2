#include "client/cli/formats/text/cells.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "client/cli/formats/text/lines.h"
#include "client/cli/formats/text/number.h"

enum { OPTIONS = CSV_REPALL_NL | CSV_EMPTY_IS_NULL };
/* libcsv is given this for a separator within (1,2) or 1 + 2i. lines_load leaves none in a text. */
static const char HIDDEN_SEPARATOR = '\x1a';

static void add_cell(void *bytes, size_t size, void *context)
{
    struct row *row = context;
    const char *text = bytes ? bytes : "", *cell = row->end;
    if (!bytes && row->dialect.separator == ' ')
        return;
    size_t quoted = size > 1 && text[0] == '\'' && text[size - 1] == '\'';
    for (size_t i = quoted; i + quoted < size; i++)
        if (text[i] != '\n' && (row->end > cell || text[i] != ' '))
            *row->end++ = text[i] == HIDDEN_SEPARATOR ? row->dialect.separator : text[i];
    while (row->end > cell && isblank((unsigned char)row->end[-1]))
        row->end--;
    *row->end++ = '\0';
    row->total++;
    row->count = *cell ? row->total : row->count;
}

static void end_row(int terminator, void *row)
{
    ((struct row *)row)->ended = terminator;
}

static bool feed(struct row *row, const char *bytes, size_t size)
{
    return csv_parse(&row->parser, bytes, size, add_cell, end_row, row) == size;
}

bool row_init(struct row *row, size_t text_bytes)
{
    *row = (struct row){.cells = malloc(text_bytes + 1)};
    csv_init(&row->parser, OPTIONS);
    csv_set_blk_size(&row->parser, text_bytes + 1);
    return row->cells && feed(row, " ", 1); /* which makes the library allocate */
}

void row_free(struct row *row)
{
    csv_free(&row->parser);
    free(row->cells);
}

void row_split(struct row *row, const char *line, struct dialect dialect, size_t needed)
{
    *row = (struct row){row->cells, row->cells, .dialect = dialect, .parser = row->parser};
    csv_set_delim(&row->parser, dialect.separator);
    csv_set_opts(&row->parser, OPTIONS);
    bool spaced = dialect.separator == ' ';
    const char *at = line, *joined_to = line;
    for (size_t size; *at && feed(row, at, size = strcspn(at, " \t,;|(#\n")); at++) {
        const char *end = spaced ? number_scan(at, dialect.decimal, &(struct number){0}) : NULL;
        at += size;
        end = *at == '(' ? enclosed_end(at) : end;
        joined_to = end && end > joined_to ? end : joined_to;
        /* A newline ends the row, unless it is within quotes. There add_cell drops it. */
        if (*at == '\n' || (row->total + 1 >= needed && comment_begins(at)))
            feed(row, "\n", 1);
        const char *mark = *at == '\n' || (*at == '\t' && spaced) ? " " : at;
        if (row->ended ||
            !feed(row, *mark == dialect.separator && at < joined_to ? &HIDDEN_SEPARATOR : mark, 1))
            break;
        if (*at == '\n') /* a stray quote must not swallow the rows up to the next one */
            csv_set_opts(&row->parser, OPTIONS | CSV_STRICT);
    }
    csv_fini(&row->parser, NULL, NULL, NULL);
    if (row->ended) {
        row->next = line_after(at);
        return;
    }
    csv_set_quote(&row->parser, '\0');
    row_split(row, line, dialect, needed);
    csv_set_quote(&row->parser, '"');
    row->ended = false;
}

static int choose_by_names(const struct row *header, const char *real_names, const char *imag_names,
                           struct choice *choice)
{
    int counts[2] = {0}, *columns[2] = {choice->real, choice->imag};
    const char *cell = header->cells;
    for (size_t column = 0; column < header->count; column++, cell = cell_after(cell)) {
        bool real = has_word(cell, real_names), imag = has_word(cell, imag_names);
        if (real != imag && counts[imag]++ < MOST_PAIRS)
            columns[imag][counts[imag] - 1] = (int)column;
    }
    return choice->pairs = counts[0] == counts[1] && counts[0] <= MOST_PAIRS ? counts[0] : 0;
}

static int find_column(const struct row *header, const char *name, size_t length)
{
    if (length && length < 10 && strspn(name, "0123456789") == length)
        return (int)strtol(name, NULL, 10) - 1;
    const char *cell = header->cells;
    for (size_t column = 0; column < header->count; column++, cell = cell_after(cell))
        if (strlen(cell) == length && strncasecmp(cell, name, length) == 0)
            return (int)column;
    return NO_COLUMN;
}

bool header_choose(const struct row *header, const char *option, struct choice *choice)
{
    if (!option) {
        /* Among other columns, R and I are as likely a resistance and a current. */
        if (!choose_by_names(header, "real re", "imag imaginary im", choice) &&
            !choose_by_names(header, "i", "q", choice) &&
            !choose_by_names(header, "inphase phase", "quadrature", choice) &&
            2 * (size_t)choose_by_names(header, "r", "i", choice) != header->count)
            choice->pairs = 0;
        return true;
    }
    const char *plus = strchrnul(option, '+');
    choice->real[0] = find_column(header, option, plus - option);
    choice->imag[0] = *plus ? find_column(header, plus + 1, strlen(plus + 1)) : NO_COLUMN;
    choice->pairs = choice->real[0] != NO_COLUMN && (!*plus || choice->imag[0] != NO_COLUMN);
    return choice->pairs;
}
