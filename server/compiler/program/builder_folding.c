/* Values that the host knows before the run: constants, and formulas of scalar bindings
 * (scalars.h). Arithmetic on them is folded here. */
#include "server/compiler/program/arithmetic.h"
#include "server/compiler/program/builder.h"

enum { FORMULA_BUCKETS = 1024 };

/* A hash table of the formulas, chained through their slots. 0 ends a chain. */
struct formula_index {
    int first[FORMULA_BUCKETS];
    LIST(struct formula_link {
        int next;
        bool pinned;
    })
    links; /* one for each formula */
};

static int bucket_of(const struct formula *formula)
{
    uint64_t words[2], hash = hash_mix((uintptr_t)formula->form, formula->input);
    memcpy(words, &formula->value, sizeof words);
    for (int i = 0; i < POINTWISE_MAX_OPERANDS; i++)
        hash = hash_mix(hash, formula->operands[i]);
    return (int)(hash_mix(hash_mix(hash, words[0]), words[1]) % FORMULA_BUCKETS);
}

static bool is_same(const struct formula *a, const struct formula *b)
{
    return a->kind == b->kind && a->type == b->type && a->input == b->input && a->form == b->form &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0 &&
           number_same_bits(&a->value, &b->value);
}

/* Returns the formula's slot. Equal formulas share one. */
static int add_formula(struct lowering *g, struct formula formula)
{
    struct scalar_program *program = &g->result->scalars;
    if (!g->formula_index)
        g->formula_index = arena_new(g->arena, struct formula_index, 1);
    struct formula_index *index = g->formula_index;
    int *first = &index->first[bucket_of(&formula)];
    for (int slot = *first; slot; slot = index->links.items[slot - RUN_SCALARS].next)
        if (is_same(scalar_formula(program, slot), &formula))
            return slot;
    list_push(g->arena, &index->links, {.next = *first});
    *first = scalar_slot_count(program);
    list_push(g->arena, &program->formulas, formula);
    return *first;
}

static struct value *build_formula(struct lowering *g, struct formula formula,
                                   const struct shape *shape)
{
    return build_value(g, (struct value){.primitive = PRIM_SCALAR,
                                         .type = formula.type,
                                         .shape = *shape,
                                         .scalar = add_formula(g, formula)});
}

static union number number_of(const struct lowering *g, const struct value *known)
{
    return known->primitive == PRIM_CONSTANT
               ? known->constant
               : scalar_formula(&g->result->scalars, known->scalar)->value;
}

static int slot_of(struct lowering *g, const struct value *known)
{
    if (known->primitive == PRIM_SCALAR)
        return known->scalar;
    return add_formula(g,
                       (struct formula){FORMULA_CONSTANT, known->type, .value = known->constant});
}

struct value *build_constant(struct lowering *g, enum scalar type, union number number,
                             const struct shape *shape)
{
    return build_value(g, (struct value){.primitive = PRIM_CONSTANT,
                                         .type = type,
                                         .shape = *shape,
                                         .constant = number_zero_padded(number, type)});
}

struct value *build_step(struct lowering *g)
{
    return build_value(
        g, (struct value){.primitive = PRIM_SCALAR, .type = SCALAR_INT, .scalar = RUN_STEP});
}

struct value *build_scalar_binding(struct lowering *g, int input)
{
    const struct binding *binding = &g->bindings[input];
    union number value = number_zero_padded(binding->scalar, binding->scalar_type);
    return build_formula(
        g, (struct formula){FORMULA_BINDING, binding->scalar_type, input, .value = value}, NO_AXES);
}

struct value *build_pinned(struct lowering *g, struct value *x)
{
    if (x->primitive == PRIM_CONSTANT || !value_is_known(x))
        return x;
    struct formula_link *link = &g->formula_index->links.items[x->scalar - RUN_SCALARS];
    if (!link->pinned)
        list_push(g->arena, &g->result->scalars.pins, x->scalar);
    link->pinned = true;
    return build_constant(g, x->type, number_of(g, x), &x->shape);
}

struct value *build_pointwise(struct lowering *g, const struct pointwise_form *form,
                              struct value **operands)
{
    const struct shape *shape = &operands[0]->shape;
    union number numbers[POINTWISE_MAX_OPERANDS];
    bool all_constant = true;
    for (int i = 0; i < form->arity; i++) {
        if (!value_is_known(operands[i]))
            return build_value(g, (struct value){.primitive = PRIM_POINTWISE,
                                                 .type = form->result,
                                                 .shape = *shape,
                                                 .operands = operands,
                                                 .operand_count = form->arity,
                                                 .form = form});
        numbers[i] = number_of(g, operands[i]);
        all_constant &= operands[i]->primitive == PRIM_CONSTANT;
    }
    if (all_constant)
        return build_constant(g, form->result, form->evaluate(numbers), shape);
    struct formula formula = {FORMULA_POINTWISE, form->result, .form = form};
    for (int i = 0; i < form->arity; i++)
        formula.operands[i] = slot_of(g, operands[i]);
    formula.value = formula_apply(&g->result->scalars, &formula, numbers);
    return build_formula(g, formula, shape);
}

struct value *build_convert(struct lowering *g, struct value *x, enum scalar type)
{
    if (x->type == type)
        return x;
    if (x->primitive == PRIM_CONSTANT)
        return build_constant(g, type, number_convert(x->constant, x->type, type), &x->shape);
    if (!value_is_known(x))
        return build_value(
            g, (struct value){
                   .primitive = PRIM_CONVERT, .type = type, .shape = x->shape, OPERANDS(x)});
    struct formula formula = {FORMULA_CONVERT, type, .operands = {x->scalar}};
    union number number = number_of(g, x);
    formula.value = formula_apply(&g->result->scalars, &formula, &number);
    return build_formula(g, formula, &x->shape);
}
