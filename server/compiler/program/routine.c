/* Expands routines.def into a type rule and a struct routine for each row. */
#include "server/compiler/program/routine.h"

#include <string.h>

#include "server/compiler/program/arithmetic.h"

/* The state of a type rule while it runs. */
struct type_rule {
    struct arena *arena;
    const char *routine;
    const struct array_type *operands;
    int count, taken;
    struct routine_results results;
};

struct rule_operand {
    enum dtype dtype;
    const int64_t *extent;
};

static void require(const struct type_rule *rule, bool holds, const char *what)
{
    if (!holds)
        arena_fail(rule->arena, STATUS_INTERNAL,
                   "a call of the routine %s breaks its type rule: %s", rule->routine, what);
}

static struct rule_operand take_operand(struct type_rule *rule, const char *kinds, int rank,
                                        const char *description)
{
    require(rule, rule->taken < rule->count, "too few operands");
    const struct array_type *type = &rule->operands[rule->taken++];
    require(rule, strchr(kinds, dtypes[type->dtype].kind) && type->shape.rank == rank, description);
    require(rule, shape_count(&type->shape) > 0, "an operand is empty");
    return (struct rule_operand){type->dtype, type->shape.extent};
}

/* The builder turns an empty value into a constant, which would leave the routine no buffer. */
static void add_result(struct type_rule *rule, struct array_type type)
{
    struct error error;
    if (!shape_check(&type.shape, &error))
        arena_fail(rule->arena, error.status, "%s", error.text);
    require(rule, shape_count(&type.shape) > 0, "a result is empty");
    list_push(rule->arena, &rule->results.types, type);
}

/* The rule of a routine that takes any operands, and whose caller states the results. */
static void types_as_declared(struct type_rule *rule, const struct array_type *types, int count)
{
    rule->taken = rule->count;
    for (int i = 0; i < count; i++)
        add_result(rule, types[i]);
}

#define OPERAND(x, kinds, rank)                                                                    \
    __attribute__((unused)) const struct rule_operand x =                                          \
        take_operand(rule, kinds, rank, #x " must have rank " #rank " and a kind in " #kinds)
#define INDEX_OPERAND(...)                                                                         \
    rule->results.index_operands |= 1U << rule->taken;                                             \
    OPERAND(__VA_ARGS__)
#define REQUIRE(condition) require(rule, condition, #condition)
#define FUSES_OPERANDS rule->results.fuses_operands = true
#define MATRIX_WORK(a, factor)                                                                     \
    (rule->results.work = (factor) * (double)(a).extent[0] * (double)(a).extent[1] *               \
                          (double)(a).extent[2] * (double)least((a).extent[1], (a).extent[2]))
#define FUSES_RESULT (rule->results.fuses_result = true)
#define BATCH_AXIS(axis) rule->results.batch_axes |= 1U << (axis)
#define RESULT(result_dtype, ...)                                                                  \
    add_result(rule,                                                                               \
               (struct array_type){                                                                \
                   .dtype = (result_dtype),                                                        \
                   .shape = {sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t), {__VA_ARGS__}}})
#define NO_ATTRIBUTES
#define INTEGER(name) {#name, false},
#define REAL(name) {#name, true},
#define NO_ADJOINT NULL
#define ADJOINT(function) function
#define ROUTINE(routine_name, attribute_list, adjoint_function, ...)                               \
    static void routine_name##_rule(struct type_rule *rule,                                        \
                                    __attribute__((unused)) const struct call *call)               \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
    }                                                                                              \
    const struct routine routine_##routine_name = {                                                \
        .id = ROUTINE_ID_##routine_name,                                                           \
        .name = #routine_name,                                                                     \
        .attribute_count =                                                                         \
            sizeof(((struct call *)0)->attributes.routine_name) / sizeof(union attribute_value),   \
        .attributes = {attribute_list},                                                            \
        .adjoint = (adjoint_function),                                                             \
        .type_rule = routine_name##_rule,                                                          \
    };
#include "server/compiler/program/routines.def"

struct routine_results routine_result_types(struct arena *arena, const struct call *call,
                                            const struct array_type *operands, int count)
{
    struct type_rule rule = {
        .arena = arena, .routine = call->routine->name, .operands = operands, .count = count};
    call->routine->type_rule(&rule, call);
    require(&rule, rule.taken == count, "too many operands");
    return rule.results;
}
