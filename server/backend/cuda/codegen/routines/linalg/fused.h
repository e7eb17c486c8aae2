/* Kernels of routines whose row has FUSES_OPERANDS. Such a routine has no buffers for its operands,
 * which are stacks of matrices. Its kernels compute each element where they need it, from the views
 * and element-wise work that define it. As routine.h, this runs inside arena_guard.
 *
 * The kernel's parameter is a K, as in writer/source.h, which also has
 *
 *     Value                            the type of the first operand
 *     operandN(matrix, row, column)    an element of operand N. The indices must be in range.
 *     resultN                          a pointer to result N */
#pragma once

#include "server/backend/cuda/codegen/routines/routine.h"
#include "server/backend/cuda/codegen/writer/source.h"

/* Adds a launch. The caller adds its own fields, and then calls source_finish and launch_blocks. */
struct writer fused_start(const struct routine_writer *routine, const char *function,
                          const char *header);

/* Adds `static constexpr int NAME` to K. */
void fused_constant(struct writer *writer, const char *name, int64_t value);
