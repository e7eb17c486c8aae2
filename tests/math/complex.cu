/* <c32/complex.cuh> under nvcc, with what only the host has. */
#include <c32.h>

#include <cstdio>
#include <sstream>
#include <thrust/complex.h>

#include "complex_checks.cuh"

static __host__ __device__ int check_thrust(int one)
{
    complex<float> z(thrust::complex<double>(one, 2));
    CHECK(static_cast<thrust::complex<float>>(z) == thrust::complex<float>(1, 2));
    CHECK((z = thrust::complex<float>(3, 4)) == 3 + 4_if);
    return 0;
}

static int check_standard_library()
{
    constexpr complex<float> z(std::complex<float>(1, 2));
    static_assert(static_cast<std::complex<double>>(z).imag() == 2);

    std::ostringstream out;
    out << z << complex<half>(0.5, -3) << 1_id;
    CHECK(out.str() == "(1,2)(0.5,-3)(0,1)");

    std::istringstream in("(1.5,-2) 7 (1;2)");
    complex<bfloat16> first, second;
    CHECK(in >> first >> second && first == 1.5 - 2_if && second == 7);
    CHECK(!(in >> second) && second == 7);
    return 0;
}

static __global__ void run_thrust_check(const int *one, int *line)
{
    *line = check_thrust(*one);
}

static int on_device(void (*kernel)(const int *, int *))
{
    int *words;
    CHECK(cudaMallocManaged(&words, 2 * sizeof *words) == cudaSuccess);
    words[0] = 1, words[1] = __LINE__;
    kernel<<<1, 1>>>(words, words + 1);
    CHECK(cudaDeviceSynchronize() == cudaSuccess);
    return words[1];
}

static bool failed(const char *what, int line)
{
    printf(line ? "%s: failed at line %d\n" : "%s: passed\n", what, line);
    return line != 0;
}

int main(int one, char **)
{
    int failures = failed("host, complex_checks.cuh", first_failure(one));
    failures += failed("host, thrust", check_thrust(one));
    failures += failed("host, standard library", check_standard_library());
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
        puts("device: skipped, as there is no GPU");
        return failures;
    }
    failures += failed("device, complex_checks.cuh", on_device(run_checks));
    return failures + failed("device, thrust", on_device(run_thrust_check));
}
