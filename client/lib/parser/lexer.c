#include "client/lib/parser/lexer.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

enum { SHOWN_BYTES = 40 }; /* how much of a token an error message quotes */

/* Longest first, each with a space on both sides. */
static const char *const operators[] = {
    " **= //= <<= >>= ... ",
    " ** // << >> <= >= == != += -= *= /= %= @= &= |= ^= ",
    " + - * / % @ & | ^ ~ < > = ( ) [ ] , : . ",
};
static const char reserved_words[] =
    " and or not if else elif for while in is def lambda import from return True False None ";

static bool is_in(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_listed(const char *list, const char *start, size_t length)
{
    for (const char *word = list + 1; *word; word = strchr(word, ' ') + 1)
        if (strcspn(word, " ") == length && strncmp(word, start, length) == 0)
            return true;
    return false;
}

void lexer_fail(const struct lexer *lexer, const char *at, const char *format, ...)
{
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    error_vformat(&error, STATUS_INVALID, format, arguments);
    va_end(arguments);
    position_append((struct position){lexer->text, at}, &error);
    arena_fail(lexer->arena, STATUS_INVALID, "syntax error: %s", error.text);
}

void lexer_expected(const struct lexer *lexer, const char *wanted)
{
    const struct token *token = &lexer->token;
    if (token->kind == TOKEN_END || is_in(*token->start, "\r\n"))
        lexer_fail(lexer, token->start, "expected %s, found the end of the %s", wanted,
                   token->kind == TOKEN_END ? "program" : "line");
    if (token->kind == TOKEN_STRING)
        lexer_fail(lexer, token->start, "expected %s, found a string", wanted);
    lexer_fail(lexer, token->start, "expected %s, found '%.*s'", wanted,
               token->length < SHOWN_BYTES ? token->length : SHOWN_BYTES, token->start);
}

/* ---- Numbers ---- */

/* Returns the end of a run of digits, which may have single underscores between them. */
static const char *skip_digits(const char *c, const char *digits)
{
    while (is_in(*c, digits))
        c += c[1] == '_' && is_in(c[2], digits) ? 2 : 1;
    return c;
}

static char *without_underscores(struct lexer *lexer, const char *start, const char *end)
{
    char *text = arena_new(lexer->arena, char, end - start + 1), *out = text;
    for (; start < end; start++)
        if (*start != '_')
            *out++ = *start;
    return text;
}

static void read_integer(struct lexer *lexer, const char *start, const char *end, int base)
{
    __int128 *value = &lexer->token.integer;
    lexer->token.kind = TOKEN_INTEGER;
    for (const char *c = without_underscores(lexer, start, end); *c; c++)
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, strtol((char[]){*c, '\0'}, NULL, base), value))
            lexer_fail(lexer, lexer->token.start,
                       "this integer is 2**127 or more: write it with a decimal point");
    if (base == 10 && *start == '0' && lexer->token.integer)
        lexer_fail(lexer, start, "an integer cannot begin with 0: octal is written 0o17");
}

static void read_real(struct lexer *lexer, const char *start, const char *end)
{
    const char *digits = without_underscores(lexer, start, end);
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* the program's may use decimal commas */
    if (!plain)
        arena_fail(lexer->arena, STATUS_NO_MEMORY, "out of host memory");
    lexer->token.kind = is_in(*end, "jJ") ? TOKEN_IMAGINARY : TOKEN_REAL;
    lexer->token.real = strtod_l(digits, NULL, plain);
    freelocale(plain);
}

static const char *read_number(struct lexer *lexer, const char *start)
{
    static const struct {
        const char *letters, *digits;
        int base;
    } bases[] = {{"xX", DIGITS "abcdefABCDEF", 16}, {"oO", "01234567", 8}, {"bB", "01", 2}};
    for (size_t i = 0; i < sizeof bases / sizeof *bases; i++)
        if (*start == '0' && is_in(start[1], bases[i].letters) &&
            is_in(start[2], bases[i].digits)) {
            const char *end = skip_digits(start + 2, bases[i].digits);
            read_integer(lexer, start + 2, end, bases[i].base);
            return end;
        }
    const char *whole_end = skip_digits(start, DIGITS), *end = whole_end;
    if (*end == '.')
        end = skip_digits(end + 1, DIGITS);
    if (is_in(*end, "eE")) {
        const char *exponent = end + 1 + is_in(end[1], "+-");
        if (is_in(*exponent, DIGITS))
            end = skip_digits(exponent, DIGITS);
    }
    if (end == whole_end && !is_in(*end, "jJ"))
        read_integer(lexer, start, end, 10);
    else
        read_real(lexer, start, end);
    return end + is_in(*end, "jJ");
}

static const char *scan_number(struct lexer *lexer, const char *start)
{
    const char *end = read_number(lexer, start);
    if (is_in(*end, "iI") && !is_in(end[1], LETTERS DIGITS))
        lexer_fail(lexer, end, "the imaginary unit is written j, as in 2j");
    if (is_in(*end, LETTERS DIGITS))
        lexer_fail(lexer, end, "a number cannot go on with '%c': a product needs its *", *end);
    return end;
}

/* ---- Other tokens ---- */

static const char *scan_string(struct lexer *lexer, const char *start)
{
    const char *end = start + 1 + strcspn(start + 1, *start == '"' ? "\"\\\r\n" : "'\\\r\n");
    if (*end == '\\')
        lexer_fail(lexer, end, "strings have no escapes");
    if (*end != *start)
        lexer_fail(lexer, start, "this string is never closed");
    lexer->token.kind = TOKEN_STRING;
    return end + 1;
}

static const char *scan_operator(struct lexer *lexer, const char *start)
{
    for (size_t length = 3; length > 0; length--)
        if (is_listed(operators[3 - length], start, length)) {
            lexer->open_brackets += is_in(*start, "([") - is_in(*start, ")]");
            lexer->token.kind = TOKEN_SYMBOL;
            return start + length;
        }
    if (*start > ' ' && *start <= '~')
        lexer_fail(lexer, start, "unexpected character '%c'", *start);
    lexer_fail(lexer, start, "unexpected byte 0x%02x: outside comments a program is plain ASCII",
               (unsigned char)*start);
}

static const char *skip_blanks(const struct lexer *lexer, const char *c)
{
    for (;;) {
        c += strspn(c, lexer->open_brackets > 0 ? " \t\f\r\n" : " \t\f");
        if (*c == '#')
            c += strcspn(c, "\r\n");
        else if (*c == '\\' && is_in(c[1], "\r\n"))
            c += c[1] == '\r' && c[2] == '\n' ? 3 : 2;
        else
            return c;
    }
}

void lexer_advance(struct lexer *lexer)
{
    const char *start = skip_blanks(lexer, lexer->token.start + lexer->token.length), *end = start;
    lexer->token = (struct token){.kind = TOKEN_END, .start = start};
    if (is_in(*start, ";\r\n")) {
        lexer->token.kind = TOKEN_BREAK;
        end++;
    } else if (is_in(*start, LETTERS)) {
        end += strspn(start, LETTERS DIGITS);
        lexer->token.kind =
            is_listed(reserved_words, start, end - start) ? TOKEN_SYMBOL : TOKEN_NAME;
    } else if (is_in(start[*start == '.'], DIGITS)) {
        end = scan_number(lexer, start);
    } else if (is_in(*start, "'\"")) {
        end = scan_string(lexer, start);
    } else if (*start) {
        end = scan_operator(lexer, start);
    }
    lexer->token.length = (int)(end - start);
}

struct lexer lexer_start(struct arena *arena, const char *text)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(text, byte_order_mark, 3) == 0)
        text += 3;
    struct lexer lexer = {.arena = arena, .text = text, .token.start = text};
    lexer_advance(&lexer);
    return lexer;
}

bool lexer_is(const struct lexer *lexer, const char *symbol)
{
    const struct token *token = &lexer->token;
    return token->kind == TOKEN_SYMBOL && strncmp(token->start, symbol, token->length) == 0 &&
           !symbol[token->length];
}

bool lexer_accept(struct lexer *lexer, const char *symbol)
{
    bool found = lexer_is(lexer, symbol);
    if (found)
        lexer_advance(lexer);
    return found;
}

struct position lexer_position(const struct lexer *lexer)
{
    return (struct position){lexer->text, lexer->token.start};
}
