/* Chooses the tiling of a product on tensor cores, and writes its launch of
 * kernels/linalg/tensor.cuh or doubles.cuh. */
#include "server/backend/cuda/codegen/linalg/writer.h"

enum {
    MIN_K_PER_SPLIT = 256, /* a shorter split does not pay for its partial sums */
    LARGEST_TILE = 128,
    MAX_STAGES = 6,
};

struct tensor_tiling {
    int tile_m, tile_n, warps, stages;
    int blocks; /* that a multiprocessor holds at once */
};

static bool has_16_bit_parts(const struct contraction *c)
{
    return c->a.dtype != c->computed;
}

static int64_t tile_count(const struct contraction *c, const struct tensor_tiling *t)
{
    return c->batch.count * divide_up(c->a.layout.rows, t->tile_m) *
           divide_up(c->b.layout.rows, t->tile_n);
}

static const char *copy_name(const struct contraction *c, const struct matrix_operand *operand,
                             bool any_order)
{
    const struct linalg_operand *layout = &operand->layout;
    int wide = 16 / (int)dtypes[operand->dtype].size;
    if (layout->row_stride == 1)
        return any_order && operand_row_alignment(c, operand) == wide ? "ROWS_WIDE" : "ROWS_SINGLE";
    return layout->k_stride == 1 && operand_k_alignment(c, operand) == wide ? "K_WIDE" : "K_SINGLE";
}

/* An upper bound on a stage's shared memory: the kernel leaves out padding that it does not
 * need. */
static int64_t stage_bytes(const struct tensor_tiling *t)
{
    return (t->tile_m + t->tile_n + 2 * STAGE_PADDING) * STAGE_ROW_BYTES;
}

/* The shared memory in which tensor.cuh keeps the high halves of its sums between runs. */
static int64_t high_half_bytes(const struct contraction *c, const struct tensor_tiling *t,
                               int64_t k)
{
    bool several_runs = has_16_bit_parts(c) && k > TENSOR_RUN * STAGE_ROW_BYTES / 4;
    return several_runs ? 4 * t->tile_m * t->tile_n : 0;
}

static int64_t min_shared_bytes(const struct contraction *c, const struct tensor_tiling *t)
{
    return 3 * stage_bytes(t) + high_half_bytes(c, t, c->k);
}

static void write_pipeline(struct linalg_writer *w, const struct contraction *whole,
                           struct tensor_tiling t, const char *name, const char *header)
{
    int64_t rows = whole->a.layout.rows, edge = most(t.tile_m, t.tile_n);
    bool symmetric = whole->symmetric && rows > edge; /* or else it would save no tile */
    int64_t tiles = tile_count(whole, &t);
    /* A symmetric product computes the tiles on and above the diagonal. */
    int64_t working = symmetric ? tiles - tiles / 2 + tiles / divide_up(2 * rows, edge) : tiles;
    int64_t at_once = (int64_t)w->target->multiprocessors * t.blocks;
    int64_t splits = whole->epilogue ? 1 : least(at_once / working, whole->k / MIN_K_PER_SPLIT);
    int stage_k = STAGE_ROW_BYTES / (int)dtypes[whole->a.dtype].size;
    struct contraction c =
        linalg_split_k(w, whole, most(splits, divide_up(whole->k, MAX_K_PER_SPLIT)), stage_k);

    const char *dtype = dtypes[c.a.dtype].name;
    struct linalg_kernel kernel = {
        .name = name,
        .header = header,
        .config = arena_format(w->arena,
                               "    using A = OperandTile<%s, %d, %s>;\n"
                               "    using B = OperandTile<%s, %d, %s>;\n"
                               "    static constexpr int warps = %d, stages = %d;\n"
                               "    static constexpr bool bfloat = %d, symmetric = %d;\n",
                               dtype, t.tile_m, copy_name(&c, &c.a, true), dtype, t.tile_n,
                               copy_name(&c, &c.b, !has_16_bit_parts(&c)), t.warps, t.stages,
                               c.a.dtype == DTYPE_BCOMPLEX32, symmetric),
        .function = arena_format(w->arena, "%s_product<Config>", header),
        .blocks = tile_count(&c, &t) * c.splits,
        .threads = 32 * t.warps,
        .resident_blocks = t.blocks,
        .dependent_launch = true,
        .shared_bytes = least(t.stages, c.k_per_split / stage_k) * stage_bytes(&t) +
                        high_half_bytes(&c, &t, c.k_per_split),
    };
    linalg_launch_product(w, kernel, &c, whole);
}

/* Shares out a multiprocessor's memory between up to `blocks` blocks. */
static void choose_stages(const struct target *target, const struct contraction *c,
                          struct tensor_tiling *t, int blocks)
{
    int64_t all = (int64_t)target->shared_bytes + BLOCK_OVERHEAD_BYTES;
    t->blocks = (int)least(blocks, all / (min_shared_bytes(c, t) + BLOCK_OVERHEAD_BYTES));
    int64_t spare = all / t->blocks - BLOCK_OVERHEAD_BYTES - min_shared_bytes(c, t);
    t->stages = (int)least(MAX_STAGES, 3 + spare / stage_bytes(t));
}

static int tile_rows(const struct matrix_operand *operand, int min_rows, int max_rows)
{
    return (int)most(min_rows, least(power_of_two(operand->layout.rows), max_rows));
}

static void halve(struct tensor_tiling *t)
{
    if (t->tile_m >= t->tile_n)
        t->tile_m /= 2;
    else
        t->tile_n /= 2;
}

/* Swaps the operands if that helps. The kernel's b should be contiguous along k, or, if neither is,
 * the smaller one. */
static struct contraction orient(const struct contraction *c)
{
    const struct linalg_operand *a = &c->a.layout, *b = &c->b.layout;
    struct contraction oriented = *c;
    if (a->k_stride == 1 || (b->k_stride != 1 && a->rows <= b->rows)) {
        oriented.a = c->b;
        oriented.b = c->a;
    }
    return oriented;
}

/* The largest tile loads least, but only one block of it fits a multiprocessor, so nothing overlaps
 * its prologue and epilogue. It pays only with a large k. */
void linalg_write_tensor(struct linalg_writer *w, const struct contraction *whole)
{
    struct contraction c = orient(whole);
    struct tensor_tiling t = {.tile_m = tile_rows(&c.a, 32, LARGEST_TILE),
                              .tile_n = tile_rows(&c.b, 8, LARGEST_TILE)};
    if (t.tile_m * t.tile_n == LARGEST_TILE * LARGEST_TILE && c.k < 1024)
        halve(&t);
    while (min_shared_bytes(&c, &t) > (int64_t)w->target->shared_bytes ||
           (t.tile_m * t.tile_n > 64 * 64 && c.k <= 4096 &&
            2 * tile_count(&c, &t) <= w->target->multiprocessors))
        halve(&t);
    int area = t.tile_m * t.tile_n;
    t.warps = t.tile_m == LARGEST_TILE || area > 64 * 64 ? 8 : 4;
    choose_stages(w->target, &c, &t,
                  area == LARGEST_TILE * LARGEST_TILE ? 1
                  : area > 64 * 64                    ? 2
                  : area > 32 * 32                    ? 3
                                                      : 6);
    write_pipeline(w, &c, t, "tensor_core_product", "tensor");
}

/* Smaller tiles waste less work along the diagonal of a small symmetric result. A tile has at least
 * 32 rows of a and 16 of b, so an operand with few rows should be b. */
void linalg_write_doubles(struct linalg_writer *w, const struct contraction *whole)
{
    struct contraction oriented = *whole, *c = &oriented;
    if (whole->a.layout.rows <= 16 && whole->b.layout.rows > 16) {
        c->a = whole->b;
        c->b = whole->a;
    }
    int max_rows = c->symmetric && c->a.layout.rows <= 256 ? 32 : 64;
    struct tensor_tiling t = {
        .tile_m = tile_rows(&c->a, 32, max_rows), .tile_n = tile_rows(&c->b, 16, 32), .warps = 4};
    choose_stages(w->target, c, &t, t.tile_m * t.tile_n == 64 * 32 ? 3 : 4);
    write_pipeline(w, c, t, "fp64_core_product", "doubles");
}
