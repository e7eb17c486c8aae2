#pragma once

#include "server/backend/cuda/codegen/writer/writer.h"

/* Called by source_start. */
void write_reports(struct writer *writer);
void write_reductions(struct writer *writer);

/* Roughly its instructions for one point. */
int stage_cost(const struct stage *stage);
int stage_loads(const struct stage *stage);
/* Whether it calls a function whose short path may not serve. */
bool stage_has_slow_path(const struct stage *stage);

/* An upper bound on sizeof(K::Totals). */
size_t totals_bytes(const struct kernel *kernel);

/* How write_code spells a stage's instructions. */
struct spelling {
    bool fast;          /* by short paths, which set `needs_slow` */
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
const char *instruction_c_type(const struct instruction *instruction);
