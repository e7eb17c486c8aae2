/* Shapes the kernel of kernels/linalg/tensor.cuh to a product. */
#include "server/codegen/linalg_writer.h"

enum {
    LONGEST_RUN = 4096,      /* the depth that tensor cores sum to well within 5e-5 */
    SHORT_RUN = 16,          /* in stages, for deeper sums */
    SHALLOWEST_SLICE = 256,  /* that is worth its partial sums */
    DEEPEST_SLICE = 1 << 22, /* which bounds the error of adding up the runs */
    LARGEST_TILE = 128,
};

struct tensor_tiling {
    int a_rows, b_rows, warps, stages;
};

/* The kernel's b is best one that lies along its depth; if neither does, the smaller. */
static struct contraction orient(const struct contraction *c)
{
    const struct linalg_factor *a = &c->a.layout, *b = &c->b.layout;
    bool swap = a->depth_stride == 1 || (b->depth_stride != 1 && a->rows <= b->rows);
    struct contraction oriented = *c;
    if (swap) {
        oriented.a = c->b;
        oriented.b = c->a;
    }
    return oriented;
}

static const char *panel_text(struct arena *arena, const struct contraction *c,
                              const struct factor *factor, int rows)
{
    const char *copy = factor_depth_alignment(c, factor) == 4                    ? "DEPTH_16"
                       : factor->layout.row_stride != 1                          ? "DEPTH_4"
                       : factor == &c->a && factor_row_alignment(c, factor) == 4 ? "ROWS_16"
                                                                                 : "ROWS_4";
    return arena_format(arena, "Panel<%d, %s, %s>", rows, copy,
                        factor->conjugate ? "true" : "false");
}

static int64_t tile_count(const struct contraction *c, const struct tensor_tiling *t)
{
    return c->batch.count * divide_up(c->a.layout.rows, t->a_rows) *
           divide_up(c->b.layout.rows, t->b_rows);
}

static size_t stage_bytes(const struct tensor_tiling *t)
{
    return (size_t)(t->a_rows + TENSOR_PADDING + t->b_rows) * TENSOR_DEPTH * 4;
}

static void halve(struct tensor_tiling *t)
{
    if (t->a_rows >= t->b_rows && t->a_rows > TENSOR_STRIP)
        t->a_rows /= 2;
    else
        t->b_rows /= 2;
}

static bool is_largest(const struct tensor_tiling *t)
{
    return t->a_rows == LARGEST_TILE && t->b_rows == LARGEST_TILE;
}

/* The largest tile loads least, but has a multiprocessor to itself: nothing hides its start and
 * its end, and it has no registers left to add up runs. */
static struct tensor_tiling choose_tile(const struct target *target, const struct contraction *c)
{
    struct tensor_tiling t = {
        .a_rows = (int)most(TENSOR_STRIP, least(power_of_two(c->a.layout.rows), LARGEST_TILE)),
        .b_rows = (int)most(8, least(power_of_two(c->b.layout.rows), LARGEST_TILE)),
    };
    if (is_largest(&t) && (c->depth > LONGEST_RUN || c->depth < 1024))
        halve(&t);
    while (3 * stage_bytes(&t) > target->shared_bytes ||
           (t.a_rows * t.b_rows > 64 * 64 && 2 * tile_count(c, &t) <= target->multiprocessors &&
            c->depth <= LONGEST_RUN))
        halve(&t);
    t.warps = t.a_rows * t.b_rows > 64 * 64 && t.a_rows > TENSOR_STRIP ? 8 : 4;
    if (t.a_rows == LARGEST_TILE)
        t.warps = 8;
    size_t room = is_largest(&t) ? target->shared_bytes : target->shared_bytes / 2 - 1024;
    t.stages = (int)least(6, most(3, (int64_t)(room / stage_bytes(&t))));
    return t;
}

void linalg_write_tensor(struct linalg_writer *w, const struct contraction *whole)
{
    struct contraction c = orient(whole);
    struct tensor_tiling t = choose_tile(w->target, &c);
    int64_t at_once =
        w->target->multiprocessors *
        most(1, (int64_t)(w->target->shared_bytes / (t.stages * stage_bytes(&t) + 1024)));
    int64_t slices = least(at_once / tile_count(&c, &t), c.depth / SHALLOWEST_SLICE);
    slices = most(slices, divide_up(c.depth, DEEPEST_SLICE));
    c = linalg_slice(w, &c, slices, TENSOR_DEPTH);

    const char *config = arena_format(
        w->arena,
        "    using A = %s;\n"
        "    using B = %s;\n"
        "    static constexpr int warps = %d, strips = %d, stages = %d, run = %d;\n"
        "    static constexpr bool bfloat = %d;\n",
        panel_text(w->arena, &c, &c.a, t.a_rows), panel_text(w->arena, &c, &c.b, t.b_rows), t.warps,
        t.a_rows / (8 * t.warps), t.stages, c.slice_depth > LONGEST_RUN ? SHORT_RUN : 0,
        c.a.dtype == DTYPE_BCOMPLEX32);
    struct linalg_kernel kernel = {
        .name = "tensor_core_product",
        .header = "tensor",
        .config = config,
        .function = "tensor_product<Config>",
        .blocks = tile_count(&c, &t) * c.slices,
        .threads = 32 * t.warps,
        .shared_bytes = least(t.stages, c.slice_depth / TENSOR_DEPTH) * stage_bytes(&t),
    };
    linalg_launch_product(w, kernel, &c, whole);
}
