/* The state of one generated kernel while it is being written, and the fields of its parameter
 * struct K (see source.h). Adding a field declares it in the source and appends its value to the
 * launch's parameters, so the two layouts always agree.
 *
 * A writer lives on its caller's stack, and its text in the recipe's arena. All functions run
 * inside arena_guard, on the thread that writes the recipe. */
#pragma once

#include "server/backend/cuda/codegen/launch.h"
#include "server/compiler/plan/text.h"

/* A load or store function with a cache hint, to use for one buffer. NULL for plain accesses. */
struct hint {
    int buffer;
    const char *function;
};

struct writer {
    struct arena *arena;
    struct recipe *recipe;
    const struct kernel *kernel;
    struct launch *launch;
    bool wide;        /* `index` has 64 bits */
    bool stepped;     /* the code has the parameter `step` of kernels/fft/stage.cuh */
    int stepped_loop; /* the loop that `step` is a part of */
    bool paired;      /* points come in pairs of neighbours, of which the first has an even step */
    struct hint hinted_load, hinted_store;
    const bool *written; /* by buffer: an earlier sweep of this kernel stores to it. May be NULL. */
    struct text includes, fields, members;
    struct text structs; /* those that are complete */
    int nested;          /* how many there are */
    LIST(struct known_field) known;
};

void writer_include(struct writer *writer, const char *header);

/* Fields by name: `index NAME`, `index NAME[count]`, `Divisor<index> NAME[count]` and `TYPE *NAME`.
 */
void field_index(struct writer *writer, const char *name, int64_t value);
void field_indices(struct writer *writer, const char *name, const int64_t *values, int count);
void field_divisors(struct writer *writer, const char *name, const int64_t *values, int count);
void field_pointer(struct writer *writer, const char *type, const char *name, struct address);

/* These return a CUDA expression for the value, and add a field to K if there is none yet. */
const char *field_buffer(struct writer *writer, int buffer);
const char *field_constant(struct writer *writer, enum scalar type, union number value);
const char *field_scalar(struct writer *writer, enum scalar type, int scalar);
/* An index-typed number. Equal ones share a field if they have the same role: the loop that they
 * are a stride of, or NONE. */
const char *field_number(struct writer *writer, int role, int64_t value);

/* The type's name in kernels/math/types.h. */
const char *scalar_c_type(enum scalar type);

static inline bool writer_has_written(const struct writer *writer, int buffer)
{
    return writer->written && writer->written[buffer];
}

static inline const struct buffer *writer_buffer(const struct writer *writer, int buffer)
{
    return &writer->recipe->plan->buffers.items[buffer];
}
