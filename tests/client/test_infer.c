/* The op table and type inference, with no daemon. */
#include <c32.h>

#include "tests/client/support.h"

static const c32_input_type samples = {.input = "x", .type = {C32_COMPLEX64, 2, {4, 16}}};

static c32_status infer(const char *program, const c32_input_type *inputs, size_t count,
                        c32_info **types)
{
    c32_graph *graph = c32_graph_parse(program);
    c32_status status = c32_graph_infer(graph, inputs, count, types);
    c32_graph_free(graph);
    return status;
}

static const c32_info *item(const c32_info *record, const char *list, size_t index)
{
    return c32_info_at(c32_info_get(record, list), index);
}

static void the_table_lists_ops(void **state)
{
    (void)state;
    c32_info *ops;
    assert_int_equal(c32_ops(&ops), C32_OK);
    assert_string_equal(c32_info_text(c32_info_get(c32_info_at(ops, 0), "name")), "add");
    c32_info_free(ops);
}

static void a_size_is_pinned_and_a_gain_is_not(void **state)
{
    (void)state;
    c32_input_type inputs[] = {
        {.input = "gain", .type.dtype = C32_FLOAT64, .scalar = &(double){0.5}},
        {.input = "n", .type.dtype = C32_INT64, .scalar = &(int64_t){32}},
        samples};
    c32_info *types;
    assert_int_equal(infer("gain * abs(fft(x, n)), len(x)", inputs, 3, &types), C32_OK);
    const c32_info *spectrum = item(types, "outputs", 0);
    assert_string_equal(c32_info_text(c32_info_get(spectrum, "dtype")), "float32");
    assert_int_equal(c32_info_int(item(spectrum, "shape", 1)), 32);
    assert_int_equal(c32_info_int(item(types, "outputs", 1)), 4);
    assert_int_equal(c32_info_count(c32_info_get(types, "pinned")), 1);
    assert_string_equal(c32_info_text(item(types, "exact", 0)), "n");
    assert_false(c32_info_int(c32_info_get(types, "depends_on_data")));
    c32_info_free(types);

    assert_int_equal(infer("x[abs(x) > 1]", &samples, 1, &types), C32_OK);
    assert_true(c32_info_int(c32_info_get(types, "depends_on_data")));
    c32_info_free(types);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    c32_info *types;
    assert_int_equal(infer("sum(x, axis=2)", &samples, 1, &types), C32_INVALID);
    assert_string_equal(c32_error_kind(), "AxisError");
    assert_null(types);
    assert_int_equal(infer("x + y", &samples, 1, &types), C32_NOT_FOUND);
    assert_string_equal(c32_error(), "the input 'y' has no type");

    c32_input_type wrong = {.input = "x", .type.dtype = C32_FLOAT32, .scalar = &(float){1}};
    assert_int_equal(infer("x", &wrong, 1, &types), C32_INVALID);
    wrong = (c32_input_type){.input = "x", .type = {C32_FLOAT32, C32_MAX_RANK + 1, {0}}};
    assert_int_equal(infer("x", &wrong, 1, &types), C32_INVALID);
    assert_int_equal(c32_graph_infer(NULL, NULL, 0, &types), C32_NO_MEMORY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_lists_ops),
        cmocka_unit_test(a_size_is_pinned_and_a_gain_is_not),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
