/* Correctly rounded values of the functions, from MPC, for truth.py. */
#include <complex.h>
#include <stdbool.h>
#include <string.h>

#include <mpc.h>

enum {
    RESULT_BITS = 72,
    SUM_BITS = 1200, /* adding or taking away 1 leaves RESULT_BITS of any double */
};

typedef int unary(mpc_ptr result, mpc_srcptr z, mpc_rnd_t rounding);
typedef int binary(mpc_ptr result, mpc_srcptr x, mpc_srcptr y, mpc_rnd_t rounding);

static int exp_less_one(mpc_ptr result, mpc_srcptr z, mpc_rnd_t rounding)
{
    mpc_set_prec(result, SUM_BITS);
    mpc_exp(result, z, rounding);
    return mpc_sub_ui(result, result, 1, rounding);
}

/* mpc_log of 1 + z loses digits for a tiny z, so this goes through |1 + z|^2 - 1, which is exact.
 */
static int log_one_more(mpc_ptr result, mpc_srcptr z, mpc_rnd_t rounding)
{
    mpc_t sum;
    mpfr_t gain;
    mpc_init2(sum, SUM_BITS);
    mpfr_init2(gain, 4 * SUM_BITS);
    mpc_add_ui(sum, z, 1, rounding);
    mpc_norm(gain, sum, MPFR_RNDN);
    mpfr_sub_ui(gain, gain, 1, MPFR_RNDN);
    mpfr_log1p(mpc_realref(result), gain, MPFR_RNDN);
    mpfr_div_ui(mpc_realref(result), mpc_realref(result), 2, MPFR_RNDN);
    int inexact = mpc_arg(mpc_imagref(result), sum, MPFR_RNDN);
    mpc_clear(sum);
    mpfr_clear(gain);
    return inexact;
}

/* sin(pi x), for a real x. */
static int sin_of_half_turns(mpc_ptr result, mpc_srcptr z, mpc_rnd_t rounding)
{
    mpc_set_ui(result, 0, rounding);
    return mpfr_sinpi(mpc_realref(result), mpc_realref(z), MPC_RND_RE(rounding));
}

static const struct function {
    const char *name;
    unary *unary;
    binary *binary;
} functions[] = {
    {"exp", mpc_exp, NULL},       {"expm1", exp_less_one, NULL},
    {"log", mpc_log, NULL},       {"log1p", log_one_more, NULL},
    {"sqrt", mpc_sqrt, NULL},     {"sinpi", sin_of_half_turns, NULL},
    {"sin", mpc_sin, NULL},       {"cos", mpc_cos, NULL},
    {"sinh", mpc_sinh, NULL},     {"cosh", mpc_cosh, NULL},
    {"arcsin", mpc_asin, NULL},   {"arccos", mpc_acos, NULL},
    {"arctan", mpc_atan, NULL},   {"arcsinh", mpc_asinh, NULL},
    {"arccosh", mpc_acosh, NULL}, {"arctanh", mpc_atanh, NULL},
    {"tan", mpc_tan, NULL},       {"tanh", mpc_tanh, NULL},
    {"multiply", NULL, mpc_mul},  {"divide", NULL, mpc_div},
    {"power", NULL, mpc_pow},
};

static void apply(const struct function *function, size_t count, const double complex *x,
                  const double complex *y, long double complex *results)
{
    mpc_t first, second, result;
    mpc_init2(first, 53);
    mpc_init2(second, 53);
    mpc_init2(result, RESULT_BITS);
    for (size_t i = 0; i < count; i++) {
        mpc_set_dc(first, x[i], MPC_RNDNN);
        mpc_set_dc(second, y[i], MPC_RNDNN);
        if (function->unary)
            function->unary(result, first, MPC_RNDNN);
        else
            function->binary(result, first, second, MPC_RNDNN);
        long double *parts = (long double *)&results[i];
        parts[0] = mpfr_get_ld(mpc_realref(result), MPFR_RNDN);
        parts[1] = mpfr_get_ld(mpc_imagref(result), MPFR_RNDN);
    }
    mpc_clear(first);
    mpc_clear(second);
    mpc_clear(result);
}

/* False if there is no function of that name. Any thread may call it. */
bool truth(const char *name, size_t count, const double complex *x, const double complex *y,
           long double complex *results)
{
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(functions[i].name, name) == 0) {
            apply(&functions[i], count, x, y, results);
            return true;
        }
    return false;
}
