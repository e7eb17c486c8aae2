/* The rows of routines.def as C types and constants, and a call of a routine. The rows are static
 * and constant. A call belongs to its program's arena, and never changes once it is built. Any
 * thread may read both. */
#pragma once

#include "kernels/pointwise.h"
#include "kernels/routines/sizes.h"
#include "proto/arena.h"
#include "proto/array_type.h"

struct call;
struct lowering;
struct type_rule;
struct value;

/* A row's position in the table, by which a back end finds its implementation. */
enum routine_id {
#define ROUTINE(name, ...) ROUTINE_ID_##name,
#include "server/compiler/program/routines.def"
#undef ROUTINE
    ROUTINE_COUNT
};

enum { MAX_ATTRIBUTES = 8 };

/* The attributes of one call. An op and a back end name them, as attributes.routine.attribute.
 * Code that serves every routine reads the first attribute_count entries of `all`. */
union routine_attributes {
    union attribute_value {
        int64_t integer;
        double real;
    } all[MAX_ATTRIBUTES];
#define NO_ATTRIBUTES char none; /* too small to count as one */
#define INTEGER(name) int64_t name;
#define REAL(name) double name;
#define ROUTINE(name, attributes, ...)                                                             \
    struct {                                                                                       \
        attributes                                                                                 \
    } name; /* NOLINT(bugprone-macro-parentheses) */
#include "server/compiler/program/routines.def"
#undef ROUTINE
#undef REAL
#undef INTEGER
#undef NO_ATTRIBUTES
};

_Static_assert(sizeof(union routine_attributes) == MAX_ATTRIBUTES * sizeof(union attribute_value),
               "a routine has more than MAX_ATTRIBUTES attributes");

/* Builds the gradients by a PRIM_CALL's operands from those by its results. NULL stands for a
 * gradient of zero, in both arrays, and at least one result's is not. */
#define ROUTINE_ADJOINT(name)                                                                      \
    void name(struct lowering *g, __attribute__((unused)) struct value *call,                      \
              __attribute__((unused)) struct value *const *results,                                \
              struct value *const *result_gradients, struct value **operand_gradients)
typedef ROUTINE_ADJOINT(routine_adjoint);

struct routine {
    enum routine_id id;
    const char *name;
    int attribute_count;
    struct routine_attribute {
        const char *name;
        bool is_real;
    } attributes[MAX_ATTRIBUTES];
    routine_adjoint *adjoint; /* NULL if it has none */
    void (*type_rule)(struct type_rule *rule, const struct call *call);
};

/* routine_sort and so on, and the adjoints that the rows name. */
#define NO_ADJOINT
#define ADJOINT(function) routine_adjoint function;
#define ROUTINE(name, attributes, adjoint, ...) adjoint extern const struct routine routine_##name;
#include "server/compiler/program/routines.def"
#undef ROUTINE
#undef ADJOINT
#undef NO_ADJOINT

struct call {
    const struct routine *routine;
    union routine_attributes attributes;
    const enum dtype *operand_dtypes;  /* each operand arrives dense, in this dtype */
    bool fuses_operands, fuses_result; /* from the type rule */
    uint32_t index_operands;           /* also from it: a bit for each INDEX_OPERAND */
    uint32_t batch_axes;               /* and one for each BATCH_AXIS */
    double work;                       /* and its MATRIX_WORK, or 0 */
    /* The rest is only for routine_user_kernel. */
    const struct user_kernel *kernel;
    uint32_t grid[3], block[3], shared_bytes;
    const union number *scalars; /* the bytes of each scalar parameter, in its declared dtype */
    const struct array_type *result_types;
    int result_count;
};

/* The dtype of the real part of a dtype that values are computed in. */
static inline enum dtype dtype_of_parts(enum dtype dtype)
{
    return dtype == DTYPE_COMPLEX64    ? DTYPE_FLOAT32
           : dtype == DTYPE_COMPLEX128 ? DTYPE_FLOAT64
                                       : dtype;
}

struct routine_results {
    LIST(struct array_type) types;
    bool fuses_operands, fuses_result;
    uint32_t index_operands, batch_axes;
    double work;
};

/* Applies the routine's type rule. Inside arena_guard: operands that break it fail the arena. */
struct routine_results routine_result_types(struct arena *arena, const struct call *call,
                                            const struct array_type *operands, int count);
