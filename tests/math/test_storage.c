/* The 16-bit formats, over every value and every tie, and the conversions between scalar types. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kernels/pointwise.h"
#include "kernels/storage.h"

struct format {
    int digits, least_exponent; /* after the point; of a normal number */
    unsigned infinity;
    c32_cfloat (*widen)(unsigned);
    unsigned (*narrow)(c32_cdouble);
};

/* What positive bits stand for, with infinity as the number after the largest. */
static double meaning(const struct format *format, unsigned bits)
{
    unsigned one = 1U << format->digits, field = bits / one, fraction = bits % one;
    int exponent = format->least_exponent - format->digits;
    return field ? ldexp(one + fraction, exponent + (int)field - 1) : ldexp(fraction, exponent);
}

static void expect_narrowed(const struct format *format, double x, unsigned bits)
{
    assert_int_equal(format->narrow((c32_cdouble){x, -x}), bits | (bits | 0x8000) << 16);
}

static void check_format(const struct format *format)
{
    for (unsigned bits = 0; bits < format->infinity; bits++) {
        double value = meaning(format, bits), tie = (value + meaning(format, bits + 1)) / 2;
        c32_cfloat widened = format->widen(bits | (bits | 0x8000) << 16);
        assert_true(widened.re == value && widened.im == -value && signbit(widened.im));
        expect_narrowed(format, value, bits);
        expect_narrowed(format, nextafter(tie, 0), bits);
        expect_narrowed(format, tie, bits + bits % 2);
        expect_narrowed(format, nextafter(tie, INFINITY), bits + 1);
    }
    expect_narrowed(format, 1e-300, 0);
    expect_narrowed(format, 1e300, format->infinity);
    expect_narrowed(format, INFINITY, format->infinity);
    c32_cfloat special = format->widen(format->narrow((c32_cdouble){NAN, -INFINITY}));
    assert_true(isnan(special.re) && special.im == -INFINITY);
}

static void complex32_rounds_once(void **state)
{
    (void)state;
    check_format(
        &(struct format){10, -14, 0x7c00, c32_widen_complex32, c32_narrow_complex32_cdouble});
}

static void bcomplex32_rounds_once(void **state)
{
    (void)state;
    check_format(
        &(struct format){7, -126, 0x7f80, c32_widen_bcomplex32, c32_narrow_bcomplex32_cdouble});
}

static void samples_are_counts(void **state)
{
    (void)state;
    assert_true(c32_widen_ci8(0x7f80).re == -128 && c32_widen_ci8(0x7f80).im == 127);
    assert_true(c32_widen_cu8(0xff00).re == -127.5 && c32_widen_cu8(0xff00).im == 127.5);
    assert_true(c32_widen_ci16(0xffff8000).re == -32768 && c32_widen_ci16(0xffff8000).im == -1);
}

static int64_t whole(double x)
{
    return number_convert((union number){.d = x}, SCALAR_DOUBLE, SCALAR_INT).i;
}

static void casts_saturate(void **state)
{
    (void)state;
    assert_true(whole(-2.9) == -2 && whole(NAN) == 0);
    assert_true(whole(0x1p63) == INT64_MAX && whole(-INFINITY) == INT64_MIN);
    assert_true(c32_narrow_int32_int(1LL << 31) == INT32_MIN);
    assert_true(c32_narrow_int32_int(INT64_MIN) == 0);
    assert_true(number_convert((union number){.cf = {0, NAN}}, SCALAR_CFLOAT, SCALAR_BOOL).b);
    /* Through double, this would be a tie and go down. */
    assert_true(c32_convert_int_float((1LL << 60) + (1LL << 36) + 1) == 0x1p60 + 0x1p37);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(complex32_rounds_once),
        cmocka_unit_test(bcomplex32_rounds_once),
        cmocka_unit_test(samples_are_counts),
        cmocka_unit_test(casts_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
