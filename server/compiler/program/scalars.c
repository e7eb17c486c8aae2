#include "server/compiler/program/scalars.h"

#include "server/compiler/program/binding.h"

union number formula_apply(const struct scalar_program *program, const struct formula *formula,
                           const union number *operands)
{
    if (formula->kind == FORMULA_POINTWISE)
        return number_zero_padded(formula->form->evaluate(operands), formula->type);
    enum scalar from = scalar_formula(program, formula->operands[0])->type;
    return number_zero_padded(number_convert(operands[0], from, formula->type), formula->type);
}

static union number evaluate(const struct scalar_program *program, const struct formula *formula,
                             const struct binding *bindings, const union number *slots)
{
    if (formula->kind == FORMULA_BINDING)
        return number_zero_padded(bindings[formula->input].scalar, formula->type);
    if (formula->kind == FORMULA_CONSTANT)
        return formula->value;
    union number operands[POINTWISE_MAX_OPERANDS] = {0};
    for (int i = 0; i < (formula->kind == FORMULA_POINTWISE ? formula->form->arity : 1); i++)
        operands[i] = slots[formula->operands[i]];
    return formula_apply(program, formula, operands);
}

int scalars_evaluate(const struct scalar_program *program, const struct binding *bindings,
                     union number *slots)
{
    for (int slot = RUN_SCALARS; slot < scalar_slot_count(program); slot++)
        slots[slot] = evaluate(program, scalar_formula(program, slot), bindings, slots);
    for (int i = 0; i < program->pins.count; i++) {
        int slot = program->pins.items[i];
        if (!number_same_bits(&slots[slot], &scalar_formula(program, slot)->value))
            return slot;
    }
    return -1;
}
