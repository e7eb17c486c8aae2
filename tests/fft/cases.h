/* Programs whose GPU kernels are run on the host. Each is one launch, and takes `a` and `b`. */
#pragma once

#include "server/backend/cuda/codegen/generator.h"
#include "tests/graph/support.h"

#define INPUTS "input a; input b; "
#define PULSE(axis) INPUTS "fft %0 axis=" #axis "; multiply %2 %1; ifft %3 axis=" #axis
#define SPECTRUM(axis) INPUTS "multiply %0 %1; fft %2 axis=" #axis
#define POWER(axis) SPECTRUM(axis) "; abs2 %3"

static const struct fft_case {
    const char *name, *graph;
    struct binding inputs[2];
} cases[] = {
    {"three passes", SPECTRUM(1), {ARRAY(COMPLEX64, 2, 4096), ARRAY(COMPLEX64, 4096)}},
    {"odd radices", PULSE(1), {ARRAY(COMPLEX128, 5, 945), ARRAY(COMPLEX128, 945)}},
    {"short rows", SPECTRUM(1), {ARRAY(COMPLEX64, 301, 7), ARRAY(COMPLEX64, 7)}},
    {"short pulses", PULSE(1), {ARRAY(COMPLEX64, 301, 6), ARRAY(COMPLEX64, 301, 6)}},
    {"columns", PULSE(1), {ARRAY(COMPLEX64, 2, 100, 37), ARRAY(COMPLEX64, 100, 37)}},
    {"few columns", SPECTRUM(1), {ARRAY(COMPLEX128, 23, 48, 3), ARRAY(COMPLEX128, 48, 1)}},
    {"transposed",
     INPUTS "transpose %0; multiply %2 %1; fft %3",
     {ARRAY(COMPLEX64, 64, 45), ARRAY(COMPLEX64, 64)}},
    {"phase between",
     INPUTS "fft %0; multiply %1 1j; exp %3; multiply %2 %4; ifft %5",
     {ARRAY(COMPLEX64, 9, 80), ARRAY(COMPLEX64, 9, 80)}},
    {"sum of rows", POWER(1) "; sum %4 axis=0", {ARRAY(COMPLEX64, 1801, 32), ARRAY(COMPLEX64, 32)}},
    {"sum of channels",
     POWER(1) "; sum %4 axis=0",
     {ARRAY(COMPLEX64, 5, 40, 35), ARRAY(COMPLEX64, 40, 35)}},
    {"sum of columns",
     PULSE(0) "; sum %4 axis=1",
     {ARRAY(COMPLEX128, 60, 99), ARRAY(COMPLEX128, 60, 1)}},
    {"best row", POWER(1) "; argmax %4 axis=0", {ARRAY(COMPLEX64, 50, 200), ARRAY(COMPLEX64, 200)}},
    {"peak of each row",
     POWER(1) "; argmax %4 axis=1",
     {ARRAY(COMPLEX64, 11, 360), ARRAY(COMPLEX64, 360)}},
    {"weakest row",
     POWER(1) "; add %4 1; min %5 axis=0",
     {ARRAY(COMPLEX64, 50, 48), ARRAY(COMPLEX64, 48)}},
    {"product of each row",
     SPECTRUM(1) "; add %3 2; prod %4 axis=1",
     {ARRAY(COMPLEX128, 31, 12), ARRAY(COMPLEX128, 12)}},
    {"energy", POWER(1) "; sum %4", {ARRAY(COMPLEX128, 130, 64), ARRAY(COMPLEX128, 64)}},
    {"radix 11", SPECTRUM(1), {ARRAY(COMPLEX64, 9, 143), ARRAY(COMPLEX64, 143)}},
    {"prime pulse", PULSE(1), {ARRAY(COMPLEX128, 9, 37), ARRAY(COMPLEX128, 37)}},
    {"planes",
     INPUTS "fft2 %0; multiply %2 %1; ifft2 %3; sum %4 axis=0",
     {ARRAY(COMPLEX64, 700, 6, 36), ARRAY(COMPLEX64, 6, 36)}},
    {"real filter",
     INPUTS "rfft %0; multiply %2 %1; irfft %3",
     {ARRAY(FLOAT32, 21, 120), ARRAY(COMPLEX64, 61)}},
    {"real power",
     INPUTS "irfft %0; multiply %2 %1; rfft %3; abs2 %4; sum %5 axis=0",
     {ARRAY(COMPLEX128, 500, 46), ARRAY(FLOAT64, 90)}},
};

enum { CASE_COUNT = sizeof cases / sizeof *cases };

static inline const struct plan *case_plan(const struct fft_case *test, const struct target *target)
{
    const struct plan *plan =
        plan_build(&arena, lower(test->graph, test->inputs)->program, target, &failure);
    assert_non_null(plan);
    return plan;
}

static inline const struct recipe *case_recipe(const struct fft_case *test)
{
    struct target target = recipe_default_target();
    const struct recipe *recipe = recipe_write(&arena, case_plan(test, &target), &target, &failure);
    assert_non_null(recipe);
    assert_int_equal(recipe->actions.count, 1);
    assert_int_equal(recipe->actions.items[0].kind, ACTION_LAUNCH);
    return recipe;
}
