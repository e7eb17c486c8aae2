#include "client/cli/formats/table.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/formats/cells.h"
#include "client/cli/formats/lines.h"
#include "client/cli/formats/number.h"

enum { SHOWN_BYTES = 40 };

struct text {
    const struct location *location;
    bool whole;
    const char *start, *data;
    const char *header; /* the last line before the data, or NULL */
    bool header_is_comment;
    const char *slip; /* a line just before the data that may be a row with a note, or NULL */
};

/* An attempt at the text, in one dialect. */
struct reading {
    const struct text *text;
    struct dialect dialect;
    struct choice choice;
    size_t width; /* cells in a line */
    bool named;   /* the header has as many */
    struct table table;
    size_t room;
    const char *doubtful_comma;
    bool sure_comma;
    const char *failed_at; /* NULL if it succeeded */
    char why[160];
    bool ragged; /* it failed for the number of cells */
};

static long count_of(char wanted, const char *from, const char *to)
{
    long count = 0;
    for (; from < to; from++)
        count += *from == wanted;
    return count;
}

static long line_number(const struct text *text, const char *at)
{
    return 1 + count_of('\n', text->start, at);
}

static int shown(ptrdiff_t length)
{
    return length < SHOWN_BYTES ? (int)length : SHOWN_BYTES;
}

__attribute__((format(printf, 3, 4))) static bool fail(struct reading *reading, const char *at,
                                                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reading->why, sizeof reading->why, format, arguments);
    va_end(arguments);
    reading->failed_at = at;
    return false;
}

/* ---- Rows ---- */

static bool is_number(struct cell cell, struct dialect dialect, struct number *number)
{
    return number_scan(cell.start, dialect.decimal, number) == cell.start + cell.length;
}

static bool read_cell(struct reading *reading, struct cell cell, int column, struct number *number)
{
    if (!cell.length)
        return fail(reading, cell.start, "column %d is empty: write nan for a missing value",
                    column + 1);
    if (!is_number(cell, reading->dialect, number))
        return fail(reading, cell.start, "'%.*s' in column %d is not a number%s",
                    shown(cell.length), cell.start, column + 1,
                    memmem(cell.start, cell.length, DOUBTFUL_SPACE, strlen(DOUBTFUL_SPACE))
                        ? ": its no-break space may mark thousands"
                        : "");
    if (number->overflows)
        return fail(reading, cell.start, "'%.*s' is too large for float64", shown(cell.length),
                    cell.start);
    if (number->doubtful_comma && !reading->doubtful_comma)
        reading->doubtful_comma = cell.start;
    reading->sure_comma |= number->sure_comma;
    return true;
}

static bool take_cell(struct reading *reading, struct cell cell, int column, union entry *entry)
{
    struct number number = {0};
    if (!read_cell(reading, cell, column, &number))
        return false;
    entry->sample = number.value;
    reading->table.complex |= number.complex;
    if (!reading->text->whole)
        return true;
    char *end;
    errno = 0;
    entry->whole = strtoll(cell.start, &end, 10);
    return (!errno && end == cell.start + cell.length) ||
           fail(reading, cell.start, "'%.*s' is no int64", shown(cell.length), cell.start);
}

static bool take_part(struct reading *reading, struct cell cell, int column, double *part)
{
    struct number number = {0};
    if (!read_cell(reading, cell, column, &number))
        return false;
    *part = number.value.real;
    reading->table.complex = true;
    return !number.complex ||
           fail(reading, cell.start, "column %d is one part, but has a complex number", column + 1);
}

static bool take_chosen(struct reading *reading, struct cell cell, int column, union entry *row)
{
    const struct choice *choice = &reading->choice;
    if (!choice->pairs)
        return take_cell(reading, cell, column, &row[column]);
    if (choice->imag[0] == NO_COLUMN)
        return column != choice->real[0] || take_cell(reading, cell, column, row);
    for (int i = 0; i < choice->pairs; i++)
        if ((column == choice->real[i] && !take_part(reading, cell, column, &row[i].sample.real)) ||
            (column == choice->imag[i] && !take_part(reading, cell, column, &row[i].sample.imag)))
            return false;
    return true;
}

/* The cells that a row must have. Those after the chosen columns may be empty. */
static size_t least_width(const struct reading *reading)
{
    const struct choice *choice = &reading->choice;
    if (!choice->pairs)
        return reading->width;
    int real = choice->real[choice->pairs - 1], imag = choice->imag[choice->pairs - 1];
    size_t chosen = 1 + (size_t)(real > imag ? real : imag);
    return reading->named || chosen > reading->width ? chosen : reading->width;
}

static bool read_row(struct reading *reading, const char *line)
{
    struct table *table = &reading->table;
    size_t used = table->rows * table->columns, count = 0;
    if (used + table->columns > reading->room) {
        reading->room = 2 * used + table->columns;
        union entry *grown = reallocarray(table->entries, reading->room, sizeof *grown);
        if (!grown)
            return fail(reading, line, "out of memory");
        table->entries = grown;
    }
    for (struct cell cell; cell_next(&line, reading->dialect, &cell); count++) {
        if ((reading->ragged = count == reading->width))
            return fail(reading, cell.start, "it has more than the %zu columns before it", count);
        if (!take_chosen(reading, cell, (int)count, table->entries + used))
            return false;
    }
    if ((reading->ragged = count < least_width(reading)))
        return fail(reading, line, "column %zu is missing", count + 1);
    table->rows++;
    return true;
}

/* A first row with a slip in it must not pass for a header. */
static bool check_header(struct reading *reading)
{
    const char *at = reading->text->header;
    struct cell cell, word = {0};
    bool numbers = false;
    while (cell_next(&at, reading->dialect, &cell))
        if (is_number(cell, reading->dialect, &(struct number){0}))
            numbers = true;
        else
            word = cell;
    return !numbers || !word.start ||
           fail(reading, word.start,
                "'%.*s' is not a number: if this line is no data, begin it with #",
                shown(word.length), word.start);
}

static bool read_header(struct reading *reading)
{
    const struct text *text = reading->text;
    const char *option = text->location->columns, *header = text->header;
    size_t names = header ? cells_count(header, reading->dialect) : 0;
    reading->width = cells_count(text->data, reading->dialect);
    if (!columns_choose(option, header, reading->dialect, &reading->choice))
        return fail(reading, header ? header : text->data, "it has no columns=%.60s", option);
    /* A title may speak of real and imaginary parts too, and its words are not cells. */
    bool prose = text->header_is_comment || reading->dialect.separator == ' ';
    reading->named =
        names == reading->width ||
        (names > reading->width && !prose &&
         (reading->choice.pairs ||
          count_of(reading->dialect.separator, text->data, line_after(text->data)) + 1 ==
              (long)names));
    if (!reading->named && !option && reading->choice.pairs) {
        if (!prose)
            return fail(reading, text->data, "it has %zu columns, and its header %zu",
                        reading->width, names);
        reading->choice.pairs = 0;
    }
    reading->width = reading->named ? names : reading->width;
    reading->table.columns =
        reading->choice.pairs ? reading->choice.pairs : (int64_t)reading->width;
    if (!reading->width)
        return fail(reading, text->data, "it has no numbers");
    return !reading->named || text->header_is_comment || reading->choice.pairs ||
           check_header(reading);
}

static struct reading read_as(const struct text *text, struct dialect dialect)
{
    struct reading reading = {text, .dialect = dialect};
    bool good = read_header(&reading);
    for (const char *line = text->data; good && *line; line = line_after(line))
        good = line_is_empty(line) || read_row(&reading, line);
    if (!good) {
        free(reading.table.entries);
        reading.table.entries = NULL;
    }
    return reading;
}

/* ---- The whole text ---- */

/* Under a header that picks columns, the others may hold words. */
static bool is_chosen_row(const struct text *text, const char *line)
{
    char separator = line_separator(line);
    struct reading reading = {text, .dialect = {separator ? separator : ',', '.'}};
    if (!columns_choose(text->location->columns, text->header, reading.dialect, &reading.choice) ||
        !reading.choice.pairs)
        return false;
    struct cell cell;
    for (int column = 0; cell_next(&line, reading.dialect, &cell); column++)
        if (column == reading.choice.real[0])
            return is_number(cell, reading.dialect, &(struct number){0}) ||
                   is_number(cell, (struct dialect){separator, ','}, &(struct number){0});
    return false;
}

static bool begins_with_number(const char *line)
{
    const char *end = number_scan(line + strspn(line, " \t"), '.', &(struct number){0});
    return end && strchr(" \t,;|", *end);
}

static bool has_number(const char *line, struct dialect dialect)
{
    for (struct cell cell; cell_next(&line, dialect, &cell);)
        if (is_number(cell, dialect, &(struct number){0}))
            return true;
    return false;
}

/* The header is the last line before the data, unless an earlier one names the parts: a line of
 * units or a comment may come between. */
static void find_data(struct text *text)
{
    bool names_parts = false;
    for (text->data = text->start; *text->data; text->data = line_after(text->data)) {
        const char *comment = line_comment(text->data), *line = comment ? comment : text->data;
        if (line_is_empty(line) || line[strspn(line, "-=_*+|,;: \t")] == '\n')
            continue;
        if (!comment && (!line_has_words(line) || is_chosen_row(text, line)))
            return;
        char separator = line_separator(line);
        struct choice choice;
        struct dialect dialect = {separator ? separator : ',', '.'};
        bool names =
            columns_choose(text->location->columns, line, dialect, &choice) && choice.pairs;
        bool like_a_row = begins_with_number(line) || (names_parts && has_number(line, dialect));
        if (!comment && (names || !like_a_row))
            text->slip = NULL;
        else if (!comment && !text->slip)
            text->slip = line;
        if (comment && text->header && !text->header_is_comment)
            continue;
        if (names || !names_parts || (text->header_is_comment && !comment)) {
            text->header = line;
            text->header_is_comment = comment;
            names_parts = names;
        }
    }
}

/* Of two readings, keeps the one that succeeded or else got further. False if nothing tells
 * which was meant: 1,5 is one number or two. */
static bool prefer(struct reading *best, struct reading other)
{
    bool settled = best->dialect.separator != other.dialect.separator &&
                   (best->choice.pairs || (best->named && best->width > 1));
    if (best->failed_at && !(settled && best->named)) {
        /* Rows of one number or two may be a cut pair, or a whole number among fractions. */
        bool doubtful = best->ragged && !other.failed_at && !best->text->location->decimal;
        if (!other.failed_at || other.table.rows > best->table.rows)
            *best = other;
        return !doubtful;
    }
    free(other.table.entries);
    return other.failed_at || other.width == best->width || settled;
}

static bool check_commas(const struct reading *reading)
{
    const struct text *text = reading->text;
    const char *at = reading->doubtful_comma;
    return !at || reading->sure_comma || text->location->decimal ||
           reading->dialect.separator == ';' ||
           complain(text->location,
                    "line %ld: the comma of '%.*s' may mark thousands: remove such commas, or add "
                    ",decimal=comma",
                    line_number(text, at), shown((ptrdiff_t)strcspn(at, " \t\"|\n")), at);
}

bool table_parse(const struct location *location, const char *start, bool whole,
                 struct table *table)
{
    struct text text = {location, whole, .start = start};
    *table = (struct table){0};
    find_data(&text);
    if (!*text.data)
        return !text.header || text.header_is_comment ||
               complain(location, "it has no row of plain numbers: if some columns have words, add "
                                  ",columns=A or ,columns=A+B");

    const char separators[] = {line_separator(text.data), ',', ' '};
    bool commas = strchr(text.data, ','), unique = true;
    struct reading best = {0};
    for (int i = separators[0] ? 0 : 1; i < (separators[0] ? 1 : 3); i++)
        for (const char *mark = ".,"; *mark; mark++) {
            bool possible = location->decimal ? *mark == location->decimal : *mark == '.' || commas;
            /* Between commas, a decimal comma needs quotes. */
            bool splits =
                separators[i] != ',' || (commas && (*mark == '.' || strchr(text.data, '"')));
            if (!possible || !splits)
                continue;
            struct reading reading = read_as(&text, (struct dialect){separators[i], *mark});
            if (best.text)
                unique &= prefer(&best, reading);
            else
                best = reading;
        }
    *table = best.table;
    if (best.failed_at)
        return complain(location, "line %ld: %s", line_number(&text, best.failed_at), best.why);
    if (text.slip)
        return complain(
            location, "line %ld: '%.*s' may be a title or a row: put # before what is no data",
            line_number(&text, text.slip), shown((ptrdiff_t)strcspn(text.slip, "\n")), text.slip);
    if (!unique)
        return complain(location,
                        "line %ld: '%.*s' may be two columns or have a decimal comma: add "
                        ",decimal=point or ,decimal=comma",
                        line_number(&text, text.data), shown((ptrdiff_t)strcspn(text.data, "\n")),
                        text.data);
    return check_commas(&best);
}
