/* Checks of <c32/complex.cuh> that run wherever it does: complex.cu takes them through nvcc, and
 * tests/e2e/test_own_kernels.py through NVRTC. Each gives the line that failed, or 0. */
#include <c32/complex.cuh>
#include <cuComplex.h>
#include <cuda/std/complex>
#include <cuda/std/type_traits>

using namespace c32::literals;
using c32::bfloat16;
using c32::complex;
using cuda::std::is_constructible_v;
using cuda::std::is_convertible_v;
using cuda::std::is_same_v;

#define CHECK(...)                                                                                 \
    if (!(__VA_ARGS__))                                                                            \
    return __LINE__

template <class T>
constexpr bool is_packed =
    sizeof(complex<T>) == 2 * sizeof(T) &&
    alignof(complex<T>) == 2 * sizeof(T) && cuda::std::is_trivially_copyable_v<complex<T>>;
static_assert(is_packed<half> && is_packed<bfloat16> && is_packed<float> && is_packed<double>);

template <class T, class U>
constexpr bool needs_cast =
    is_constructible_v<complex<U>, complex<T>> && !is_convertible_v<complex<T>, complex<U>>;
static_assert(is_convertible_v<complex<half>, complex<float>> &&
              is_convertible_v<complex<float>, complex<double>>);
static_assert(needs_cast<double, float> && needs_cast<float, half> && needs_cast<half, bfloat16>);
static_assert(!is_convertible_v<complex<float>, bool> &&
              !is_constructible_v<float, complex<float>>);

static_assert(is_same_v<decltype(1_if * 2.0), complex<float>>);
static_assert(is_same_v<decltype(1_if * 1_id), complex<double>>);
static_assert(is_same_v<decltype(1_ih + 1_ib), complex<float>>);
static_assert(is_same_v<decltype(2 / 1_ih), complex<half>>);
static_assert(is_same_v<decltype(abs(1_ih)), float>);
static_assert(is_same_v<decltype(complex(1.0, 2.0)), complex<double>>);

__host__ __device__ constexpr complex<double> changed_in_place()
{
    complex<double> z;
    z.real(1);
    z.imag(2);
    z *= 3 + 4_if;
    return z /= 5;
}
static_assert(changed_in_place() == complex<double>(-1, 2));
static_assert(conj(-(11 + 2_id) / (1 + 2_id)) == -3 - 4_id && 0.5_if != 0.5 && !complex<float>());

/* `one` is 1, which the compiler must not know. Every value here is exact in all four types. */
template <class T>
__host__ __device__ __noinline__ int check_arithmetic(int one)
{
    const complex<T> a(one, 2), b(3, -4 * one);
    CHECK(complex<T>() == 0 && complex<T>(one) == 1 && !complex<T>(0, -0.0) &&
          bool(complex<T>(0, one)));
    CHECK(a + b == 4 - 2_if && a - b == -2 + 6_if && a * b == 11 + 2_if && a * b / a == b);
    CHECK(a + 1 == 2 + 2_if && 1.0 + a == a + 1U && a - 1.0f == 2_if && 1LL - a == -2_if);
    CHECK(a * b.real() == 3 + 6_if && 2 * a == a + a && a / 2 == 0.5 + 1_if && 25 / b == conj(b));
    CHECK(+a == a && -a != a && 1 != a && a != 1 && 1 == a - 2_id && real(a) == a.real() &&
          imag(a) == a.imag());

    complex<T> z = a;
    z += b, z -= 1, z *= 2_id, z /= 0.5f;
    CHECK(z == 8 + 12_if);
    z.real(a.imag());
    z.imag(b.real());
    CHECK(z == 2 + 3_if);
    CHECK((z = 5) == 5 && (z = 1 + 1_id) == 1 + 1_if && (z = {2, 3}) == 2 + 3_if);

    z = complex<T>(1.0 / (one - 1), 3);
    CHECK(isinf(z) && !isfinite(z) && !isnan(z * 2) && (z * 2 - 6_if).imag() == 0);
    CHECK(proj(z) == complex<T>(z.real(), 0) && isfinite(nan_to_num(z)) &&
          nan_to_num(z, 0, 7) == 7 + 3_if);
    CHECK(isnan(z - z) && !isclose(z - z, z - z) && isclose(z - z, z - z, 0, 0, true));
    return 0;
}

__host__ __device__ __noinline__ bool is_near(complex<double> got, cuda::std::complex<double> want,
                                              double tolerance)
{
    return isclose(got, complex<double>(want), tolerance, 0);
}

/* Against libcu++ in double, which is sound at an ordinary point. The 16-bit types run float's
 * functions, so a few show that their way there and back is right. */
template <class T>
__host__ __device__ __noinline__ int check_functions(int one, double tolerance)
{
    namespace peer = cuda::std;
    const complex<T> z(0.75 * one, -1.25);
    const peer::complex<double> w(z);
    auto near = [=](complex<double> got, peer::complex<double> want) {
        return is_near(got, want, tolerance);
    };
#define CHECK_SAME(name) CHECK(near(name(z), peer::name(w)))
    CHECK_SAME(abs);
    CHECK_SAME(arg);
    CHECK_SAME(norm);
    CHECK_SAME(sqrt);
    CHECK(near(c32::polar(z.real(), 2), peer::polar(0.75, 2.0)) && !near(z, -w));
    if (sizeof(T) == 2)
        return 0;
    CHECK_SAME(exp);
    CHECK_SAME(log);
    CHECK_SAME(log10);
    CHECK_SAME(sin);
    CHECK_SAME(cos);
    CHECK_SAME(tan);
    CHECK_SAME(sinh);
    CHECK_SAME(cosh);
    CHECK_SAME(tanh);
    CHECK_SAME(asin);
    CHECK_SAME(acos);
    CHECK_SAME(atan);
    CHECK_SAME(asinh);
    CHECK_SAME(acosh);
    CHECK_SAME(atanh);
    CHECK(near(expm1(z), peer::exp(w) - 1.0) && near(log1p(z), peer::log(w + 1.0)));
    CHECK(near(log2(z), peer::log(w) / peer::log(2.0)) && near(rsqrt(z), 1.0 / peer::sqrt(w)));
    CHECK(near(square(z), w * w) && near(reciprocal(z), 1.0 / w) &&
          near(sign(z), w / peer::abs(w)));
    CHECK(near(pow(z, z), peer::pow(w, w)) && near(pow(z, 3), w * w * w) &&
          near(pow(2, z), peer::pow(2.0, w)));
    return 0;
}

/* Such code is compiled with contraction, which must not undo the care taken over these. */
__host__ __device__ __noinline__ int check_hard_values(int one)
{
    const complex<float> huge(3e38f * one, 3e38f), unit(0.6f * one, 0.8f);
    CHECK(huge / huge == 1 && unit / unit == 1);
    CHECK(isclose(log(unit) - arg(unit) * 1_if, complex<double>(2.384185807e-8), 3e-7, 0));
    CHECK(sqrt(complex<double>(-9 * one, -0.0)) == -3_id);
    /* Through float it would be a tie, and go down. */
    CHECK(complex<half>(one + 0x1p-11 + 0x1p-40) == 1 + 0x1p-10);
    CHECK(norm(complex<half>(300 * one, 400)) == 250000);
    return 0;
}

__host__ __device__ __noinline__ int check_conversions(int one)
{
    const complex<float> z(one, 2);
    CHECK(cuCimagf(cuComplex(z)) == 2 && complex<float>(make_cuComplex(1, 2)) == z);
    CHECK(cuCimag(cuDoubleComplex(z + 0_id)) == 2 &&
          complex<double>(make_cuDoubleComplex(1, 2)) == z);
    CHECK(__high2float(__half2(complex<half>(z))) == 2 &&
          complex<half>(__floats2half2_rn(1, 2)) == z);
    CHECK(complex<bfloat16>(__nv_bfloat162(complex<bfloat16>(z))) == z);
    CHECK(static_cast<cuda::std::complex<float>>(z) == cuda::std::complex<float>(1, 2));
    CHECK(complex<half>(static_cast<cuda::std::complex<__half>>(z)) == z);
    return 0;
}

__host__ __device__ inline int first_failure(int one)
{
    const int lines[] = {
        check_arithmetic<half>(one),     check_functions<half>(one, 0x1p-10),
        check_arithmetic<bfloat16>(one), check_functions<bfloat16>(one, 0x1p-7),
        check_arithmetic<float>(one),    check_functions<float>(one, 1e-6),
        check_arithmetic<double>(one),   check_functions<double>(one, 1e-14),
        check_hard_values(one),          check_conversions(one),
    };
    for (int line : lines)
        if (line)
            return line;
    return 0;
}

__global__ void run_checks(const int *one, int *line)
{
    *line = first_failure(*one);
}
