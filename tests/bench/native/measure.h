/* Timing for the native benchmarks. Each figure is printed as a line: its name, then its value. */
#pragma once

#include <stddef.h>

enum { SMALL_COUNT = 1024, TRANSFER_BYTES = 256 << 20 };

/* Prints the median microseconds of step(context), divided by the runs that one step makes. */
void measure_time(const char *name, int runs, void (*step)(void *context), void *context);
/* Prints the median GB/s of step(context), which moves that many bytes. */
void measure_rate(const char *name, size_t bytes, void (*step)(void *context), void *context);

/* Touched memory, so that no page fault is timed. Exits if there is none. */
void *measure_buffer(size_t bytes);
_Noreturn void measure_fail(const char *what, const char *why);
