#include "server/compiler/plan/transforms/rewriter.h"

static bool has_transform(const struct program *program)
{
    for (int id = 0; id < program->values.count; id++)
        if (program->values.items[id]->primitive == PRIM_FFT)
            return true;
    return false;
}

const struct program *transforms_rewrite(struct arena *arena, const struct program *program,
                                         const struct target *target)
{
    if (!has_transform(program))
        return program;
    program = choose_forms(rewriter_new(arena, program, target));
    if (target->builds_transforms)
        program = apply_bluestein(rewriter_new(arena, program, target));
    program = align_neighbours(rewriter_new(arena, program, target));
    if (target->builds_transforms)
        program = apply_four_step(rewriter_new(arena, program, target));
    return program;
}
