#include "server/backend/cuda/codegen/writer/index_width.h"

#include <string.h>

#include "server/compiler/program/interval.h"

enum { SMALL_INDEX = 1 << 29 }; /* as in kernels/loops/index.cuh */

static bool converts_float(const struct stage *stage, const struct instruction *instruction)
{
    enum scalar from = stage->code.items[instruction->operands[0]].type;
    return instruction->opcode == OP_CONVERT && (from == SCALAR_FLOAT || from == SCALAR_DOUBLE);
}

/* Marks the integers that the gathers from small arrays compute their indices from. */
static bool *find_index_sources(struct arena *arena, const struct stage *stage)
{
    bool *is_source = arena_new(arena, bool, stage->code.count);
    for (int i = stage->code.count - 1; i >= 0; i--) {
        const struct instruction *instruction = &stage->code.items[i];
        if (instruction->opcode == OP_CLAMP && instruction->bound <= SMALL_INDEX)
            for (int t = 0; t < instruction->index->term_count; t++)
                is_source[instruction->index->terms[t].instruction] = true;
        bool passes_on = instruction->opcode == OP_ROUND || (instruction->opcode == OP_POINTWISE &&
                                                             form_keeps_bounds(instruction->form));
        for (int o = 0; is_source[i] && passes_on && o < instruction->operand_count; o++)
            is_source[instruction->operands[o]] |=
                stage->code.items[instruction->operands[o]].type == SCALAR_INT;
    }
    return is_source;
}

static struct interval interval_of_index(const struct index *index, const struct shape *loops)
{
    if (index->term_count)
        return ANY_NUMBER;
    struct interval x = {index->offset, index->offset};
    for (int loop = 0; loop < loops->rank; loop++)
        *(index->stride[loop] < 0 ? &x.low : &x.high) +=
            index->stride[loop] * (loops->extent[loop] - 1);
    return x;
}

/* `known` has the intervals of the instructions before it. */
static struct interval interval_of_instruction(const struct plan *plan, const struct kernel *kernel,
                                               const struct instruction *instruction,
                                               const struct interval *known)
{
    struct interval operands[POINTWISE_MAX_OPERANDS] = {0}, stored;
    for (int o = 0; o < instruction->operand_count; o++)
        operands[o] = known[instruction->operands[o]];
    switch (instruction->opcode) {
    case OP_CONSTANT:
        return (struct interval){instruction->constant.i, instruction->constant.i};
    case OP_INDEX:
        return interval_of_index(instruction->index, &kernel->loops);
    case OP_CLAMP:
        return (struct interval){0, instruction->bound - 1};
    case OP_LOAD:
        return interval_of_dtype(plan->buffers.items[instruction->buffer].dtype);
    case OP_POINTWISE:
        return interval_of_form(instruction->form, operands);
    case OP_ROUND:
        stored = interval_of_dtype(instruction->dtype);
        return interval_is_within(*operands, stored.low, stored.high) ? *operands : stored;
    default:
        return ANY_NUMBER;
    }
}

struct index_widths find_index_widths(struct arena *arena, const struct plan *plan,
                                      const struct kernel *kernel)
{
    const struct stage *stage = kernel->stages;
    const bool *is_source = find_index_sources(arena, stage);
    enum index_width *of = arena_new(arena, enum index_width, stage->code.count);
    struct interval *known = arena_new(arena, struct interval, stage->code.count);
    bool gathers = false, guesses = false;
    for (int i = 0; i < stage->code.count; i++) {
        gathers |= stage->code.items[i].opcode == OP_CLAMP;
        guesses |= is_source[i] && converts_float(stage, &stage->code.items[i]);
    }
    for (int i = 0; gathers && i < stage->code.count; i++) {
        const struct instruction *instruction = &stage->code.items[i];
        if (guesses && is_source[i] &&
            (instruction->opcode == OP_SCALAR || converts_float(stage, instruction))) {
            known[i] = (struct interval){-SMALL_INDEX, SMALL_INDEX};
            of[i] = GUESSED_NARROW;
            continue;
        }
        known[i] = instruction->type == SCALAR_INT
                       ? interval_of_instruction(plan, kernel, instruction, known)
                       : ANY_NUMBER;
        of[i] = interval_is_within(known[i], INT32_MIN, INT32_MAX) ? IS_NARROW : STAYS_WIDE;
    }
    return (struct index_widths){of, guesses};
}

/* The compiler narrows sums and products by itself, once their results are cast, but not these. */
static const char *spell_comparison(struct arena *arena, const char *name, const int *v)
{
    static const char *const operators[][2] = {{"less", "<"},    {"less_equal", "<="},
                                               {"greater", ">"}, {"greater_equal", ">="},
                                               {"equal", "=="},  {"not_equal", "!="}};
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++)
        if (strcmp(name, operators[i][0]) == 0)
            return arena_format(arena, "int(v%d) %s int(v%d)", v[0], operators[i][1], v[1]);
    if (strcmp(name, "minimum") == 0 || strcmp(name, "maximum") == 0)
        return arena_format(arena, "%.3s(int(v%d), int(v%d))", name, v[0], v[1]);
    if (strcmp(name, "clip") == 0)
        return arena_format(arena, "min(max(int(v%d), int(v%d)), int(v%d))", v[0], v[1], v[2]);
    return NULL;
}

const char *spell_narrow(struct writer *writer, const struct stage *stage, int number,
                         const enum index_width *widths)
{
    struct arena *arena = writer->arena;
    const struct instruction *instruction = &stage->code.items[number];
    const struct index *index = instruction->index;
    const int *operands = instruction->operands;
    if (widths[number] == GUESSED_NARROW && instruction->opcode == OP_CONVERT)
        return arena_format(arena, "small_index(v%d, needs_slow)", operands[0]);
    if (widths[number] == GUESSED_NARROW)
        return arena_format(arena, "small_index(%s, needs_slow)",
                            field_scalar(writer, SCALAR_INT, instruction->scalar));
    if (instruction->opcode == OP_CLAMP && index_is_one_term(index) &&
        widths[index->terms->instruction])
        return arena_format(arena, "clamp(int(v%d), %s)", index->terms->instruction,
                            field_number(writer, NONE, instruction->bound));
    for (int o = 0; o < instruction->operand_count; o++)
        if (!widths[operands[o]])
            return NULL;
    if (instruction->opcode == OP_CONVERT &&
        (instruction->type == SCALAR_FLOAT || instruction->type == SCALAR_DOUBLE))
        return arena_format(arena, "int(v%d)", operands[0]);
    return instruction->opcode == OP_POINTWISE
               ? spell_comparison(arena, instruction->form->name, operands)
               : NULL;
}
