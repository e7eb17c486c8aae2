/* Scalar bindings as run-time parameters, so that one plan serves every gain or frequency.
 *
 * Lowering folds arithmetic on scalar bindings as it folds constants, but records each step as a
 * *formula*. Before a run the host evaluates the formulas with that run's bindings, and kernels get
 * the results as parameters (PRIM_SCALAR), at the same cost as constants.
 *
 * Where lowering needs a formula's value, as for a size or to choose between two algorithms, it
 * *pins* the formula. The program is then right only for bindings that give the formula that value
 * again. A pin is often on a mere condition, such as "the real part is zero", which many values
 * meet.
 *
 * A scalar_program lives in the lowering's arena and never changes after that, so any thread may
 * evaluate it. */
#pragma once

#include "server/compiler/program/program.h"

struct binding;

struct formula {
    enum { FORMULA_BINDING, FORMULA_CONSTANT, FORMULA_POINTWISE, FORMULA_CONVERT } kind;
    enum scalar type;
    int input;                            /* FORMULA_BINDING: its index among the graph's inputs */
    int operands[POINTWISE_MAX_OPERANDS]; /* the slots of earlier formulas */
    const struct pointwise_form *form;    /* FORMULA_POINTWISE */
    union number value;                   /* for the bindings that were lowered */
};

/* A run's scalars are an array of *slots*: the RUN_SCALARS of every run, then one per formula. */
struct scalar_program {
    LIST(struct formula) formulas; /* operands come first */
    LIST(int) pins;                /* slots, in the order in which lowering needed them */
};

static inline int scalar_slot_count(const struct scalar_program *program)
{
    return RUN_SCALARS + program->formulas.count;
}

static inline const struct formula *scalar_formula(const struct scalar_program *program, int slot)
{
    return &program->formulas.items[slot - RUN_SCALARS];
}

/* The value of a FORMULA_POINTWISE or FORMULA_CONVERT, given those of its operands. */
union number formula_apply(const struct scalar_program *program, const struct formula *formula,
                           const union number *operands);

/* Fills in the formulas' slots. The bindings have the kinds and types of those that were lowered.
 * Returns -1 if every pin holds, and otherwise the slot of the first that does not. */
int scalars_evaluate(const struct scalar_program *program, const struct binding *bindings,
                     union number *slots);
