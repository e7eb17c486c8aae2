/* The table, and the functions that no program can name. tests/e2e has the others. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "kernels/math/bessel.h"
#include "kernels/math/random.h"
#include "kernels/pointwise.h"

static void forms_agree_with_their_rows(void **state)
{
    (void)state;
    int id = 0;
    for (const struct pointwise *row = pointwise_table; row < pointwise_table + pointwise_count;
         row++)
        for (const struct pointwise_form *form = row->forms; form < row->forms + row->form_count;
             form++) {
            assert_ptr_equal(pointwise_find(form->name), row);
            assert_int_equal(form->id, id++);
            int parameters = 1;
            for (const char *c = row->parameters; *c; c++)
                parameters += *c == ',';
            assert_int_equal(form->arity, parameters);
        }
    assert_null(pointwise_find("asin"));
}

/* Device code includes only that header, so a wrong one would otherwise show only on a GPU. */
static void each_header_has_its_functions(void **state)
{
    (void)state;
    for (int i = 0; i < pointwise_count;) {
        const char *header = pointwise_table[i].forms->header;
        FILE *compiler = popen("cc -fsyntax-only -I. -xc -", "w");
        assert_non_null(compiler);
        fprintf(compiler, "#include \"%s\"\nvoid *functions[] = {\n", header);
        for (; i < pointwise_count && strcmp(pointwise_table[i].forms->header, header) == 0; i++)
            for (int j = 0; j < pointwise_table[i].form_count; j++)
                fprintf(compiler, "%s,\n", pointwise_table[i].forms[j].function);
        fputs("};\n", compiler);
        assert_int_equal(pclose(compiler), 0);
    }
}

/* The first of the known answers that come with Random123. */
static void philox_gives_the_published_bits(void **state)
{
    (void)state;
    c32_random_bits bits = c32_philox(0, 0);
    assert_true(bits.first == 0xe169c58d6627e8d5 && bits.second == 0x9b00dbd8bc57ac4c);
}

static void normal_values_have_the_right_moments(void **state)
{
    (void)state;
    enum { COUNT = 200000 };
    double mean = 0, variance = 0, fourth = 0, cross = 0, power = 0;
    for (int i = 0; i < COUNT; i++) {
        double x = c32_random_normal_ii_d(7, i);
        c32_cfloat z = c32_random_complex_normal_ii_f(8, i);
        mean += x / COUNT;
        variance += x * x / COUNT;
        fourth += x * x * x * x / COUNT;
        cross += z.re * z.im / COUNT;
        power += c32_abs2_c_f(z) / COUNT;
    }
    const double five_sigma = 5 / sqrt(COUNT);
    assert_true(fabs(mean) < five_sigma && fabs(variance - 1) < five_sigma * sqrt(2));
    assert_true(fabs(fourth - 3) < five_sigma * sqrt(96));
    assert_true(fabs(cross) < five_sigma / 2 && fabs(power - 1) < five_sigma);
}

static void scaling_matches_the_c_library(void **state)
{
    (void)state;
    const double values[] = {1, -0x1.800002p0, 0x1.fffffep127, 0x1.8p-148, 0x1.4p-1072, 0x1.bp1023,
                             0, INFINITY};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        double x = values[i];
        for (int n = -2200; n <= 2200; n++) {
            assert_true(c32_ldexp_ri_d(x, n) == ldexp(x, n));
            assert_true(c32_ldexp_ri_f((float)x, n) == ldexpf((float)x, n));
        }
        assert_int_equal(c32_exponent_r_d(x), x != 0 && isfinite(x) ? ilogb(x) : 0);
    }
    assert_true(c32_ldexp_ri_f(1, INT64_MIN) == 0 && isinf(c32_ldexp_ri_f(1, INT64_MAX)));
    assert_true(c32_finite_peak_c_f((c32_cfloat){INFINITY, -3}) == 3);
}

static void bessel_function_matches_scipy(void **state)
{
    (void)state;
    assert_true(c32_i0e_r_d(0) == 1 && c32_i0e_r_d(INFINITY) == 0 && isnan(c32_i0e_r_d(NAN)));
    assert_true(fabs(c32_i0e_r_d(-8.6) / 0.13816424739806846 - 1) < 2e-15);
    assert_true(fabs(c32_i0e_r_d(24.9) / 0.0803593326115322 - 1) < 2e-15);
    assert_true(fabs(c32_i0e_r_d(25) / 0.08019677354743669 - 1) < 2e-15);
    assert_true(fabs(c32_i0e_r_d(700) / 0.015081295651531355 - 1) < 2e-15);
    assert_true(fabs(c32_i0e_r_d(1e+300) / 3.989422804014327e-151 - 1) < 2e-15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forms_agree_with_their_rows),
        cmocka_unit_test(each_header_has_its_functions),
        cmocka_unit_test(philox_gives_the_published_bits),
        cmocka_unit_test(normal_values_have_the_right_moments),
        cmocka_unit_test(scaling_matches_the_c_library),
        cmocka_unit_test(bessel_function_matches_scipy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
