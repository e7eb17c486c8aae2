/* Chooses the tiling of a small or thin product, and writes its launch of
 * kernels/linalg/direct.cuh. */
#include "server/backend/cuda/codegen/linalg/writer.h"

enum {
    MAX_FIXED_EXTENT = 32, /* extents up to this are compiled in */
    MAX_TERMS = 4096,      /* in one thread's sum, which bounds its rounding error */
    MIN_STEPS = 16,        /* the fewest in a split that pay for its partial sums */
    BUSY_THREADS = 2048,   /* on each multiprocessor */
};

struct direct_tiling {
    int tile_m, tile_n, step, lanes, tiles;
    int64_t splits;
};

static int64_t tile_count(const struct contraction *c, const struct direct_tiling *t)
{
    return c->batch.count * divide_up(c->a.layout.rows, t->tile_m) *
           divide_up(c->b.layout.rows, t->tile_n);
}

/* How many values along k one load can take. */
static int k_load_width(const struct contraction *c, const struct matrix_operand *operand)
{
    return linalg_power_dividing(c->k, operand_k_alignment(c, operand));
}

static int store_width(const struct contraction *c)
{
    return linalg_power_dividing(c->b.layout.rows, 16 / (int)dtypes[c->output].size);
}

/* A tile height of at most `max_rows` that divides the rows about evenly. */
static int even_rows(int64_t rows, int max_rows)
{
    return (int)divide_up(rows, divide_up(rows, max_rows));
}

/* A warp's stores should be contiguous, but the larger k is, the more it pays to reuse each loaded
 * value in a larger tile. With a large n, b should be read only once. */
static void tile_small_k(const struct contraction *c, struct direct_tiling *t)
{
    int max_rows = 1;
    t->tile_n = store_width(c);
    if (c->b.layout.rows > 16) {
        max_rows = 16;
        if (c->k > 4 && c->output == DTYPE_COMPLEX64) /* loads, not stores, then take the time */
            max_rows = c->k > 6 && c->a.layout.rows > 8 ? 8 : 16;
        else if (c->a.layout.rows > 8)
            t->tile_n = (int)most(1, t->tile_n / 2);
    } else if (c->k > 4) {
        max_rows = 4;
        t->tile_n = c->k > 8 ? 4 : 2;
    }
    t->tile_m = even_rows(c->a.layout.rows, max_rows);
    t->tile_n = even_rows(c->b.layout.rows, t->tile_n);
    int bytes = t->tile_m * t->tile_n * (int)dtypes[c->output].size;
    t->tiles = (int)least(4, most(1, (c->k > 2 ? 16 : 32) / bytes));
}

/* A warp's lanes share out k if the larger operand is contiguous along k, or has few rows. */
static void tile_large_k(const struct target *target, const struct contraction *c,
                         struct direct_tiling *t)
{
    const struct linalg_operand *a = &c->a.layout, *b = &c->b.layout;
    const struct linalg_operand *larger = a->rows > b->rows ? a : b;
    t->tile_m = even_rows(a->rows, 4);
    t->tile_n = even_rows(b->rows, 4);
    if (larger->row_stride != 1 || larger->rows < 32)
        t->lanes = least(power_of_two(c->k / t->step / 8), 32);
    else if (larger == b)
        t->tile_n = store_width(c);

    int64_t busy = (int64_t)target->multiprocessors * BUSY_THREADS / (tile_count(c, t) * t->lanes);
    t->splits = least(busy, c->k / (t->lanes * t->step * MIN_STEPS));
    t->splits = most(t->splits, divide_up(c->k, t->lanes * MAX_TERMS));
}

static const char *operand_text(struct arena *arena, const struct contraction *c,
                                const struct matrix_operand *operand, int tile_rows)
{
    int64_t rows = operand->layout.rows;
    int row_load_width = linalg_power_dividing(rows | tile_rows, operand_row_alignment(c, operand));
    return arena_format(
        arena, "Operand<%s, %d, %d, %d, %d, %s>", dtypes[operand->dtype].name, tile_rows,
        row_load_width, row_load_width > 1 ? 1 : k_load_width(c, operand),
        rows <= MAX_FIXED_EXTENT ? (int)rows : 0, operand->layout.conjugate ? "true" : "false");
}

void linalg_write_direct(struct linalg_writer *w, const struct contraction *whole)
{
    struct direct_tiling t = {.lanes = 1, .tiles = 1, .splits = 1};
    t.step = (int)most(k_load_width(whole, &whole->a), k_load_width(whole, &whole->b));
    bool small_k = whole->k <= 16;
    if (small_k)
        tile_small_k(whole, &t);
    else
        tile_large_k(w->target, whole, &t);

    struct contraction c = linalg_split_k(w, whole, t.splits, t.lanes * t.step);
    int64_t tiles = tile_count(&c, &t) * c.splits;
    const char *config = arena_format(
        w->arena,
        "    using Index = %s;\n"
        "    using A = %s;\n"
        "    using B = %s;\n"
        "    static constexpr int step = %d, fixed_k = %d, lanes = %d;\n"
        "    static constexpr int split_k = %d, tiles = %d, store_width = %d;\n",
        tiles <= INT32_MAX ? "unsigned" : "c32_uint", operand_text(w->arena, &c, &c.a, t.tile_m),
        operand_text(w->arena, &c, &c.b, t.tile_n), t.step, small_k ? (int)c.k : 0, t.lanes,
        c.splits > 1, t.tiles, linalg_power_dividing(t.tile_n, store_width(&c)));
    struct linalg_kernel kernel = {
        .name = "thin_product",
        .header = "direct",
        .config = config,
        .function = "direct_product<Config>",
        .blocks = divide_up(tiles, LINALG_THREADS / t.lanes * t.tiles),
    };
    linalg_launch_product(w, kernel, &c, whole);
}
