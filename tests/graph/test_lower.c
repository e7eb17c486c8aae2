/* The programs that graphs become. */
#include "tests/graph/support.h"

static void results_have_the_promised_dtypes(void **state)
{
    (void)state;
    static const enum dtype cases[][3] = {
        {DTYPE_COMPLEX32, DTYPE_COMPLEX32, DTYPE_COMPLEX32},
        {DTYPE_COMPLEX32, DTYPE_FLOAT16, DTYPE_COMPLEX32},
        {DTYPE_COMPLEX32, DTYPE_INT64, DTYPE_COMPLEX32},
        {DTYPE_COMPLEX32, DTYPE_FLOAT32, DTYPE_COMPLEX64},
        {DTYPE_COMPLEX32, DTYPE_BCOMPLEX32, DTYPE_COMPLEX64},
        {DTYPE_COMPLEX32, DTYPE_CI8, DTYPE_COMPLEX64},
        {DTYPE_COMPLEX32, DTYPE_FLOAT64, DTYPE_COMPLEX128},
        {DTYPE_BCOMPLEX32, DTYPE_BOOL, DTYPE_BCOMPLEX32},
        {DTYPE_BCOMPLEX32, DTYPE_FLOAT16, DTYPE_COMPLEX64},
        {DTYPE_FLOAT16, DTYPE_FLOAT16, DTYPE_FLOAT16},
        {DTYPE_INT16, DTYPE_INT64, DTYPE_INT64},
        {DTYPE_INT32, DTYPE_INT32, DTYPE_INT32},
        {DTYPE_BOOL, DTYPE_BOOL, DTYPE_BOOL},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct binding pair[] = {ARRAY(NONE, 3), ARRAY(NONE, 2, 1)};
        pair[0].type.dtype = cases[i][0];
        pair[1].type.dtype = cases[i][1];
        const struct lowered *product = lower("input a; input b; multiply %0 %1", pair);
        assert_int_equal(product->outputs[0].type.dtype, cases[i][2]);
        assert_int_equal(product->warnings.count, 0);
    }
}

static void generated_values_narrow_before_they_broadcast(void **state)
{
    (void)state;
    const struct value *product =
        result_of(lower("input x; arange 8; multiply 0.5j %1; exp %2; multiply %0 %3",
                        BINDINGS(ARRAY(COMPLEX32, 100, 8))));
    const struct value *narrowed = product->operands[1]->operands[0];
    assert_int_equal(narrowed->primitive, PRIM_CONVERT);
    assert_string_equal(shape_text(&narrowed->shape).text, "(8,)");
    assert_string_equal(narrowed->operands[0]->form->name, "cis");
    assert_int_equal(narrowed->operands[0]->type, SCALAR_CDOUBLE);
}

static void equal_work_is_done_once_and_unused_work_never(void **state)
{
    (void)state;
    const struct lowered *lowered =
        lower("input x; input i; take %0 %1; ifft %2; fft %0; fft %0 axis=0; add %4 %5",
              BINDINGS(ARRAY(COMPLEX64, 8), ARRAY(INT64, 3)));
    assert_int_equal(lowered->program->values.count, 3);
    assert_int_equal(lowered->program->checks.count, 0);
}

static void views_that_cancel_leave_nothing(void **state)
{
    (void)state;
    const char *sources[] = {
        "input x; fftshift %0; ifftshift %1",
        "input x; T %0; flip %1; T %2; flip %3",
        "input x; ravel %0; reshape %1 5 7",
        "input x; expand_dims %0 1; roll %1 3 1; squeeze %2",
    };
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        assert_int_equal(result_of(lower(sources[i], BINDINGS(ARRAY(FLOAT32, 5, 7))))->primitive,
                         PRIM_INPUT);
}

static void the_square_of_a_magnitude_takes_no_root(void **state)
{
    (void)state;
    const struct lowered *power = lower("input x; abs %0; power %1 2", BINDINGS(ARRAY(CI16, 4)));
    assert_string_equal(result_of(power)->form->name, "abs2");
}

static void a_round_trip_turns_on_one_axis(void **state)
{
    (void)state;
    const struct value *value =
        result_of(lower("input x; fft2 %0; ifft2 %1", BINDINGS(ARRAY(COMPLEX64, 4, 4))));
    for (int i = 0; i < 4; i++) {
        value = value->operands[0];
        assert_int_equal(value->fft.axis, i == 0 || i == 3);
    }
}

static void only_a_cast_inside_the_graph_is_watched(void **state)
{
    (void)state;
    const struct binding *x = BINDINGS(ARRAY(COMPLEX128, 4));
    const struct lowered *last = lower("input x; astype %0 complex32", x);
    assert_int_equal(result_of(last)->primitive, PRIM_INPUT);
    assert_int_equal(last->program->checks.count, 0);

    const struct lowered *inner = lower("input x; astype %0 complex32; fft %1", x);
    assert_int_equal(count_primitive(inner->program, PRIM_ROUND), 1);
    assert_int_equal(inner->program->checks.count, 2); /* overflow and underflow */
}

static void products_read_scaled_arrays_as_stored(void **state)
{
    (void)state;
    struct binding a = ARRAY(COMPLEX32, 8, 16);
    a.type.scaled = true;
    const struct lowered *gram =
        lower("input a; T %0; conj %1; matmul %0 %2; astype %3 complex64", &a);
    const struct value *product = result_of(gram)->operands[0];
    assert_int_equal(product->primitive, PRIM_MATMUL);
    assert_int_equal(product->operands[0]->primitive, PRIM_INPUT);
    assert_int_equal(product->operands[1]->operands[0]->operands[0]->primitive, PRIM_INPUT);
}

/* ---- Loops and streams ---- */

static void what_does_not_change_is_set_up_once(void **state)
{
    (void)state;
    const char *source = "input u; input h; fft %1; conj %2; fft %0; multiply %3 %4";
    struct binding inputs[] = {ARRAY(COMPLEX64, 9, 64), ARRAY(COMPLEX32, 64)};
    assert_null(lower(source, inputs)->hoisted);

    inputs[0].loop_variance = LOOP_CARRIED;
    const struct lowered *loop = lower(source, inputs);
    assert_int_equal(count_primitive(loop->program, PRIM_FFT), 1);
    assert_int_equal(loop->hoisted->outputs.count, 1);
    assert_int_equal(loop->program->inputs.count, 3);
    assert_int_equal(loop->program->inputs.items[2].dtype, DTYPE_COMPLEX64);
    assert_string_equal(shape_text(&loop->program->inputs.items[2].shape).text, "(64,)");
}

static void what_only_fusion_makes_possible_is_not_set_up(void **state)
{
    (void)state;
    struct binding x = ARRAY(COMPLEX64, 100000);
    x.loop_variance = LOOP_CARRIED;
    const struct lowered *loop =
        lower("input x; hanning 100000; outer %1 %1; cos %2; matmul %3 %0", &x);
    assert_int_equal(loop->hoisted->outputs.count, 1);
    assert_int_equal(loop->hoisted->outputs.items[0].type.shape.rank, 1);
}

static void carried_values_keep_their_type(void **state)
{
    (void)state;
    struct binding inputs[] = {ARRAY(COMPLEX32, 4), ARRAY(COMPLEX64, 4)};
    inputs[0].loop_variance = LOOP_CARRIED;
    inputs[0].type.scaled = true;
    const struct lowered *loop = lower("input u; input x; add %0 %1", inputs);
    assert_int_equal(loop->outputs[0].type.dtype, DTYPE_COMPLEX32);
    assert_non_null(loop->program->outputs.items[0].exponent);
    assert_refused(
        "input u; tile %0 2", inputs,
        "output 'y': it is carried, so it must keep its shape (4,), but it has become (8,)");
    inputs[0].last = true;
    assert_int_equal(lower("input u; tile %0 2", inputs)->outputs[0].type.shape.extent[0], 8);

    inputs[0].type = (struct array_type){DTYPE_FLOAT64, false, {1, {4}}};
    assert_refused("input u; add %0 1j", inputs,
                   "output 'y': it is carried as float64, which cannot hold the complex128 that it "
                   "has become");
    inputs[0].weak = true;
    loop = lower("input u; input x; add %0 %1", inputs);
    assert_int_equal(loop->outputs[0].type.dtype, DTYPE_COMPLEX64);
    assert_false(loop->outputs[0].weak);
}

/* ---- People's own kernels ---- */

static void a_launch_passes_what_the_kernel_declares(void **state)
{
    (void)state;
    const struct user_parameter parameters[] = {
        {PARAMETER_INPUT, DTYPE_COMPLEX32}, {PARAMETER_OUTPUT, DTYPE_FLOAT16},
        {PARAMETER_SCALAR, DTYPE_INT32},    {PARAMETER_SCALAR, DTYPE_COMPLEX32},
        {PARAMETER_OUTPUT, DTYPE_INT32},
    };
    struct user_kernel kernel = {"", "f", 5, parameters};
    struct binding inputs[] = {{.kind = BINDING_KERNEL, .kernel = &kernel}, ARRAY(FLOAT32, 6)};
    const struct lowered *lowered =
        lower("input k; input x; launch %0 %1 -7 2j grid=3 block=64; constant %2.1", inputs);
    assert_int_equal(lowered->outputs[0].type.dtype, DTYPE_FLOAT16);
    assert_int_equal(count_primitive(lowered->program, PRIM_RESULT), 2);

    const struct call *call = result_of(lowered)->operands[0]->call;
    assert_int_equal(call->operand_dtypes[0], DTYPE_COMPLEX32);
    assert_memory_equal(call->grid, ((uint32_t[]){3, 1, 1}), sizeof call->grid);
    assert_memory_equal(&call->scalars[0], &(int32_t){-7}, 4);
    assert_memory_equal(&call->scalars[1], ((uint16_t[]){0, 0x4000}), 4);

    assert_refused("input k; input x; launch %0 %1 0.5 1 grid=1 block=1", inputs,
                   "node 2 (launch): argument 2 must be something that int32 can hold, not 0.5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(results_have_the_promised_dtypes),
        TEST(generated_values_narrow_before_they_broadcast),
        TEST(equal_work_is_done_once_and_unused_work_never),
        TEST(views_that_cancel_leave_nothing),
        TEST(the_square_of_a_magnitude_takes_no_root),
        TEST(a_round_trip_turns_on_one_axis),
        TEST(only_a_cast_inside_the_graph_is_watched),
        TEST(products_read_scaled_arrays_as_stored),
        TEST(what_does_not_change_is_set_up_once),
        TEST(what_only_fusion_makes_possible_is_not_set_up),
        TEST(carried_values_keep_their_type),
        TEST(a_launch_passes_what_the_kernel_declares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
