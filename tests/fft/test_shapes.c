/* Whatever length a target takes on, there is a block for it that the device can launch. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "server/backend/cuda/codegen/fft/shape.h"
#include "server/backend/cuda/codegen/generator.h"

static const struct fft_problem problems[] = {
    {.transforms = 1, .columns = 1},
    {.transforms = 2, .columns = 1, .stage_cost = 500},
    {.transforms = 2, .columns = 1, .element_bytes = 4},
    {.transforms = 1, .columns = 1, .loads = 32, .sums_bytes = 4, .totals_bytes = 8},
    {.transforms = 2, .columns = 1000, .strided_in = true, .strided_out = true},
    {.transforms = 1, .columns = 3, .strided_in = true, .element_bytes = 4},
    {.transforms = 1,
     .columns = 1,
     .sums_bytes = 16 * FEW_REDUCTIONS,
     .totals_bytes = 16 * FEW_REDUCTIONS,
     .stage_cost = 500},
    {.transforms = 2,
     .columns = 77,
     .strided_in = true,
     .sums_bytes = 16,
     .totals_bytes = 16,
     .reduces_axis = true},
};

static bool full;

static void check_shape(const struct target *target, const struct fft_problem *problem)
{
    struct fft_shape shape = fft_shape_choose(target, problem);
    int length = 1;
    for (int i = 0; i < shape.passes; i++)
        length *= shape.radix[i];
    assert_int_equal(length, problem->length);
    assert_in_range(shape.threads, 32, 1024);
    assert_in_range(shape.threads * shape.resident, 32, 1024);
    assert_in_range(shape.shared_bytes, 0, target->shared_bytes);
    assert_int_equal(shape.lines % shape.interleave_in + shape.lines % shape.interleave_out, 0);
}

static bool is_smooth(int length)
{
    for (int prime = 2; prime <= 7; prime++)
        while (length % prime == 0)
            length /= prime;
    return length == 1;
}

/* Takes the demands in turn, and with --full all of them for long lengths. Those with prime factors
 * above 7 are many, and only sampled. Returns the longest. */
static int check_lengths(struct target target, enum scalar type)
{
    enum { PROBLEMS = sizeof problems / sizeof *problems };
    int longest = 0, value_bytes = (int)dtypes[scalar_dtype(type)].size;
    for (int length = 2, turn = 0, fitting = 0; length < 1 << 16; length++) {
        if (!fft_fits(&target, type, length, 1))
            continue;
        longest = length;
        if (!is_smooth(length) && fitting++ % (full ? 3 : 40))
            continue;
        bool is_long = (size_t)length * value_bytes > target.shared_bytes / 2;
        for (int i = 0; i < (full && is_long ? PROBLEMS : 1); i++) {
            struct fft_problem problem = problems[turn++ % PROBLEMS];
            problem.length = length;
            problem.value_bytes = value_bytes;
            problem.element_bytes = problem.element_bytes ? problem.element_bytes : value_bytes;
            check_shape(&target, &problem);
            if (problem.sums_bytes && fft_fits(&target, type, 4 * (int64_t)length, 1)) {
                problem.sums_bytes = problem.totals_bytes = 16 * MAX_REDUCTIONS;
                check_shape(&target, &problem);
            }
        }
    }
    return longest;
}

static void hopper(void **state)
{
    (void)state;
    assert_true(check_lengths(recipe_default_target(), SCALAR_CFLOAT) >= 16384);
    assert_true(check_lengths(recipe_default_target(), SCALAR_CDOUBLE) >= 8192);
}

static void turing(void **state)
{
    (void)state;
    assert_true(check_lengths(recipe_target(75, 40, 64 << 10), SCALAR_CFLOAT) >= 4096);
    assert_true(check_lengths(recipe_target(75, 40, 64 << 10), SCALAR_CDOUBLE) >= 2048);
}

static void real_transforms_and_several_axes(void **state)
{
    (void)state;
    static const int lengths[][MAX_FFT_AXES] = {{2, 2, 2}, {31, 29, 13}, {125, 18, 6}, {2, 6561},
                                                {4913, 2}, {96, 128},    {8},          {31},
                                                {13122},   {2 * 17 * 19}};
    struct target target = recipe_default_target();
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        for (size_t j = 0; j < 2 * sizeof problems / sizeof *problems; j++) {
            struct fft_problem problem = problems[j / 2];
            problem.length = 1;
            for (int axis = 0; axis < MAX_FFT_AXES && lengths[i][axis]; axis++)
                problem.length *= problem.lengths[axis] = lengths[i][axis];
            if (!lengths[i][1])
                problem.kind = j % 3 ? FFT_FROM_SAMPLES : FFT_FROM_SPECTRUM;
            problem.element_bytes = problem.value_bytes = j % 2 ? 8 : 16;
            check_shape(&target, &problem);
        }
    }
}

static void other_lengths_do_not_fit(void **state)
{
    (void)state;
    struct target target = recipe_default_target();
    assert_false(fft_fits(&target, SCALAR_CFLOAT, 37 * 64, 1));
    assert_false(fft_fits(&target, SCALAR_CFLOAT, INT64_C(1) << 40, 1));
    assert_false(fft_fits(&target, SCALAR_CFLOAT, 16384, FEWEST_COLUMNS));
    assert_true(fft_fits(&target, SCALAR_CFLOAT, 8192, FEWEST_COLUMNS));
}

int main(int argc, char **argv)
{
    full = argc > 1 && strcmp(argv[1], "--full") == 0;
    const struct CMUnitTest tests[] = {cmocka_unit_test(hopper), cmocka_unit_test(turing),
                                       cmocka_unit_test(real_transforms_and_several_axes),
                                       cmocka_unit_test(other_lengths_do_not_fit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
