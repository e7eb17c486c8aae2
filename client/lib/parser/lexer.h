/* Splits a program into Python's tokens. A lexer is a plain value that owns nothing. Use it only
 * inside the guard of its arena, since errors go through arena_fail. */
#pragma once

#include <stdint.h>

#include "client/lib/base/position.h"
#include "proto/arena.h"

enum token_kind {
    TOKEN_END,
    TOKEN_BREAK, /* a semicolon, or a new line outside brackets */
    TOKEN_NAME,
    TOKEN_SYMBOL, /* an operator, a bracket or a reserved word */
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_IMAGINARY,
    TOKEN_STRING, /* with its quotes */
};

struct token {
    enum token_kind kind;
    const char *start;
    int length;
    __int128 integer; /* not negative */
    double real;
};

/* Copy it to look ahead. */
struct lexer {
    struct arena *arena;
    const char *text;
    struct token token;
    int open_brackets;
};

/* Returns a lexer at the first token. The text must outlive every position that points into it. */
struct lexer lexer_start(struct arena *arena, const char *text);
void lexer_advance(struct lexer *lexer);
bool lexer_is(const struct lexer *lexer, const char *symbol);
/* If the current token is that symbol, consumes it and returns true. */
bool lexer_accept(struct lexer *lexer, const char *symbol);
struct position lexer_position(const struct lexer *lexer);

PRINTF_LIKE(3)
_Noreturn void lexer_fail(const struct lexer *lexer, const char *at, const char *format, ...);
/* "expected <wanted>, found <the current token>" */
_Noreturn void lexer_expected(const struct lexer *lexer, const char *wanted);
