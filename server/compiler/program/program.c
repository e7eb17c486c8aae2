#include "server/compiler/program/program.h"

int *program_count_uses(struct arena *arena, const struct program *program)
{
    int *uses = arena_new(arena, int, program->values.count);
    for (int i = 0; i < program->checks.count; i++)
        uses[program->checks.items[i].count->id]++;
    for (int i = 0; i < program->outputs.count; i++) {
        const struct output *output = &program->outputs.items[i];
        uses[output->value->id]++;
        if (output->type.scaled)
            uses[output->exponent->id]++;
    }
    for (int id = program->values.count - 1; id >= 0; id--) {
        const struct value *value = program->values.items[id];
        for (int i = 0; uses[id] && i < value->operand_count; i++)
            uses[value->operands[i]->id]++;
    }
    return uses;
}
