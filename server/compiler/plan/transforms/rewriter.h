/* What the passes of transforms_rewrite share. Each copies a program, and replaces some of its
 * transforms on the way. Ownership and thread are as in transforms.h. */
#pragma once

#include "server/compiler/plan/transforms/roots.h"
#include "server/compiler/plan/transforms/transforms.h"
#include "server/compiler/program/builder.h"

/* How many values a search between two transforms visits at most. */
enum { SEARCH_LIMIT = 96 };

/* A table of complex values, which start as zeros. */
struct root_table {
    struct arena *arena;
    const struct shape *shape;
    const int64_t *parameters; /* two, for its writer */
    int value_bytes;
    void *values;
};

typedef void table_writer(const struct root_table *table);

static inline void table_set(const struct root_table *table, int64_t at, struct root root)
{
    root_store(table->values, at, table->value_bytes, root);
}

struct rewriter {
    struct lowering g; /* builds the new values. It has no graph, and cannot fold scalars. */
    const struct program *old;
    /* By the id of an old value. */
    int *uses;
    struct value **copies;
    int *notes; /* for the pass's own use */

    LIST(struct known_table {
        table_writer *writer;
        int64_t parameters[2];
        struct value *value;
    })
    tables;
};

/* ---- The passes, in order ---- */

/* forms.c: merges transforms along neighbouring axes, and makes real ones complex where needed. */
const struct program *choose_forms(struct rewriter *r);
/* bluestein.c: turns lengths with large prime factors into convolutions. */
const struct program *apply_bluestein(struct rewriter *r);
/* align.c: removes shifts, crops and padding from between transforms. */
const struct program *align_neighbours(struct rewriter *r);
/* four_step.c: splits long lines in two, or in three. */
const struct program *apply_four_step(struct rewriter *r);
/* Whether that pass can split this length in two. */
bool four_step_splits(const struct target *target, enum scalar type, int64_t length);

/* ---- Copying (rewriter.c) ---- */

/* Returns what replaces a PRIM_FFT of the old program, or NULL to keep it. x is the copy of its
 * operand. */
typedef struct value *fft_rule(struct rewriter *r, const struct value *fft, struct value *x);

struct rewriter *rewriter_new(struct arena *arena, const struct program *program,
                              const struct target *target);
const struct program *rewriter_run(struct rewriter *r, fft_rule *rule);

/* ---- Questions ---- */

struct feeders {
    int count;
    const struct value *fft[SEARCH_LIMIT];
};

/* The transforms of the same axis and length that the operand of this one is computed from, by
 * element-wise ops and, if allowed, views. */
struct feeders find_feeders(const struct value *fft, bool through_views);

/* Whether a kernel holds lines of that many values, along an axis of this shape. If they are
 * columns, it must hold enough of them for its accesses to coalesce. */
bool holds_lines(const struct target *target, enum scalar type, int64_t points,
                 const struct shape *shape, int axis);

/* ---- Building. Nothing is promoted or broadcast unless it says so. ---- */

struct value *new_pointwise(struct rewriter *r, const char *function, struct value **operands,
                            int count);
#define POINTWISE_OF(r, function, ...)                                                             \
    new_pointwise(r, function, (struct value *[]){__VA_ARGS__},                                    \
                  sizeof((struct value *[]){__VA_ARGS__}) / sizeof(struct value *))

/* That number everywhere, in the type and shape of `model`. */
struct value *new_filled(struct rewriter *r, const struct value *model, double number);
/* The same element-wise op as `model`, on other operands. */
struct value *new_like(struct rewriter *r, const struct value *model, struct value **operands);
/* x, converted to that type and stored in memory. */
struct value *new_stored(struct rewriter *r, enum scalar type, struct value *x);
struct value *new_fft(struct rewriter *r, struct value *x, struct fft fft);

struct view identity_view(const struct shape *shape);
/* x[start + i] along the axis, for i below count. */
struct value *new_slice(struct rewriter *r, struct value *x, int axis, int64_t start, int64_t count,
                        enum boundary boundary);
/* `function` of each element's index along the axis, and `number`. */
struct value *new_index_test(struct rewriter *r, const char *function, const struct shape *shape,
                             int axis, int64_t number);
struct value *new_zero_padded(struct rewriter *r, struct value *x, int axis, int64_t count);

/* Whether the plan has room for large tables. If not, a transform that needs them is left to the
 * library. */
static inline bool has_room_for_tables(const struct rewriter *r)
{
    return r->g.arena->held < r->g.arena->limit / 4;
}

/* A table of complex values. Equal ones are written once. */
struct value *new_table(struct rewriter *r, enum scalar type, const struct shape *shape,
                        table_writer *writer, const int64_t parameters[2]);
/* x times the factors, or their conjugates. Their axes are those of x from `axis` on. */
struct value *new_product(struct rewriter *r, struct value *x, struct value *factors, int axis,
                          bool conjugate);
/* twiddles.c: element (k, j) of the matrix whose axes are `axis` and the next, times
 * exp(-2 pi i k j / n), where n is its size. For an inverse, times the conjugate. */
struct value *new_twiddled(struct rewriter *r, struct value *matrix, int axis, bool inverse);
