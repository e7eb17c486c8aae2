/* What is known of a graph before it has inputs. */
#include <stdio.h>

#include "tests/graph/support.h"

static void inputs_are_listed_once_in_order(void **state)
{
    (void)state;
    const char *source = "input z; input a; input z; input m; subtract %2 %1";
    const struct graph *graph = graph_check(&arena, parse_graph(source), &failure);
    assert_int_equal(graph->inputs.count, 3);
    assert_string_equal(graph->inputs.items[0], "z");
    assert_string_equal(graph->inputs.items[1], "a");
    assert_string_equal(graph->inputs.items[2], "m");

    const struct value *difference =
        result_of(lower(source, BINDINGS(ARRAY(FLOAT32, 2), ARRAY(FLOAT32, 2), ARRAY(BOOL, 1))));
    assert_int_equal(difference->operands[0]->input.index, 0);
    assert_int_equal(difference->operands[1]->input.index, 1);
}

static void arguments_bind_as_in_python(void **state)
{
    (void)state;
    const char *same[] = {"input x; fft %0 8 0", "input x; fft %0 axis=0 n=8",
                          "input x; fft norm=None x=%0 n=8. axis=-2"};
    for (int i = 0; i < 3; i++) {
        const struct value *fft = result_of(lower(same[i], BINDINGS(ARRAY(COMPLEX64, 4, 5))));
        assert_int_equal(fft->fft.axis, 0);
        assert_string_equal(shape_text(&fft->shape).text, "(8, 5)");
    }
}

static void faults_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"fftshfit 1", "node 0: unknown op 'fftshfit'; did you mean 'fftshift'?"},
        {"constant 1; FFT %0", "node 1: unknown op 'FFT'; did you mean 'fft'?"},
        {"add 1", "node 0 (add): y is missing from add(x, y)"},
        {"add 1 2 3", "node 0 (add): too many arguments for add(x, y)"},
        {"add 1 x=2", "node 0 (add): x is given twice"},
        {"add x=1 2", "node 0 (add): a positional argument follows a keyword"},
        {"add 1 z=2", "node 0 (add): there is no parameter 'z' in add(x, y)"},
        {"tuple items=2", "node 0 (tuple): there is no parameter 'items' in tuple(*items)"},
        {"add %0 1", "node 0 (add): a reference to node 0 is out of range: there are 0 before it"},
        {"input 3", "node 0 (input): an input's name must be a string that is not empty"},
        {"tuple 1 2; add %0.1 %0.3",
         "node 1 (add): cannot unpack 3 results from node 0, which has 2"},
        {"constant text",
         "output 'y': its value must be an array or a number, not the string 'text'"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(cases[i][0], NULL, cases[i][1]);
}

static void garbled_messages_are_refused(void **state)
{
    (void)state;
    C32__V1__Graph *message = parse_graph("add 1 2");
    message->outputs[0]->value = NULL;
    assert_null(graph_check(&arena, message, &failure));
    assert_string_equal(failure.text, "a reference names no node");

    message->nodes[0]->arguments[1]->value_case = C32__V1__ARGUMENT__VALUE__NOT_SET;
    assert_null(graph_check(&arena, message, &failure));
    assert_string_equal(failure.text, "node 0 (add): an argument has no value");

    message->n_outputs = 0;
    assert_null(graph_check(&arena, message, &failure));
    assert_string_equal(failure.text, "the graph has no output");
}

static const char *chain(const char *link, int nodes)
{
    char *text = arena_try(&arena, 64 * (size_t)nodes), *end = stpcpy(text, "input x");
    for (int i = 0; i < nodes - 1; i++)
        end += sprintf(end, link, i, i);
    return text;
}

static void the_largest_graphs_lower(void **state)
{
    (void)state;
    const struct binding *x = BINDINGS(ARRAY(COMPLEX64, 4, 4));
    const struct lowered *sums = lower(chain(";add %%%d %%%d", GRAPH_MAX_NODES), x);
    assert_int_equal(sums->program->values.count, GRAPH_MAX_NODES);
    const struct lowered *views = lower(chain(";T %%%d", GRAPH_MAX_NODES), x);
    assert_int_equal(views->program->values.count, 2);

    assert_null(try_lower(chain(";T %%%d", GRAPH_MAX_NODES + 1), x));
    assert_int_equal(failure.status, STATUS_LIMIT);
}

static void nested_tuples_cannot_explode(void **state)
{
    (void)state;
    assert_null(try_lower("list 1; multiply %0 9999; list %1; multiply %2 9999; list %3; "
                          "multiply %4 9999; sum %5",
                          NULL));
    assert_int_equal(failure.status, STATUS_LIMIT);
    assert_null(try_lower(chain(";tuple %%%d %%%d", 1000), BINDINGS(ARRAY(BOOL, 1))));
    assert_int_equal(failure.status, STATUS_LIMIT);
}

static void running_out_of_memory_is_an_error(void **state)
{
    (void)state;
    const char *source = "input x; welch %0 nperseg=8; sort %1.2";
    const struct graph *graph = graph_check(&arena, parse_graph(source), &failure);
    int refusals = 0;
    for (bool done = false; !done; refusals += !done) {
        struct arena small = {.limit = 256 * (size_t)refusals};
        done = graph_lower(&small, graph, BINDINGS(ARRAY(FLOAT32, 64)), &plain_target, &failure);
        assert_true(done || failure.status == STATUS_LIMIT || failure.status == STATUS_NO_MEMORY);
        arena_free(&small);
    }
    assert_true(refusals > 10);
}

static void every_name_finds_its_own_op(void **state)
{
    (void)state;
    for (int i = 0; i < graph_op_count(); i++) {
        struct op_summary op = graph_op(i);
        assert_int_equal(graph_op_find(op.name, &failure), i);
        char *aliases = copy_text(op.aliases);
        while (aliases && *aliases)
            assert_int_equal(graph_op_find(strsep(&aliases, " "), &failure), i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(inputs_are_listed_once_in_order),
        TEST(arguments_bind_as_in_python),
        TEST(faults_are_named),
        TEST(garbled_messages_are_refused),
        TEST(the_largest_graphs_lower),
        TEST(nested_tuples_cannot_explode),
        TEST(running_out_of_memory_is_an_error),
        TEST(every_name_finds_its_own_op),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
