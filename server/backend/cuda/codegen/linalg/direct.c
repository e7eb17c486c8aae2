/* Shapes the kernel of kernels/linalg/direct.cuh to a product. */
#include "server/backend/cuda/codegen/linalg/writer.h"

enum {
    MOST_FIXED = 32,     /* extents up to this are compiled in */
    MOST_TERMS = 4096,   /* in one thread's sum, which bounds its rounding error */
    FEWEST_STEPS = 16,   /* that make a slice worth its partial sums */
    BUSY_THREADS = 2048, /* on each multiprocessor */
};

struct direct_tiling {
    int a_rows, b_rows, step, lanes, tiles;
    int64_t slices;
};

static int64_t tile_count(const struct contraction *c, const struct direct_tiling *t)
{
    return c->batch.count * divide_up(c->a.layout.rows, t->a_rows) *
           divide_up(c->b.layout.rows, t->b_rows);
}

/* How many values along the depth one load can take. */
static int load_along(const struct contraction *c, const struct factor *factor)
{
    return linalg_power_dividing(c->depth, factor_depth_alignment(c, factor));
}

static int store_width(const struct contraction *c)
{
    return linalg_power_dividing(c->b.layout.rows, 16 / (int)dtypes[c->output].size);
}

/* At most `tallest`, and so that the tiles are evenly filled. */
static int even_rows(int64_t rows, int tallest)
{
    return (int)divide_up(rows, divide_up(rows, tallest));
}

/* Stores are best when a warp's are contiguous, but the deeper the product, the more it pays to
 * use each loaded value several times. Long rows of b should be read only once. */
static void tile_shallow(const struct contraction *c, struct direct_tiling *t)
{
    int tallest = 1;
    t->b_rows = store_width(c);
    if (c->b.layout.rows > 16) {
        tallest = 16;
        if (c->a.layout.rows > 8)
            t->b_rows = (int)most(1, t->b_rows / 2);
    } else if (c->depth > 4) {
        tallest = 4;
        t->b_rows = c->depth > 8 ? 4 : 2;
    }
    t->a_rows = even_rows(c->a.layout.rows, tallest);
    t->b_rows = even_rows(c->b.layout.rows, t->b_rows);
    int bytes = t->a_rows * t->b_rows * (int)dtypes[c->output].size;
    t->tiles = (int)least(4, most(1, (c->depth > 2 ? 16 : 32) / bytes));
}

/* Lanes go along the depth if the larger factor lies that way, or there is little else to do. */
static void tile_deep(const struct target *target, const struct contraction *c,
                      struct direct_tiling *t)
{
    const struct linalg_factor *a = &c->a.layout, *b = &c->b.layout;
    const struct linalg_factor *larger = a->rows > b->rows ? a : b;
    t->a_rows = even_rows(a->rows, 4);
    t->b_rows = even_rows(b->rows, 4);
    if (larger->row_stride != 1 || larger->rows < 32)
        t->lanes = least(power_of_two(c->depth / t->step / 8), 32);
    else if (larger == b)
        t->b_rows = store_width(c);

    int64_t busy = (int64_t)target->multiprocessors * BUSY_THREADS / (tile_count(c, t) * t->lanes);
    t->slices = least(busy, c->depth / (t->lanes * t->step * FEWEST_STEPS));
    t->slices = most(t->slices, divide_up(c->depth, t->lanes * MOST_TERMS));
}

static const char *side_text(struct arena *arena, const struct contraction *c,
                             const struct factor *factor, int tile_rows)
{
    int64_t rows = factor->layout.rows;
    int across = linalg_power_dividing(rows | tile_rows, factor_row_alignment(c, factor));
    return arena_format(arena, "Side<%s, %d, %d, %d, %d, %s>", dtypes[factor->dtype].name,
                        tile_rows, across, across > 1 ? 1 : load_along(c, factor),
                        rows <= MOST_FIXED ? (int)rows : 0,
                        factor->layout.conjugate ? "true" : "false");
}

void linalg_write_direct(struct linalg_writer *w, const struct contraction *whole)
{
    struct direct_tiling t = {.lanes = 1, .tiles = 1, .slices = 1};
    t.step = (int)most(load_along(whole, &whole->a), load_along(whole, &whole->b));
    bool shallow = whole->depth <= 16;
    if (shallow)
        tile_shallow(whole, &t);
    else
        tile_deep(w->target, whole, &t);

    struct contraction c = linalg_slice(w, whole, t.slices, t.lanes * t.step);
    int64_t tiles = tile_count(&c, &t) * c.slices;
    const char *config = arena_format(
        w->arena,
        "    using Index = %s;\n"
        "    using A = %s;\n"
        "    using B = %s;\n"
        "    static constexpr int step = %d, fixed_depth = %d, lanes = %d;\n"
        "    static constexpr int sliced = %d, tiles = %d, store_width = %d;\n",
        tiles <= INT32_MAX ? "unsigned" : "c32_uint", side_text(w->arena, &c, &c.a, t.a_rows),
        side_text(w->arena, &c, &c.b, t.b_rows), t.step, shallow ? (int)c.depth : 0, t.lanes,
        c.slices > 1, t.tiles, linalg_power_dividing(t.b_rows, store_width(&c)));
    struct linalg_kernel kernel = {
        .name = "thin_product",
        .header = "direct",
        .config = config,
        .function = "direct_product<Config>",
        .blocks = divide_up(tiles, LINALG_THREADS / t.lanes * t.tiles),
    };
    linalg_launch_product(w, kernel, &c, whole);
}
