#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/lib/graph/graph.h"
#include "tests/client/support.h"

static void write_node(FILE *out, const c32_graph *graph, const C32__V1__Reference *reference);

static void write_argument(FILE *out, const c32_graph *graph, const argument *value)
{
    fprintf(out, *value->keyword ? "%s=" : "%s", value->keyword);
    switch (value->value_case) {
    case C32__V1__ARGUMENT__VALUE_NODE:
        write_node(out, graph, value->node);
        break;
    case C32__V1__ARGUMENT__VALUE_INTEGER:
        fprintf(out, "%" PRId64, value->integer);
        break;
    case C32__V1__ARGUMENT__VALUE_REAL:
        fprintf(out, "%gf", value->real);
        break;
    case C32__V1__ARGUMENT__VALUE_COMPLEX:
        fprintf(out, "%g%+gj", value->complex->real, value->complex->imag);
        break;
    case C32__V1__ARGUMENT__VALUE_BOOLEAN:
        fputs(value->boolean ? "True" : "False", out);
        break;
    case C32__V1__ARGUMENT__VALUE_TEXT:
        fprintf(out, "'%s'", value->text);
        break;
    default:
        fputs(value->value_case == C32__V1__ARGUMENT__VALUE_NONE ? "None" : "...", out);
    }
}

static void write_node(FILE *out, const c32_graph *graph, const C32__V1__Reference *reference)
{
    const C32__V1__Node *node = graph->nodes.items[reference->node];
    if (strcmp(node->op, "input") == 0) {
        fputs(node->arguments[0]->text, out);
    } else {
        fprintf(out, "%s(", node->op);
        for (size_t i = 0; i < node->n_arguments; i++) {
            fputs(i ? "," : "", out);
            write_argument(out, graph, node->arguments[i]);
        }
        fputs(")", out);
    }
    if (reference->index)
        fprintf(out, "#%u", reference->index);
}

/* Compares the outputs, written as nested calls, and frees the graph. */
static void assert_graph(c32_graph *graph, const char *wanted)
{
    assert_ok(c32_graph_check(graph));
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (int i = 0; i < graph->outputs.count; i++) {
        const C32__V1__NamedValue *output = graph->outputs.items[i];
        if (strcmp(output->name, "result") != 0)
            fprintf(out, "%s%s:", i ? " " : "", output->name);
        write_node(out, graph, output->value);
    }
    fclose(out);
    assert_string_equal(text, wanted);
    free(text);
    c32_graph_free(graph);
}

#define PARSES(...)                                                                                \
    static const char *const cases[][2] = {__VA_ARGS__};                                           \
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)                                      \
    assert_graph(c32_graph_parse(cases[i][0]), cases[i][1])

TEST(operators_bind_as_in_python)
{
    PARSES(
        {"a + b * c", "add(a,multiply(b,c))"}, {"a - b - c", "subtract(subtract(a,b),c)"},
        {"a / b // c % d @ f", "matmul(remainder(floor_divide(divide(a,b),c),d),f)"},
        {"a ** b ** c", "power(a,power(b,c))"}, {"-a ** 2", "negative(power(a,2))"},
        {"-2 ** 2", "negative(power(2,2))"}, {"a ** -b * c", "multiply(power(a,negative(b)),c)"},
        {"~a * +b", "multiply(invert(a),positive(b))"},
        {"a | b ^ c & d << 1 + 2",
         "bitwise_or(a,bitwise_xor(b,bitwise_and(c,left_shift(d,add(1,2)))))"},
        {"a >> 1 == b | c", "equal(right_shift(a,1),bitwise_or(b,c))"},
        {"a < b <= c != d", "logical_and(logical_and(less(a,b),less_equal(b,c)),not_equal(c,d))"},
        {"(a > b) >= c", "greater_equal(greater(a,b),c)"},
        {"not a < b and c or d", "logical_or(logical_and(logical_not(less(a,b)),c),d)"},
        {"a if b else c if d else f", "where(b,a,where(d,c,f))"});
}

TEST(literals)
{
    PARSES({"f(1_000, 0x1F, 0o17, 0b11, 00, 9223372036854775807)",
            "f(1000,31,15,3,0,9223372036854775807)"},
           {"f(1., .5, 1e3, 1.5E-3, 1_0.0_1, 1e999)", "f(1f,0.5f,1000f,0.0015f,10.01f,inff)"},
           {"f(2j, 1e2J, -3j, -1, -0.0, - -4)", "f(0+2j,0+100j,-0-3j,-1,-0f,4)"},
           {"f(True, False, None, ..., 'a#b', \"it's\")", "f(True,False,None,...,'a#b','it's')"},
           {"f(pi, e, inf, nan, newaxis)", "f(3.14159f,2.71828f,inff,nanf,None)"},
           {"f(complex32, float, c32)", "f('complex32','float','c32')"}, {"7", "constant(7)"},
           {"f((), (1,), (1, 2), (1), [], [1], [[1, -1],],)",
            "f(tuple(),tuple(1),tuple(1,2),1,list(),list(1),list(list(1,-1)))"});
}

TEST(calls_attributes_and_subscripts)
{
    PARSES({"np.fft.fft(x, n=8, axis=-1)", "fft.fft(x,n=8,axis=-1)"},
           {"f(a == b)", "f(equal(a,b))"},
           {"numpy.linalg.inv(np.pi * scipy.signal.f(np.float32))",
            "linalg.inv(multiply(3.14159f,signal.f('float32')))"},
           {"x.T.conj().sum(axis=0).real", "real(sum(conj(T(x)),axis=0))"},
           {"x.shape[0] // len(x)", "floor_divide(getitem(shape(x),0),len(x))"},
           {"signal.real", "real(signal)"}, {"complex64(x)", "astype(x,'complex64')"},
           {"x[:]", "getitem(x,slice(None,None,None))"}, {"x[1,]", "getitem(x,tuple(1))"},
           {"x[1:, ::-1, ..., None, a:b:]",
            "getitem(x,tuple(slice(1,None,None),slice(None,None,-1),...,None,slice(a,b,None)))"});
}

TEST(statements)
{
    PARSES({"x = x + 1; x = x * 2", "x:multiply(add(x,1),2)"}, {"y = f(x); z = y + 1; y", "y:f(x)"},
           {"x **= 2; x -= 1, 2", "x:subtract(power(x,2),tuple(1,2))"},
           {"x <<= 1", "x:left_shift(x,1)"}, {"f, p = welch(x)", "f:welch(x)#1 p:welch(x)#2"},
           {"a, b = b, a", "a:b b:a"}, {"(a, b) = g(x); [c, d] = b; d", "d:getitem(g(x)#2,1)"},
           {"a = b = f(x); b + a", "add(f(x),f(x))"}, {"y = f(x); y, g(x)", "y:f(x) result1:g(x)"},
           {"e = x; pi = 3; e * pi", "multiply(x,3)"}, {"a, b = [1, 2]; [b, a]", "list(2,1)"},
           {"sum = sum(x); sum(sum)", "sum(sum(x))"},
           {"(a, b), [c] = g(x)", "a:getitem(g(x)#1,0) b:getitem(g(x)#1,1) c:getitem(g(x)#2,0)"},
           {"a, ((b), c,) = x, (y, z); c, b", "c:z b:y"});
}

TEST(functions_are_inlined_unless_an_op_takes_them)
{
    PARSES({"def f(a, b=2):\n  c = a * b\n  return c + k\nf(x) - f(b=y, a=1)",
            "subtract(add(multiply(x,2),k),add(multiply(1,y),k))"},
           {"k = g(x); f = lambda: k; k = h(x); f() + 1", "add(h(x),1)"},
           {"def f(a): x = a; return x\ng(f(1), x)", "g(1,x)"},
           {"def f(a):\n  return lambda b: a - b\nf(x)(y)", "subtract(x,y)"},
           {"g(lambda a, b: b + x, y)", "g(function(parameters(2),add(parameters(2)#2,x)),y)"});
}

TEST(layout_does_not_matter)
{
    static const char *const programs[] = {
        "y=f(x,1);y",
        "\xef\xbb\xbf# \xce\xb8\r\n\r\n  y = f(x, 1)  # why\r\n\ty\r\n",
        "y = f(\n  x,  # first\n  1,\n)\ry;;",
        "y = \\\r\n f(x, 1)\n\n\ny\n",
    };
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        assert_graph(c32_graph_parse(programs[i]), "y:f(x,1)");
}

static void assert_refused(const char *program, const char *text)
{
    c32_graph *graph = c32_graph_parse(program);
    assert_fails(c32_graph_check(graph), C32_INVALID, text);
    c32_graph_free(graph);
}

TEST(errors_name_their_cause_and_place)
{
    static const char *const cases[][2] = {
        {"y = 1\r\n\tz = y * * 2", "expected a value, found '*'\n  at line 2, column 10:\n"
                                   "     z = y * * 2\n             ^"},
        {"f(x", "this '(' is never closed\n  at line 1, column 2"},
        {"f(x]", "expected ',' or ')', found ']'"},
        {"x)", "found ')'"},
        {"x y", "column 3"},
        {"x +\n1", "found the end of the line"},
        {"x[]", "expected a value"},
        {"x.", "expected a name"},
        {"f(a=1, 2)", "follows a keyword"},
        {"x[0][1] = 1", "only a name or one subscript"},
        {"a, b = 1, 2, 3", "2 names cannot take 3 values"},
        {"a, (b, c) = 1, (2,)", "2 names cannot take 1 values\n  at line 1, column 4"},
        {"def f(a):\n  b = a\nf(x)", "the body of f must end with a return"},
        {"def f(a):\n  if a:\n    return 1\n  return 2", "use where, scan and while_loop"},
        {"def f(a): return f(a)\nf(x)", "cannot call itself"},
        {"(lambda a: a)(x, y)", "too many arguments"},
        {"return x", "outside any function"},
        {"a if b", "expected 'else'"},
        {"'abc", "never closed"},
        {"'a\\n'", "no escapes"},
        {"2i", "written j"},
        {"2pi", "needs its *"},
        {"017", "cannot begin with 0"},
        {"170141183460469231731687303715884105728", "2**127 or more"},
        {"x $ y", "unexpected character '$'"},
        {"x \xe2\x88\x92 y", "byte 0xe2"},
        {"np.tau", "no constant or dtype 'tau'"},
        {"for i in x", "found 'for'"},
        {" # nothing\n", "empty"},
        {NULL, "NULL"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static char *repeated(const char *before, const char *middle, const char *after, int count)
{
    char *text = malloc(count * (strlen(before) + strlen(after)) + strlen(middle) + 1), *end = text;
    for (int i = 0; i < count; i++)
        end = stpcpy(end, before);
    end = stpcpy(end, middle);
    for (int i = 0; i < count; i++)
        end = stpcpy(end, after);
    return text;
}

TEST(depth_and_length_are_bounded)
{
    static const char *const nestings[][2] = {{"(", ")"},   {"[", "]"},          {"f(", ")"},
                                              {"x[", "]"},  {"-", ""},           {"x**", ""},
                                              {"not ", ""}, {"a if b else ", ""}};
    for (size_t i = 0; i < sizeof nestings / sizeof *nestings; i++) {
        char *shallow = repeated(nestings[i][0], "x", nestings[i][1], 199);
        char *deep = repeated(nestings[i][0], "x", nestings[i][1], 100000);
        c32_graph *graph = c32_graph_parse(shallow);
        assert_ok(c32_graph_check(graph));
        assert_refused(deep, "nested more than 200 deep");
        assert_in_range(strlen(c32_error()), 1, 300);
        c32_graph_free(graph);
        free(shallow);
        free(deep);
    }
    char *chain = repeated("", "x", " + 1", 16000);
    c32_graph *graph = c32_graph_parse(chain);
    assert_ok(c32_graph_check(graph));
    assert_int_equal(graph->nodes.count, 16001);
    c32_graph_free(graph);
    free(chain);

    chain = repeated("", "x", " + 1", 100000);
    graph = c32_graph_parse(chain);
    assert_int_equal(c32_graph_check(graph), C32_LIMIT);
    c32_graph_free(graph);
    free(chain);
}

TEST(nodes_and_text_mix)
{
    c32_graph *g = c32_graph_parse("y = f(x); z = y + h");
    assert_string_equal(c32_graph_input(g, 1), "h");
    assert_null(c32_graph_input(g, 2));
    assert_true(c32_graph_assigns(g, "y") && !c32_graph_assigns(g, "x"));
    c32_input(g, "e");
    c32_value arguments[] = {c32_parse(g, "y * e"), c32_int(g, 1),
                             c32_real(g, 2),        c32_complex(g, 3, 4),
                             c32_bool(g, true),     c32_none(g),
                             c32_ellipsis(g),       c32_keyword(g, "k", c32_string(g, "s"))};
    c32_assign(g, "w", c32_item(g, c32_op(g, "g", arguments, 8), 1));
    c32_output(g, "out", c32_parse(g, "w"));
    assert_graph(g, "out:g(multiply(f(x),e),1,2f,3+4j,True,None,...,k='s')#2");
}

TEST(the_first_error_sticks)
{
    c32_graph *g = c32_graph_new();
    assert_int_equal(c32_op(g, "f", &(c32_value){99}, 1).id, 0);
    c32_output(g, "y", c32_parse(g, "("));
    assert_fails(c32_graph_check(g), C32_INVALID, "value 99 is not of this graph");
    c32_graph_free(g);
    c32_output(NULL, "y", c32_int(NULL, 1));
    assert_fails(c32_graph_check(NULL), C32_NO_MEMORY, "memory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_python),
        cmocka_unit_test(literals),
        cmocka_unit_test(calls_attributes_and_subscripts),
        cmocka_unit_test(statements),
        cmocka_unit_test(functions_are_inlined_unless_an_op_takes_them),
        cmocka_unit_test(layout_does_not_matter),
        cmocka_unit_test(errors_name_their_cause_and_place),
        cmocka_unit_test(depth_and_length_are_bounded),
        cmocka_unit_test(nodes_and_text_mix),
        cmocka_unit_test(the_first_error_sticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
