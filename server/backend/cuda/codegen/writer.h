/* Writes a kernel as a CUDA struct K, which is the one parameter of its __global__ function.
 * K holds what differs between kernels, and a template in kernels/ holds the loops around it.
 * Pointers, numbers, extents and strides are fields, so new ones need no new code.
 *
 * Every K has these, where `i` is an array of RANK loop indices:
 *
 *     index, RANK               the type and count of loop indices
 *     Notes, flush(notes)       a thread's overflow reports, which it sends once, at its end
 *
 * and if the kernel has reductions:
 *
 *     Sums, Totals              their state, narrow and wide; a.merge(b) takes either
 *     tail(i, totals, notes)    finishes one point of the loops that are kept
 *     counters, partials        the memory for kernels/loops/rally.cuh
 *
 * All functions run inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/launch.h"
#include "server/compiler/plan/text.h"

/* A function that takes the place of plain accesses to one buffer, unless it is NULL. */
struct hint {
    int buffer;
    const char *function;
};

struct writer {
    struct arena *arena;
    struct recipe *recipe;
    const struct kernel *kernel;
    struct launch *launch;
    bool wide;    /* `index` has 64 bits */
    bool stepped; /* the code being written has the `step` of kernels/fft/stage.cuh */
    struct hint hinted_load, hinted_store;
    struct text includes, fields, members;
    LIST(struct known_field) known;
};

/* writer.c */

/* Adds a launch to the recipe. `header` holds the template that will be called. */
struct writer writer_start(struct arena *arena, struct recipe *recipe, const struct kernel *kernel,
                           const char *function, const char *header);
/* Completes the source, with `call` as the function's body: "map<256, 2>(k)". The compiler keeps to
 * few enough registers for `resident` blocks on a multiprocessor. The caller sets the grid. */
void writer_finish(struct writer *writer, int threads, int resident, const char *call);

void writer_include(struct writer *writer, const char *header);

/* Fields by name: `index NAME`, `Divisor<index> NAME[count]` and `TYPE *NAME`. */
void field_index(struct writer *writer, const char *name, int64_t value);
void field_divisors(struct writer *writer, const char *name, const int64_t *values, int count);
void field_pointer(struct writer *writer, const char *type, const char *name, struct address);

/* Expressions for values, through fields that are made on first use. */
const char *field_buffer(struct writer *writer, int buffer);
const char *field_constant(struct writer *writer, enum scalar type, union number value);
const char *field_scalar(struct writer *writer, enum scalar type, int scalar);
/* Equal numbers share a field if they have the same role, which is a loop or NONE. */
const char *field_number(struct writer *writer, int role, int64_t value);

/* stage.c */

/* Called by writer_start. */
void write_notes(struct writer *writer);
void write_reductions(struct writer *writer);

/* Roughly its instructions for one point. */
int stage_cost(const struct stage *stage);
int stage_loads(const struct stage *stage);
/* Whether it calls a function whose short path may not serve. */
bool stage_has_rare(const struct stage *stage);

/* An upper bound on sizeof(K::Totals). */
size_t totals_bytes(const struct kernel *kernel);

/* How write_code spells a stage's instructions. */
struct spelling {
    bool quick;         /* by short paths, which set `rare` */
    const bool *packed; /* by instruction: a load that is in `loads` already. May be NULL. */
};

/* Instruction n becomes the variable vN. */
void write_code(struct writer *writer, const struct stage *stage, struct spelling spelling);
const char *spell_index(struct writer *writer, const struct index *index);
const char *spell_narrowing(struct writer *writer, enum dtype dtype, enum scalar type);
/* Of the variable vN, without its report. */
void write_store(struct writer *writer, const struct stage *stage, const struct store *store);
/* Adds the values named PREFIXvN to `sums`. */
void write_additions(struct writer *writer, const char *prefix);
const char *scalar_c_type(enum scalar type);
const char *instruction_c_type(const struct instruction *instruction);

static inline const struct buffer *writer_buffer(const struct writer *writer, int buffer)
{
    return &writer->recipe->plan->buffers.items[buffer];
}
