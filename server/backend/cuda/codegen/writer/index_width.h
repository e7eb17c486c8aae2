/* Which of a stage's integers fit in 32 bits. A GPU takes two to four instructions for each step of
 * 64-bit arithmetic, and most of a gather's arithmetic is on its index. Ownership and thread are as
 * in writer.h. */
#pragma once

#include "server/backend/cuda/codegen/writer/writer.h"

enum index_width {
    STAYS_WIDE,
    IS_NARROW,
    /* A scalar, or a conversion from a float. The fast path takes it to be small, and asks for the
     * slow path if it is not (small_index in kernels/loops/index.cuh). */
    GUESSED_NARROW,
};

struct index_widths {
    const enum index_width *of; /* by instruction. It holds on the fast path. */
    bool guesses;
};

/* For stage 0 of a kernel that has no transform. */
struct index_widths find_index_widths(struct arena *arena, const struct plan *plan,
                                      const struct kernel *kernel);

/* The instruction in 32-bit arithmetic, if its width or those of its operands allow. Otherwise
 * NULL.
 */
const char *spell_narrow(struct writer *writer, const struct stage *stage, int number,
                         const enum index_width *widths);
