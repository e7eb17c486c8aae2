/* The CPU back end: a device that interprets plans on a pool of host threads.
 *
 *   executable.c  prepares each step of a plan once, and runs the steps in order
 *   steps/        a file for each kind of step: fused kernel, FFT, filter, matrix product
 *   routines/     sort, solve and the other routines
 *   interpreter/  compiles a fused kernel to bytecode, and runs that on blocks of points
 *   loops/        the SIMD loops that the interpreter calls, for each instruction set
 *
 * device.h says which thread may call what. */
#pragma once

#include "server/backend/device.h"

/* What the planner may fuse for a CPU. It needs no open device. */
struct target cpu_target(void);
/* The caller owns the device, and ends it with its `close`. NULL on failure. */
struct device *cpu_open(const struct device_options *options, struct error *error);
