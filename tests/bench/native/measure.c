#include "tests/bench/native/measure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TIME_SAMPLES = 501, RATE_SAMPLES = 5 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_seconds(int samples, void (*step)(void *context), void *context)
{
    double seconds[TIME_SAMPLES];
    step(context);
    for (int i = 0; i < samples; i++) {
        double start = now();
        step(context);
        seconds[i] = now() - start;
    }
    qsort(seconds, samples, sizeof *seconds, compare);
    return seconds[samples / 2];
}

void measure_time(const char *name, int runs, void (*step)(void *context), void *context)
{
    printf("%s %.2f\n", name, median_seconds(TIME_SAMPLES, step, context) * 1e6 / runs);
}

void measure_rate(const char *name, size_t bytes, void (*step)(void *context), void *context)
{
    printf("%s %.2f\n", name, (double)bytes / median_seconds(RATE_SAMPLES, step, context) / 1e9);
}

void *measure_buffer(size_t bytes)
{
    void *buffer = malloc(bytes);
    if (!buffer)
        measure_fail("malloc", "out of memory");
    return memset(buffer, 1, bytes);
}

void measure_fail(const char *what, const char *why)
{
    fprintf(stderr, "%s: %s\n", what, why);
    exit(1);
}
