/* The table of routines: type rules, and which calls are merged. */
#include "server/compiler/arrays/array.h"
#include "tests/graph/support.h"

struct trial {
    const struct call *calls[2];
    struct array_type operands[2];
    int operand_count;
    struct value **results[2];
};

static void make_calls(void *context)
{
    struct trial *trial = context;
    struct lowering g = {.arena = &arena};
    struct array operands[2];
    for (int i = 0; i < trial->operand_count; i++)
        operands[i] = (struct array){
            .value = build_value(&g, (struct value){.primitive = PRIM_INPUT,
                                                    .type = dtype_scalar(trial->operands[i].dtype),
                                                    .shape = trial->operands[i].shape,
                                                    .input.index = i})};
    for (int i = 0; i < 2 && trial->calls[i]; i++)
        trial->results[i] = call_routine(&g, trial->calls[i], operands, trial->operand_count);
}

static const struct array_type rows = {.dtype = DTYPE_FLOAT32, .shape = {2, {3, 5}}};

static bool are_merged(const struct call *a, const struct call *b)
{
    struct trial trial = {.calls = {a, b}, .operands = {rows}, .operand_count = 1};
    assert_true(arena_guard(&arena, make_calls, &trial, &failure));
    return trial.results[0][0] == trial.results[1][0];
}

static void only_calls_of_one_routine_are_merged(void **state)
{
    (void)state;
    assert_true(are_merged(CALL(sort), CALL(sort)));
    assert_false(are_merged(CALL(sort), CALL(argsort)));
}

static void calls_with_other_attributes_are_not_merged(void **state)
{
    (void)state;
    struct routine routine = routine_sort;
    routine.attribute_count = 2;
#define WITH(k, beta, unused)                                                                      \
    (&(struct call){.routine = &routine, .attributes.all = {{k}, {.real = (beta)}, {unused}}})
    assert_true(are_merged(WITH(1, 0.5, 0), WITH(1, 0.5, 7)));
    assert_false(are_merged(WITH(1, 0.5, 0), WITH(2, 0.5, 0)));
    assert_false(are_merged(WITH(1, 0.5, 0), WITH(1, 0.25, 0)));
    assert_false(are_merged(WITH(1, 0.0, 0), WITH(1, -0.0, 0)));
}

static void the_type_rule_gives_every_result(void **state)
{
    (void)state;
    struct trial trial = {.calls = {CALL(solve)},
                          .operands = {{.dtype = DTYPE_COMPLEX64, .shape = {3, {7, 4, 4}}},
                                       {.dtype = DTYPE_COMPLEX64, .shape = {3, {7, 4, 2}}}},
                          .operand_count = 2};
    assert_true(arena_guard(&arena, make_calls, &trial, &failure));
    const struct value *x = trial.results[0][0], *flags = trial.results[0][1];
    assert_int_equal(x->dtype, DTYPE_COMPLEX64);
    assert_string_equal(shape_text(&x->shape).text, "(7, 4, 2)");
    assert_int_equal(flags->dtype, DTYPE_INT32);
    assert_string_equal(shape_text(&flags->shape).text, "(7,)");
}

static void assert_breaks(const struct call *call, struct array_type type, int count,
                          const char *why)
{
    struct trial trial = {.calls = {call}, .operands = {type, type}, .operand_count = count};
    assert_false(arena_guard(&arena, make_calls, &trial, &failure));
    assert_int_equal(failure.status, STATUS_INTERNAL);
    assert_non_null(strstr(failure.text, call->routine->name));
    assert_non_null(strstr(failure.text, why));
}

static void a_call_that_breaks_the_rule_reaches_no_back_end(void **state)
{
    (void)state;
    assert_breaks(CALL(sort), rows, 0, "too few operands");
    assert_breaks(CALL(sort), rows, 2, "too many operands");
    assert_breaks(CALL(sort), (struct array_type){.dtype = DTYPE_COMPLEX64, .shape = rows.shape}, 1,
                  "a kind in \"if\"");
    assert_breaks(CALL(sort), (struct array_type){.dtype = DTYPE_FLOAT32, .shape = {2, {3, 0}}}, 1,
                  "empty");
    assert_breaks(CALL(cholesky), rows, 1, "rank 3");
    assert_breaks(CALL(cholesky),
                  (struct array_type){.dtype = DTYPE_FLOAT32, .shape = {3, {1, 2, 3}}}, 1,
                  "a.extent[1] == a.extent[2]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_calls_of_one_routine_are_merged),
        TEST(calls_with_other_attributes_are_not_merged),
        TEST(the_type_rule_gives_every_result),
        TEST(a_call_that_breaks_the_rule_reaches_no_back_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
