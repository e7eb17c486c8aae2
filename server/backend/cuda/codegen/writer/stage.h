/* Translates a stage of a planned kernel (its instructions, stores and reductions) into CUDA
 * statements, which are appended to writer->members. Ownership and thread are as in writer.h. */
#pragma once

#include "server/backend/cuda/codegen/writer/index_width.h"
#include "server/backend/cuda/codegen/writer/writer.h"

/* Declare K::Reports and the accumulators. source_start calls them. */
void write_reports(struct writer *writer);
void write_reductions(struct writer *writer);

/* The stage's cost for one point, roughly in machine instructions. */
int stage_cost(const struct stage *stage);
int stage_loads(const struct stage *stage);
/* Whether the stage calls a function whose fast path can ask for the slow one. */
bool stage_has_slow_path(const struct stage *stage);

/* The instruction whose values the accumulator takes. After an FFT, whose data fills the registers,
 * a sum that is double only `for_range` takes the floats from before their conversion. */
int reduced_instruction(const struct kernel *kernel, const struct reduction *reduction);
/* An upper bound on sizeof(K::Totals). */
size_t totals_bytes(const struct kernel *kernel);

/* How write_code spells a stage's instructions. */
struct spelling {
    bool fast;          /* call the fast paths, which may set `needs_slow` */
    const bool *packed; /* by instruction: a load that is in `loads` already. May be NULL. */
    bool either;        /* the template parameter FAST decides, in place of `fast` */
    const bool *only;   /* by instruction: those to write. NULL for all. */
    const enum index_width *widths; /* by instruction, for a fast path. May be NULL. */
};

/* Instruction n becomes the variable vN. */
void write_code(struct writer *writer, const struct stage *stage, struct spelling spelling);
const char *spell_index(struct writer *writer, const struct index *index);
const char *spell_narrowing(struct writer *writer, enum dtype dtype, enum scalar type);
/* Writes one store, without its overflow report. */
void write_store(struct writer *writer, const struct stage *stage, const struct store *store);
/* Writes all of them, with their reports. */
void write_stores(struct writer *writer, const struct stage *stage);
/* Adds the values named PREFIXvN to `sums`. */
void write_additions(struct writer *writer, const char *prefix);
const char *instruction_c_type(const struct instruction *instruction);
