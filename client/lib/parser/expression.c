#include "client/lib/parser/expression.h"

#include <math.h>
#include <string.h>

#include "client/lib/parser/function.h"
#include "proto/dtype.h"

enum { MAX_DEPTH = 200 }; /* bounds the stack; Python allows as many open brackets */

/* From the loosest binding to the tightest. */
enum level { OR, AND, NOT, COMPARE, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, SIGN, POWER };

struct operation {
    const char *symbol, *op;
    enum level level;
};

static const struct operation infixes[] = {
    {"or", "logical_or", OR},      {"and", "logical_and", AND},
    {"<", "less", COMPARE},        {"<=", "less_equal", COMPARE},
    {">", "greater", COMPARE},     {">=", "greater_equal", COMPARE},
    {"==", "equal", COMPARE},      {"!=", "not_equal", COMPARE},
    {"|", "bitwise_or", BIT_OR},   {"^", "bitwise_xor", BIT_XOR},
    {"&", "bitwise_and", BIT_AND}, {"<<", "left_shift", SHIFT},
    {">>", "right_shift", SHIFT},  {"+", "add", SUM},
    {"-", "subtract", SUM},        {"*", "multiply", PRODUCT},
    {"/", "divide", PRODUCT},      {"//", "floor_divide", PRODUCT},
    {"%", "remainder", PRODUCT},   {"@", "matmul", PRODUCT},
    {"**", "power", POWER},        {0},
};

static const struct operation prefixes[] = {
    {"not", "logical_not", NOT},
    {"-", "negative", SIGN},
    {"+", "positive", SIGN},
    {"~", "invert", SIGN},
    {0},
};

static const struct {
    const char *name;
    double value;
} constants[] = {{"pi", M_PI}, {"e", M_E}, {"inf", INFINITY}, {"nan", NAN}};

/* Dtype names that are not in the dtype table. The last two are passed on only so that the server
 * can explain why it refuses them. */
static const char *const dtype_aliases[] = {"int", "float", "complex", "c32", "cf32", NULL};
static const char *const packages[] = {"np", "numpy", "scipy", NULL};
/* The op table has these as namespaces: np.linalg.diagonal is the op "linalg.diagonal". */
static const char *const modules[] = {"fft", "linalg", "ndimage", "random", "signal", NULL};
/* Modules whose functions are at the table's top level. */
static const char *const flat_modules[] = {"lib", "stride_tricks", "special", NULL};
/* SciPy's functions of these names give other results than NumPy's, which the ops follow. */
static const char *const unlike_scipy[] = {"linalg.cholesky", "linalg.lstsq", "linalg.pinv",
                                           "linalg.qr", NULL};

typedef LIST(c32_value) values;

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

static bool is_dtype(const char *name)
{
    for (int dtype = DTYPE_NONE + 1; dtype < DTYPE_COUNT; dtype++)
        if (strcmp(name, dtypes[dtype].name) == 0)
            return true;
    return false;
}

static c32_value apply2(struct parser *parser, struct position position, const char *op,
                        c32_value a, c32_value b)
{
    return graph_call(parser->graph, position, op, (c32_value[]){a, b}, 2);
}

static void expect_closing(struct parser *parser, struct position opening, const char *closing)
{
    struct lexer *lexer = &parser->lexer;
    if (lexer->token.kind == TOKEN_END || lexer->token.kind == TOKEN_BREAK)
        lexer_fail(lexer, opening.at, "this '%c' is never closed", *opening.at);
    if (!lexer_accept(lexer, closing))
        lexer_expected(lexer, *closing == ')' ? "',' or ')'" : "',' or ']'");
}

static bool at_end_of_items(const struct lexer *lexer)
{
    return lexer->token.kind == TOKEN_END || lexer->token.kind == TOKEN_BREAK ||
           lexer_is(lexer, ")") || lexer_is(lexer, "]");
}

/* Parses comma-separated items, with an optional trailing comma. True if there was any comma. */
static bool parse_items(struct parser *parser, c32_value (*parse_item)(struct parser *),
                        values *items)
{
    bool comma = false;
    while (!at_end_of_items(&parser->lexer)) {
        list_push(parser->lexer.arena, items, parse_item(parser));
        if (!lexer_accept(&parser->lexer, ","))
            break;
        comma = true;
    }
    return comma;
}

static c32_value parse_item_or_tuple(struct parser *parser,
                                     c32_value (*parse_item)(struct parser *))
{
    struct position position = lexer_position(&parser->lexer);
    values items = {0};
    bool comma = parse_items(parser, parse_item, &items);
    if (!items.count)
        lexer_expected(&parser->lexer, "a value");
    return comma ? graph_call(parser->graph, position, "tuple", items.items, items.count)
                 : items.items[0];
}

c32_value parse_expressions(struct parser *parser)
{
    return parse_item_or_tuple(parser, parse_expression);
}

/* ---- Names ---- */

static char *copy_span(struct parser *parser, const char *start, int length)
{
    return memcpy(arena_new(parser->lexer.arena, char, length + 1), start, length);
}

const char *parse_name(struct parser *parser)
{
    struct token token = parser->lexer.token;
    if (token.kind != TOKEN_NAME)
        lexer_expected(&parser->lexer, "a name");
    lexer_advance(&parser->lexer);
    return copy_span(parser, token.start, token.length);
}

/* The result's id is 0 if the name is not built in. */
static c32_value built_in(c32_graph *graph, const char *name)
{
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
        if (strcmp(name, constants[i].name) == 0)
            return graph_real(graph, constants[i].value);
    if (strcmp(name, "newaxis") == 0)
        return graph_none(graph);
    if (is_dtype(name) || is_one_of(name, dtype_aliases))
        return graph_text(graph, name);
    return (c32_value){0};
}

c32_value resolve_name(struct parser *parser, struct position position, const char *name)
{
    c32_value value = find_variable(parser, name);
    value = value.id ? value : built_in(parser->graph, name);
    return value.id ? value : graph_input(parser->graph, position, name);
}

/* ---- Calls and subscripts ---- */

static struct named_value parse_argument(struct parser *parser)
{
    struct lexer ahead = parser->lexer;
    lexer_advance(&ahead);
    const char *keyword = lexer_is(&ahead, "=") ? parse_name(parser) : NULL;
    if (keyword)
        lexer_advance(&parser->lexer);
    return (struct named_value){keyword, parse_expression(parser)};
}

/* Starts at the opening bracket. `position` is that of the function's name. */
static argument_list parse_arguments(struct parser *parser, struct position position)
{
    struct lexer *lexer = &parser->lexer;
    struct position opening = lexer_position(lexer);
    argument_list arguments = {0};
    lexer_advance(lexer);
    while (!at_end_of_items(lexer)) {
        list_push(lexer->arena, &arguments, parse_argument(parser));
        if (!lexer_accept(lexer, ","))
            break;
    }
    expect_closing(parser, opening, ")");
    for (int i = 1; i < arguments.count; i++)
        if (arguments.items[i - 1].name && !arguments.items[i].name)
            lexer_fail(lexer, position.at, "a positional argument follows a keyword");
    return arguments;
}

/* Starts at the opening bracket. `receiver` is the x of x.f(...), or NULL. */
static c32_value parse_call(struct parser *parser, struct position position, const char *op,
                            const c32_value *receiver)
{
    values arguments = {0};
    if (receiver)
        list_push(parser->lexer.arena, &arguments, *receiver);
    argument_list given = parse_arguments(parser, position);
    for (int i = 0; i < given.count; i++) {
        c32_value value = as_op_argument(parser, given.items[i].value);
        const char *keyword = given.items[i].name;
        list_push(parser->lexer.arena, &arguments,
                  keyword ? graph_keyword(parser->graph, keyword, value) : value);
    }
    if (is_dtype(op) && arguments.count == 1)
        return apply2(parser, position, "astype", arguments.items[0],
                      graph_text(parser->graph, op));
    return graph_call(parser->graph, position, op, arguments.items, arguments.count);
}

static c32_value parse_slice_bound(struct parser *parser)
{
    const struct lexer *lexer = &parser->lexer;
    bool gap = lexer_is(lexer, ":") || lexer_is(lexer, ",") || at_end_of_items(lexer);
    return gap ? graph_none(parser->graph) : parse_expression(parser);
}

static c32_value parse_index(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct position position = lexer_position(lexer);
    c32_value start = lexer_is(lexer, ":") ? graph_none(parser->graph) : parse_expression(parser);
    if (!lexer_accept(lexer, ":"))
        return start;
    c32_value stop = parse_slice_bound(parser);
    c32_value step =
        lexer_accept(lexer, ":") ? parse_slice_bound(parser) : graph_none(parser->graph);
    return graph_call(parser->graph, position, "slice", (c32_value[]){start, stop, step}, 3);
}

c32_value parse_subscript(struct parser *parser)
{
    struct position opening = lexer_position(&parser->lexer);
    lexer_advance(&parser->lexer);
    c32_value index = parse_item_or_tuple(parser, parse_index);
    expect_closing(parser, opening, "]");
    return index;
}

/* ---- Operands ---- */

/* `x.rate` and `x.frequency` are names of their own, which whoever knows the source of x binds. */
static const char *with_metadata_field(struct parser *parser, const char *name)
{
    struct parser ahead = *parser;
    if (!lexer_accept(&ahead.lexer, "."))
        return name;
    const char *field = parse_name(&ahead);
    if (strcmp(field, "rate") != 0 && strcmp(field, "frequency") != 0)
        return name;
    *parser = ahead;
    return arena_format(parser->lexer.arena, "%s.%s", name, field);
}

static c32_value parse_named(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct position position = lexer_position(lexer);
    const char *name = parse_name(parser);
    bool qualified =
        is_one_of(name, packages) && !find_variable(parser, name).id && lexer_accept(lexer, ".");
    if (qualified) {
        bool from_scipy = strcmp(name, "scipy") == 0;
        name = parse_name(parser);
        while (is_one_of(name, flat_modules) && lexer_accept(lexer, "."))
            name = parse_name(parser);
        if (is_one_of(name, modules) && lexer_accept(lexer, "."))
            name = arena_format(lexer->arena, "%s.%s", name, parse_name(parser));
        if (strcmp(name, "signal.windows") == 0 && lexer_accept(lexer, "."))
            name = arena_format(lexer->arena, "windows.%s", parse_name(parser));
        if (from_scipy && is_one_of(name, unlike_scipy))
            lexer_fail(lexer, position.at,
                       "there is no scipy.%s; np.%s has other defaults and results", name, name);
    }
    if (lexer_is(lexer, "(") && (qualified || !definition_of(parser, find_variable(parser, name))))
        return parse_call(parser, position, name, NULL);
    c32_value value = qualified ? built_in(parser->graph, name)
                                : resolve_name(parser, position, with_metadata_field(parser, name));
    if (!value.id)
        lexer_fail(lexer, position.at, "there is no constant or dtype '%.64s'", name);
    return value;
}

/* The protocol's integers are int64, so a larger one is sent as high * 2**62 + low. */
static c32_value integer_literal(struct parser *parser, __int128 value)
{
    if (value <= INT64_MAX)
        return graph_integer(parser->graph, (int64_t)value);
    const int64_t base = INT64_C(1) << 62;
    struct position position = lexer_position(&parser->lexer);
    c32_value high = integer_literal(parser, value / base);
    high = apply2(parser, position, "multiply", high, graph_integer(parser->graph, base));
    return apply2(parser, position, "add", high, integer_literal(parser, value % base));
}

/* The result's id is 0 if the current token is not a literal. */
static c32_value literal(struct parser *parser)
{
    c32_graph *graph = parser->graph;
    const struct lexer *lexer = &parser->lexer;
    const struct token *token = &lexer->token;
    if (token->kind == TOKEN_INTEGER)
        return integer_literal(parser, token->integer);
    if (token->kind == TOKEN_REAL)
        return graph_real(graph, token->real);
    if (token->kind == TOKEN_IMAGINARY)
        return graph_complex(graph, 0, token->real);
    if (token->kind == TOKEN_STRING)
        return graph_text(graph, copy_span(parser, token->start + 1, token->length - 2));
    if (lexer_is(lexer, "True") || lexer_is(lexer, "False"))
        return graph_boolean(graph, lexer_is(lexer, "True"));
    if (lexer_is(lexer, "None"))
        return graph_none(graph);
    return lexer_is(lexer, "...") ? graph_ellipsis(graph) : (c32_value){0};
}

static c32_value parse_atom(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct position position = lexer_position(lexer);
    if (lexer->token.kind == TOKEN_NAME)
        return parse_named(parser);
    bool round = lexer_accept(lexer, "(");
    if (round || lexer_accept(lexer, "[")) {
        values items = {0};
        bool comma = parse_items(parser, parse_expression, &items);
        expect_closing(parser, position, round ? ")" : "]");
        if (round && items.count == 1 && !comma)
            return items.items[0];
        return graph_call(parser->graph, position, round ? "tuple" : "list", items.items,
                          items.count);
    }
    c32_value value = literal(parser);
    if (!value.id)
        lexer_expected(lexer, "a value");
    lexer_advance(lexer);
    return value;
}

static c32_value parse_postfixes(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct position start = lexer_position(lexer);
    c32_value value = parse_atom(parser);
    for (;;) {
        struct position position = lexer_position(lexer);
        if (lexer_is(lexer, "[")) {
            c32_value index = parse_subscript(parser);
            value = apply2(parser, position, "getitem", value, index);
        } else if (lexer_is(lexer, "(") && definition_of(parser, value)) {
            argument_list arguments = parse_arguments(parser, start);
            value = call_definition(parser, start, definition_of(parser, value), &arguments);
        } else if (lexer_accept(lexer, ".")) {
            position = lexer_position(lexer);
            const char *name = parse_name(parser);
            value = lexer_is(lexer, "(") ? parse_call(parser, position, name, &value)
                                         : graph_call(parser->graph, position, name, &value, 1);
        } else {
            return value;
        }
    }
}

/* ---- Operators ---- */

static const struct operation *find_operation(const struct lexer *lexer,
                                              const struct operation *table, enum level least)
{
    while (table->symbol && !lexer_is(lexer, table->symbol))
        table++;
    return table->symbol && table->level >= least ? table : NULL;
}

const char *augmented_op(const struct lexer *lexer)
{
    struct lexer shortened = *lexer;
    if (lexer->token.length < 2 || lexer->token.start[--shortened.token.length] != '=')
        return NULL;
    const struct operation *infix = find_operation(&shortened, infixes, BIT_OR);
    return infix ? infix->op : NULL;
}

/* Folds a sign into a literal, so that a long list of negative numbers does not take a node each.
 */
static c32_value apply_prefix(c32_graph *graph, struct position position,
                              const struct operation *prefix, c32_value operand)
{
    const argument *value = graph_argument(graph, operand);
    if (*prefix->symbol == '-') {
        if (value->value_case == C32__V1__ARGUMENT__VALUE_INTEGER && value->integer != INT64_MIN)
            return graph_integer(graph, -value->integer);
        if (value->value_case == C32__V1__ARGUMENT__VALUE_REAL)
            return graph_real(graph, -value->real);
        if (value->value_case == C32__V1__ARGUMENT__VALUE_COMPLEX)
            return graph_complex(graph, -value->complex->real, -value->complex->imag);
    }
    return graph_call(graph, position, prefix->op, &operand, 1);
}

static void descend(struct parser *parser)
{
    if (++parser->depth > 2 * MAX_DEPTH) /* each bracket counts twice */
        lexer_fail(&parser->lexer, parser->lexer.token.start,
                   "the expression is nested more than %d deep", MAX_DEPTH);
}

/* Parses operands joined by the operators that bind at least as tightly as `least`. */
static c32_value parse_operations(struct parser *parser, enum level least)
{
    struct lexer *lexer = &parser->lexer;
    struct position position = lexer_position(lexer);
    descend(parser);
    c32_value value;
    const struct operation *operation = find_operation(lexer, prefixes, least);
    if (operation) {
        lexer_advance(lexer);
        value = parse_operations(parser, operation->level);
        value = apply_prefix(parser->graph, position, operation, value);
    } else {
        value = parse_postfixes(parser);
    }

    c32_value compared = {0}; /* the b of a < b, which a < b < c uses again */
    while ((operation = find_operation(lexer, infixes, least))) {
        position = lexer_position(lexer);
        lexer_advance(lexer);
        /* ** groups to the right, and takes a signed exponent. */
        c32_value right =
            parse_operations(parser, operation->level == POWER ? SIGN : operation->level + 1);
        if (operation->level == COMPARE && compared.id)
            value = apply2(parser, position, "logical_and", value,
                           apply2(parser, position, operation->op, compared, right));
        else
            value = apply2(parser, position, operation->op, value, right);
        compared = operation->level == COMPARE ? right : (c32_value){0};
    }
    parser->depth--;
    return value;
}

c32_value parse_expression(struct parser *parser)
{
    descend(parser);
    c32_value value =
        lexer_is(&parser->lexer, "lambda") ? parse_lambda(parser) : parse_operations(parser, OR);
    struct position position = lexer_position(&parser->lexer);
    if (lexer_accept(&parser->lexer, "if")) {
        c32_value condition = parse_operations(parser, OR);
        if (!lexer_accept(&parser->lexer, "else"))
            lexer_expected(&parser->lexer, "'else'");
        c32_value otherwise = parse_expression(parser);
        value = graph_call(parser->graph, position, "where",
                           (c32_value[]){condition, value, otherwise}, 3);
    }
    parser->depth--;
    return value;
}
