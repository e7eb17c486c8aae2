#include "client/cli/formats/text/table.h"

#include <errno.h>
#include <string.h>

#include "client/cli/formats/text/cells.h"
#include "client/cli/formats/text/lines.h"
#include "client/cli/formats/text/number.h"

struct text {
    const struct location *location;
    bool whole;
    struct row *row;
    const char *start, *data;
    const char *header; /* the last line before the data, or NULL */
    bool header_is_comment;
    const char
        *suspect_row; /* a line just before the data that may be a row with a note, or NULL */
    char separator;
};

/* One attempt to parse the text, in one dialect. */
struct parse_attempt {
    const struct text *text;
    struct dialect dialect;
    struct choice choice;
    size_t width, least_width; /* cells in a row: those after the chosen columns may be missing */
    bool named;                /* the header has as many cells as a row */
    struct table table;
    size_t room;
    const char *line;           /* the line being parsed */
    const char *doubtful_comma; /* the first line with a number such as 1,234 */
    bool sure_comma;
    char why[160]; /* empty if it succeeded */
    bool ragged;   /* it failed for the number of cells */
};

/* Complains of a line, and shows its start if `quote` is set. */
static bool refuse(const struct text *text, const char *line, bool quote, const char *why)
{
    long number = 1;
    for (const char *at = text->start; at < line; at++)
        number += *at == '\n';
    int shown = strcspn(line, "\n") < 40 ? (int)strcspn(line, "\n") : 40;
    return quote ? complain(text->location, "line %ld: '%.*s' %s", number, shown, line, why)
                 : complain(text->location, "line %ld: %s", number, why);
}

#define fail(reading, ...) (snprintf((reading)->why, sizeof(reading)->why, __VA_ARGS__), false)

/* The row's first cell that is a number, or that is not. NULL if there is none. */
static const char *find_cell(const struct row *row, bool numeric)
{
    const char *cell = row->cells;
    for (size_t i = 0; i < row->count; i++, cell = cell_after(cell))
        if (number_is(cell, row->dialect.decimal, &(struct number){0}) == numeric)
            return cell;
    return NULL;
}

static bool begins_with_number(const char *line)
{
    const char *end = number_scan(line + strspn(line, " \t"), '.', &(struct number){0});
    return end && strchr(" \t,;|", *end);
}

static bool is_empty_or_ruler(const char *line)
{
    return line_is_empty(line) || line[strspn(line, "-=_*+|,;: \t")] == '\n';
}

/* Splits the header, which may be NULL, and picks columns by it. */
static bool choose(const struct text *text, const char *header, char separator,
                   struct choice *choice)
{
    row_split(text->row, header ? header : "\n", (struct dialect){separator, '.'}, 0);
    return header_choose(text->row, text->location->columns, choice);
}

/* The separator with which the line is a row of numbers, or else 0. Under a header that picks
 * columns, the others may hold anything, even another separator. */
static char row_separator(const struct text *text, const char *line)
{
    const char own = line_separator(line), *header = text->header;
    const char separators[] = {header ? line_separator(header) : own, own, ' '};
    struct row *row = text->row;
    for (int i = 0; i < (text->location->columns ? 2 : 3); i++) {
        struct choice choice;
        if (!choose(text, header, separators[i], &choice) || !choice.pairs)
            continue;
        size_t names = row->count, column = choice.real[0];
        row_split(row, line, (struct dialect){separators[i], '.'}, column + 1);
        const char *cell = row->cells;
        if (column >= row->count || (separators[i] == ' ' && names != row->count))
            continue;
        while (column--)
            cell = cell_after(cell);
        if (number_is(cell, '.', &(struct number){0}) || number_is(cell, ',', &(struct number){0}))
            return separators[i];
    }
    return line_words(line) ? 0 : own;
}

/* Takes the cell as the whole entry, or as one part of it. */
static bool take_cell(struct parse_attempt *reading, const char *cell, int column,
                      union entry *entry, double *part)
{
    struct number number;
    if (!*cell)
        return fail(reading, "column %d is empty: write nan for a missing value", column + 1);
    if (!number_is(cell, reading->dialect.decimal, &number))
        return fail(reading, "'%.40s' in column %d is not a number%s", cell, column + 1,
                    strstr(cell, DOUBTFUL_SPACE) ? ": its no-break space may mark thousands" : "");
    if (number.overflows)
        return fail(reading, "'%.40s' is too large for float64", cell);
    if (number.doubtful_comma && !reading->doubtful_comma)
        reading->doubtful_comma = reading->line;
    reading->sure_comma |= number.sure_comma;
    reading->table.complex |= number.complex || part;
    if (part) {
        *part = number.value.real;
        return !number.complex ||
               fail(reading, "column %d is one part, but has a complex number", column + 1);
    }
    entry->sample = number.value;
    if (!reading->text->whole)
        return true;
    char *end;
    errno = 0;
    entry->whole = strtoll(cell, &end, 10);
    return (!errno && !*end) || fail(reading, "'%.40s' is no int64", cell);
}

static bool take_chosen(struct parse_attempt *reading, const char *cell, int column,
                        union entry *row)
{
    const struct choice *choice = &reading->choice;
    bool good = choice->pairs || take_cell(reading, cell, column, &row[column], NULL);
    for (int i = 0; good && i < choice->pairs; i++) {
        double *real = choice->imag[i] == NO_COLUMN ? NULL : &row[i].sample.real;
        good = (column != choice->real[i] || take_cell(reading, cell, column, row, real)) &&
               (column != choice->imag[i] ||
                take_cell(reading, cell, column, row, &row[i].sample.imag));
    }
    return good;
}

static bool read_row(struct parse_attempt *reading)
{
    struct table *table = &reading->table;
    struct row *row = reading->text->row;
    size_t used = table->rows * table->columns;
    if (used + table->columns > reading->room) {
        reading->room = 2 * used + table->columns;
        union entry *grown = reallocarray(table->entries, reading->room, sizeof *grown);
        if (!grown)
            return fail(reading, "out of memory");
        table->entries = grown;
    }
    row_split(row, reading->line, reading->dialect,
              reading->choice.pairs ? reading->least_width : 0);
    if (!row->ended)
        return fail(reading, "a quoted cell is not closed, or has text after its last quote");
    const char *cell = row->cells;
    for (size_t i = 0; i < row->count; i++, cell = cell_after(cell)) {
        if ((reading->ragged = i == reading->width))
            return fail(reading, "it has more than the %zu columns before it", i);
        if (!take_chosen(reading, cell, (int)i, table->entries + used))
            return false;
    }
    if ((reading->ragged = row->count < reading->least_width))
        return fail(reading, "column %zu is missing", row->count + 1);
    if (table->rows && !strcasecmp(row->cells, "total") && !row->next[strspn(row->next, "\n")])
        return fail(reading, "it may be a total or a sample: if it is no data, begin it with #");
    table->rows++;
    return true;
}

static bool read_header(struct parse_attempt *reading)
{
    const struct text *text = reading->text;
    const char *option = text->location->columns;
    struct choice *choice = &reading->choice;
    struct row *row = text->row;
    reading->line = text->header ? text->header : text->data;
    if (!choose(text, text->header, reading->dialect.separator, choice))
        return fail(reading, "it has no columns=%.60s", option);
    size_t names = row->count, chosen = 0;
    for (int i = 0; i < choice->pairs; i++)
        chosen = 1 + (choice->real[i] > choice->imag[i] ? choice->real[i] : choice->imag[i]);
    row_split(row, reading->line = text->data, reading->dialect, chosen);
    /* A title may mention real and imaginary parts too, but its words are not column names. */
    bool prose = text->header_is_comment || reading->dialect.separator == ' ';
    reading->named = names == row->count ||
                     (names > row->count && !prose && (choice->pairs || names == row->total));
    if (!reading->named && !option && choice->pairs) {
        if (!prose)
            return fail(reading, "it has %zu columns, and its header %zu", row->count, names);
        choice->pairs = 0;
    }
    size_t width = reading->width = reading->named ? names : row->count;
    reading->least_width = choice->pairs && (reading->named || chosen > width) ? chosen : width;
    reading->table.columns = choice->pairs ? choice->pairs : (int64_t)width;
    if (!width || !reading->named || text->header_is_comment || choice->pairs)
        return width || fail(reading, "it has no numbers");
    /* A first row with a typing error must not be taken for a header. */
    row_split(row, reading->line = text->header, reading->dialect, 0);
    return !find_cell(row, true) || !find_cell(row, false) ||
           fail(reading, "'%.40s' is not a number: if this line is no data, begin it with #",
                find_cell(row, false));
}

/* Accepts a line that failed to parse if it is a trailer (END or a remark) and no row follows. A
 * lone word could be a bad value, and a label before empty cells is a row of missing values. */
static bool pass_trailer(struct parse_attempt *reading)
{
    const struct row *row = reading->text->row;
    const char *line = reading->line, *first = row->cells;
    size_t width = reading->width, words = reading->named && width > 1 && row->count == 1 ? 1 : 2;
    for (size_t i = 1; i < row->count && !*first; i++)
        first++;
    bool end = row->count && has_word(first, "end eof") && !find_cell(row, true);
    bool alone = row->dialect.separator == ' '
                     ? row->count != width
                     : row->count == 1 && (row->total != width || !reading->choice.pairs);
    bool remark = alone && line_words(line) >= words && !begins_with_number(line);
    if (!reading->table.rows || !row->ended || (!end && !remark))
        return false;
    while (*(line = line_after(line)))
        if (!is_empty_or_ruler(line) && row_separator(reading->text, line))
            return fail(reading, "the table ends here, and a second one follows: keep only one");
    *reading->why = '\0';
    return true;
}

static struct parse_attempt read_as(const struct text *text, struct dialect dialect)
{
    struct parse_attempt reading = {text, .dialect = dialect};
    bool good = read_header(&reading);
    for (const char *line = text->data; good && *line;) {
        bool empty = line_is_empty(reading.line = line);
        if (!empty && !(good = read_row(&reading)))
            pass_trailer(&reading);
        line = empty ? line_after(line) : text->row->next;
    }
    return reading;
}

/* The header is the last line before the data, unless an earlier one names the parts: a line of
 * units or a comment may come between. */
static void find_data(struct text *text)
{
    const char *option = text->location->columns;
    bool names_parts = false, by_number = option && strchr("123456789", *option);
    for (const char *next = text->start; *(text->data = next);) {
        const char *comment = line_comment(next), *line = comment ? comment : next;
        next = line_after(line);
        if (is_empty_or_ruler(line))
            continue;
        if (!comment && (text->separator = row_separator(text, line)))
            return;
        struct choice choice;
        bool names = choose(text, line, line_separator(line), &choice) && choice.pairs;
        next = comment ? next : text->row->next;
        bool like_a_row =
            names ? by_number && begins_with_number(line) && text->row->count > 1
                  : begins_with_number(line) || (names_parts && find_cell(text->row, true));
        if (!comment)
            text->suspect_row = !like_a_row ? NULL : text->suspect_row ? text->suspect_row : line;
        if (comment && text->header && !text->header_is_comment)
            continue;
        if (names || !names_parts || (text->header_is_comment && !comment)) {
            text->header = line;
            text->header_is_comment = comment;
            names_parts = names;
        }
    }
}

/* Of two attempts, keeps the one that succeeded, or else got further. False if the text is
 * ambiguous: 1,5 is one number or two. */
static bool prefer(struct parse_attempt *best, struct parse_attempt other)
{
    bool settled = best->dialect.separator != other.dialect.separator &&
                   (best->choice.pairs || (best->named && best->width > 1));
    bool open = *best->why && !(settled && best->named);
    /* With rows of both one and two cells, a comma could be either a separator or a decimal
     * mark. */
    bool unique = !best->text || *other.why ||
                  (open ? !best->ragged || best->text->location->decimal
                        : other.width == best->width || settled);
    bool better = !best->text || (open && (!*other.why || other.table.rows > best->table.rows));
    free((better ? best : &other)->table.entries);
    *best = better ? other : *best;
    return unique;
}

static bool read_text(struct text *text, struct table *table)
{
    find_data(text);
    if (!*text->data)
        return !text->header || text->header_is_comment ||
               complain(text->location, "it has no row of plain numbers: if some columns have "
                                        "words, add ,columns=A or ,columns=A+B");
    char decimal = text->location->decimal;
    const char separators[] = {text->separator, text->separator == ',' ? ' ' : '\0', '\0'};
    bool commas = strchr(text->data, ','), unique = true;
    struct parse_attempt best = {0};
    for (const char *separator = separators; *separator; separator++)
        for (const char *mark = ".,"; *mark; mark++) {
            bool possible = decimal ? *mark == decimal : *mark == '.' || commas;
            /* Between commas, a decimal comma needs quotes. */
            bool splits =
                *separator != ',' || (commas && (*mark == '.' || strchr(text->data, '"')));
            if (possible && splits)
                unique &= prefer(&best, read_as(text, (struct dialect){*separator, *mark}));
        }
    *table = best.table;
    if (*best.why)
        return refuse(text, best.line, false, best.why);
    if (text->suspect_row)
        return refuse(text, text->suspect_row, true,
                      "may be a title or a row: put # before what is no data");
    if (!unique)
        return refuse(text, text->data, true,
                      "may be two columns or have a decimal comma: add ,decimal=point or "
                      ",decimal=comma");
    return !best.doubtful_comma || best.sure_comma || decimal || best.dialect.separator == ';' ||
           refuse(text, best.doubtful_comma, true,
                  "has a comma that may mark thousands: remove such commas, or add ,decimal=comma");
}

bool table_parse(const struct location *location, const char *start, bool whole,
                 struct table *table)
{
    struct row row;
    struct text text = {location, whole, &row, .start = start};
    *table = (struct table){0};
    bool good = row_init(&row, strlen(start)) ? read_text(&text, table)
                                              : complain(location, "out of memory");
    row_free(&row);
    return good;
}
