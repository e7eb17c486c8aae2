/* Registers a user's CUDA kernel. */
#include <string.h>

#include "client/lib/connection/call.h"
#include "client/lib/parser/expression.h"

enum { SIGNATURE_MEMORY = 1 << 20 };

struct kernel_signature {
    struct arena arena;
    const char *text;
    const char *function;
    LIST(C32__V1__Parameter *) parameters;
};

static C32__V1__Parameter *parse_parameter(struct parser *parser)
{
    static const char *const roles[] = {[C32__V1__PARAMETER__ROLE__ROLE_INPUT] = "in",
                                        [C32__V1__PARAMETER__ROLE__ROLE_OUTPUT] = "out",
                                        [C32__V1__PARAMETER__ROLE__ROLE_SCALAR] = "scalar"};
    struct lexer *lexer = &parser->lexer;
    size_t role = 0;
    while (strlen(roles[role]) != (size_t)lexer->token.length ||
           strncmp(roles[role], lexer->token.start, lexer->token.length) != 0)
        if (++role == sizeof roles / sizeof *roles)
            lexer_expected(lexer, "'in', 'out' or 'scalar'");
    lexer_advance(lexer);

    const char *at = lexer->token.start;
    enum dtype dtype;
    struct error error;
    if (!dtype_parse(parse_name(parser), &dtype, &error))
        lexer_fail(lexer, at, "%s", error.text);
    C32__V1__Parameter parameter = MESSAGE(Parameter, parameter, .role = role, .dtype = (int)dtype);
    return arena_copy(lexer->arena, &parameter, sizeof parameter);
}

static void parse_signature(void *context)
{
    struct kernel_signature *signature = context;
    struct parser parser = {.lexer = lexer_start(&signature->arena, signature->text)};
    struct lexer *lexer = &parser.lexer;
    signature->function = parse_name(&parser);
    if (!lexer_accept(lexer, "("))
        lexer_expected(lexer, "'(' and the parameters, as in f(in complex64, out float32)");
    do
        list_push(lexer->arena, &signature->parameters, parse_parameter(&parser));
    while (lexer_accept(lexer, ","));
    if (!lexer_accept(lexer, ")"))
        lexer_expected(lexer, "',' or ')'");
    if (lexer->token.kind != TOKEN_END)
        lexer_expected(lexer, "the end of the signature");
}

c32_status c32_kernel_register(c32_conn *conn, const char *source, const char *signature,
                               c32_kernel *kernel)
{
    kernel->id = 0;
    struct kernel_signature parsed = {.arena.limit = SIGNATURE_MEMORY, .text = signature};
    c32_status status;
    if (arena_guard(&parsed.arena, parse_signature, &parsed, failure_last())) {
        C32__V1__Compile compile =
            MESSAGE(Compile, compile, .source = (char *)source, .function = (char *)parsed.function,
                    .n_parameters = parsed.parameters.count, .parameters = parsed.parameters.items);
        status = call_for_handle(conn, &COMMAND(COMPILE, .compile = &compile), &kernel->id);
    } else {
        status = (c32_status)failure_last()->status;
    }
    arena_free(&parsed.arena);
    return status;
}

c32_status c32_kernel_free(c32_conn *conn, c32_kernel kernel)
{
    return call_free_handle(conn, kernel.id);
}
