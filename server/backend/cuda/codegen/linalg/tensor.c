/* Shapes the kernels of kernels/linalg/tensor.cuh and doubles.cuh to a product. */
#include "server/backend/cuda/codegen/linalg/writer.h"

enum {
    SHALLOWEST_SLICE = 256,  /* that is worth its partial sums */
    DEEPEST_SLICE = 1 << 17, /* so that what a run inherits from earlier ones stays small */
    LARGEST_TILE = 128,
    MOST_STAGES = 6,
};

struct tiling {
    int a_rows, b_rows, warps, stages;
    int blocks; /* that a multiprocessor holds at once */
};

static bool has_16_bit_parts(const struct contraction *c)
{
    return c->a.dtype != c->computed;
}

static int64_t tile_count(const struct contraction *c, const struct tiling *t)
{
    return c->batch.count * divide_up(c->a.layout.rows, t->a_rows) *
           divide_up(c->b.layout.rows, t->b_rows);
}

static const char *copy_name(const struct contraction *c, const struct factor *factor,
                             bool any_order)
{
    const struct linalg_factor *layout = &factor->layout;
    int wide = 16 / (int)dtypes[factor->dtype].size;
    if (layout->row_stride == 1)
        return any_order && factor_row_alignment(c, factor) == wide ? "ROWS_WIDE" : "ROWS_SINGLE";
    return layout->depth_stride == 1 && factor_depth_alignment(c, factor) == wide ? "DEPTH_WIDE"
                                                                                  : "DEPTH_SINGLE";
}

/* No less than the kernel's, which leaves out padding that it does not need. */
static int64_t stage_bytes(const struct tiling *t)
{
    return (t->a_rows + t->b_rows + 2 * STAGE_PADDING) * STAGE_ROW_BYTES;
}

/* What tensor.cuh keeps between the runs of a deep sum. */
static int64_t head_bytes(const struct contraction *c, const struct tiling *t, int64_t depth)
{
    bool deep = has_16_bit_parts(c) && depth > TENSOR_RUN * STAGE_ROW_BYTES / 4;
    return deep ? 4 * t->a_rows * t->b_rows : 0;
}

static int64_t fewest_bytes(const struct contraction *c, const struct tiling *t)
{
    return 3 * stage_bytes(t) + head_bytes(c, t, c->depth);
}

static void write_pipeline(struct linalg_writer *w, const struct contraction *whole,
                           struct tiling t, const char *name, const char *header)
{
    int64_t rows = whole->a.layout.rows, side = most(t.a_rows, t.b_rows);
    bool mirrored = whole->mirrored && rows > side; /* or else it would save no tile */
    int64_t tiles = tile_count(whole, &t);
    /* Half of them, and half of those along the diagonal. */
    int64_t working = mirrored ? tiles - tiles / 2 + tiles / divide_up(2 * rows, side) : tiles;
    int64_t at_once = (int64_t)w->target->multiprocessors * t.blocks;
    int64_t slices = least(at_once / working, whole->depth / SHALLOWEST_SLICE);
    int stage_depth = STAGE_ROW_BYTES / (int)dtypes[whole->a.dtype].size;
    struct contraction c =
        linalg_slice(w, whole, most(slices, divide_up(whole->depth, DEEPEST_SLICE)), stage_depth);

    const char *dtype = dtypes[c.a.dtype].name;
    struct linalg_kernel kernel = {
        .name = name,
        .header = header,
        .config = arena_format(w->arena,
                               "    using A = Panel<%s, %d, %s>;\n"
                               "    using B = Panel<%s, %d, %s>;\n"
                               "    static constexpr int warps = %d, stages = %d;\n"
                               "    static constexpr bool bfloat = %d, mirrored = %d;\n",
                               dtype, t.a_rows, copy_name(&c, &c.a, true), dtype, t.b_rows,
                               copy_name(&c, &c.b, !has_16_bit_parts(&c)), t.warps, t.stages,
                               c.a.dtype == DTYPE_BCOMPLEX32, mirrored),
        .function = arena_format(w->arena, "%s_product<Config>", header),
        .blocks = tile_count(&c, &t) * c.slices,
        .threads = 32 * t.warps,
        .resident_blocks = t.blocks,
        .dependent_launch = true,
        .shared_bytes = least(t.stages, c.slice_depth / stage_depth) * stage_bytes(&t) +
                        head_bytes(&c, &t, c.slice_depth),
    };
    linalg_launch_product(w, kernel, &c, whole);
}

/* Shares out a multiprocessor's memory between up to `blocks` blocks. */
static void choose_stages(const struct target *target, const struct contraction *c,
                          struct tiling *t, int blocks)
{
    int64_t all = (int64_t)target->shared_bytes + BLOCK_OVERHEAD_BYTES;
    t->blocks = (int)least(blocks, all / (fewest_bytes(c, t) + BLOCK_OVERHEAD_BYTES));
    int64_t spare = all / t->blocks - BLOCK_OVERHEAD_BYTES - fewest_bytes(c, t);
    t->stages = (int)least(MOST_STAGES, 3 + spare / stage_bytes(t));
}

static int tile_rows(const struct factor *factor, int fewest, int most_rows)
{
    return (int)most(fewest, least(power_of_two(factor->layout.rows), most_rows));
}

static void halve(struct tiling *t)
{
    if (t->a_rows >= t->b_rows)
        t->a_rows /= 2;
    else
        t->b_rows /= 2;
}

/* The kernel's b is best one that lies along its depth; if neither does, the smaller. */
static struct contraction orient(const struct contraction *c)
{
    const struct linalg_factor *a = &c->a.layout, *b = &c->b.layout;
    struct contraction oriented = *c;
    if (a->depth_stride == 1 || (b->depth_stride != 1 && a->rows <= b->rows)) {
        oriented.a = c->b;
        oriented.b = c->a;
    }
    return oriented;
}

/* The largest tile loads least, but has a multiprocessor to itself: nothing hides its start and
 * its end, unless it is deep. */
void linalg_write_tensor(struct linalg_writer *w, const struct contraction *whole)
{
    struct contraction c = orient(whole);
    struct tiling t = {.a_rows = tile_rows(&c.a, 32, LARGEST_TILE),
                       .b_rows = tile_rows(&c.b, 8, LARGEST_TILE)};
    if (t.a_rows * t.b_rows == LARGEST_TILE * LARGEST_TILE && c.depth < 1024)
        halve(&t);
    while (fewest_bytes(&c, &t) > (int64_t)w->target->shared_bytes ||
           (t.a_rows * t.b_rows > 64 * 64 && c.depth <= 4096 &&
            2 * tile_count(&c, &t) <= w->target->multiprocessors))
        halve(&t);
    int area = t.a_rows * t.b_rows;
    t.warps = t.a_rows == LARGEST_TILE || area > 64 * 64 ? 8 : 4;
    choose_stages(w->target, &c, &t,
                  area == LARGEST_TILE * LARGEST_TILE ? 1
                  : area > 64 * 64                    ? 2
                  : area > 32 * 32                    ? 3
                                                      : 6);
    write_pipeline(w, &c, t, "tensor_core_product", "tensor");
}

/* Smaller tiles waste less of a small mirrored result along its diagonal. */
void linalg_write_doubles(struct linalg_writer *w, const struct contraction *c)
{
    int most_rows = c->mirrored && c->a.layout.rows <= 256 ? 32 : 64;
    struct tiling t = {
        .a_rows = tile_rows(&c->a, 32, most_rows), .b_rows = tile_rows(&c->b, 16, 32), .warps = 4};
    choose_stages(w->target, c, &t, t.a_rows * t.b_rows == 64 * 32 ? 3 : 4);
    write_pipeline(w, c, t, "fp64_core_product", "doubles");
}
