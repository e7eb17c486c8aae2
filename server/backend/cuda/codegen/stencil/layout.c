#include "server/backend/cuda/codegen/stencil/layout.h"

#include <math.h>

#include "server/backend/cuda/codegen/loops/vector.h"

enum {
    MAX_BOX_EDGE = 4096,
    MAX_PATCH_ROWS = 8,
    PATCH_BYTES = 128,     /* of the values that a thread holds */
    MAX_PATCH_COST = 2400, /* instructions. More gain nothing, and take long to compile. */
    MAX_CHUNK_TERMS = 64,
    MAX_CHUNK_COLUMNS = 32,
    MAX_CHUNK_ROWS = 19,

    /* Overheads, in units of the time to compute one point: of starting a block, and of each row of
     * a tile, whose ends share memory sectors with other blocks. */
    BLOCK_COST = 300,
    ROW_COST = 8,
    /* Occupancy: a multiprocessor needs several resident blocks, for some to load while the others
     * compute. MAX_RESIDENT leaves a thread 64 registers. A kernel with many weights needs more,
     * and so has half as many blocks. */
    MAX_RESIDENT = 8,
    ENOUGH_RESIDENT = 5,
    FEW_WEIGHT_BYTES = 128,
};

static int64_t round_up(int64_t n, int64_t multiple)
{
    return divide_up(n, multiple) * multiple;
}

static int64_t scalar_bytes(enum scalar type)
{
    return (int64_t)dtypes[scalar_dtype(type)].size;
}

static int64_t element_bytes(const struct kernel *tile)
{
    return scalar_bytes(tile_type(tile));
}

/* ---- The loops of the box ---- */

static uint32_t loops_with_halo(const struct kernel *kernel)
{
    uint32_t loops = 0;
    for (int i = 0; i < kernel->tiles.count; i++) {
        const struct kernel *tile = kernel->tiles.items[i];
        loops |= loops_with_halo(tile);
        for (int loop = 0; loop < kernel->loops.rank; loop++)
            loops |= (uint32_t)(tile->loops.extent[loop] > kernel->loops.extent[loop]) << loop;
    }
    return loops;
}

/* X is the innermost loop. Y and Z are those with a halo, and otherwise the next innermost. */
static bool choose_loops(const struct kernel *kernel, int *chosen)
{
    uint32_t halo = loops_with_halo(kernel), left = 0;
    for (int loop = 0; loop < kernel->loops.rank; loop++)
        left |= (uint32_t)(kernel->loops.extent[loop] > 1) << loop;
    for (int axis = BOX_X; axis >= BOX_Z; axis--) {
        uint32_t choice = axis != BOX_X && left & halo ? left & halo : left;
        chosen[axis] = choice ? 31 - __builtin_clz(choice) : NONE;
        left &= choice ? ~(1U << chosen[axis]) : 0;
    }
    return chosen[BOX_X] != NONE && !(left & halo);
}

/* ---- Patches ---- */

struct window_chunk stencil_window_chunk(const struct stencil_layout *layout,
                                         const struct tile_window *window)
{
    int64_t rows = along_box(layout, window->extent, BOX_Y, 1);
    int64_t columns = window->extent[layout->loop[BOX_X]];
    if (columns > MAX_CHUNK_COLUMNS + 3) /* a shorter rest is not worth a loop */
        columns = MAX_CHUNK_COLUMNS;
    int64_t chunks = divide_up(rows, least(MAX_CHUNK_TERMS / columns, MAX_CHUNK_ROWS));
    return (struct window_chunk){divide_up(rows, chunks), columns};
}

/* For each result, with those of the chunks at the window's ends. */
static int64_t unrolled_terms(const struct stencil_layout *layout, const struct tile_window *window)
{
    struct window_chunk chunk = stencil_window_chunk(layout, window);
    int64_t rows = chunk.rows + along_box(layout, window->extent, BOX_Y, 1) % chunk.rows;
    int64_t columns = chunk.columns + window->extent[layout->loop[BOX_X]] % chunk.columns;
    return window->weights == NONE ? least(rows + columns, MAX_CHUNK_COLUMNS) : rows * columns;
}

/* The rows of a patch in a stage that reads tiles. More rows reuse more of what is read, if there
 * is a halo along Y. */
static int reading_patch_rows(const struct stencil_layout *layout,
                              const struct stencil_stage *stage)
{
    const struct stage *code = stage->kernel->stages;
    int64_t cost = stage_cost(code), bytes = 0, height = 1, held = 0;
    for (int i = 0; i < code->code.count; i++) {
        const struct instruction *read = &code->code.items[i];
        if (read->opcode != OP_WINDOW)
            continue;
        const struct tile_window *window = read->window;
        struct window_chunk chunk = stencil_window_chunk(layout, window);
        int64_t size = scalar_bytes(read->type);
        bool is_plain = chunk.rows * chunk.columns == 1;
        cost += unrolled_terms(layout, window) * divide_up(size, 4);
        bytes = is_plain ? most(bytes, size) : bytes + size;
        held += is_plain ? size : 0;
        height = most(height, along_box(layout, window->start, BOX_Y, 0) + chunk.rows);
    }
    int64_t points = stage->extent[BOX_Z] * stage->extent[BOX_Y] * stage->extent[BOX_X];
    int64_t rows = MAX_PATCH_ROWS, width = stage->patch_width;
    /* The elements that plain reads share must stay in registers from one row to the next. */
    if (held > 4 * PATCH_BYTES)
        rows = 1;
    if (height == 1)
        rows = least(rows, 2);
    while (rows > 1 &&
           (rows * width * bytes > PATCH_BYTES || rows * width * cost > MAX_PATCH_COST ||
            rows > stage->extent[BOX_Y] || rows * width * STENCIL_THREADS > points))
        rows /= 2;
    return (int)rows;
}

/* The patch of a stage that only loads. It should divide the tile evenly among the threads, with
 * many loads in flight, and be squarish, since each row and column has an index to work out. */
static void choose_loading_patch(struct stencil_stage *stage)
{
    const struct stage *code = stage->kernel->stages;
    int64_t bytes = most(element_bytes(stage->kernel), 4) * most(stage_loads(code), 1);
    int64_t room = most(least(3 * PATCH_BYTES / 2 / bytes, MAX_PATCH_COST / stage_cost(code)), 1);
    int64_t best = INT64_MAX;
    for (int width = 1; width <= least(room, 16); width++) {
        int64_t across = divide_up(stage->extent[BOX_X], width);
        if (width > 1 && across * most(element_bytes(stage->kernel), 4) < 3 * SECTOR_BYTES)
            break;
        for (int rows = 1; rows <= least(room / width, stage->extent[BOX_Y]); rows++) {
            int64_t patches = stage->extent[BOX_Z] * divide_up(stage->extent[BOX_Y], rows) * across;
            int64_t cost = divide_up(patches, STENCIL_THREADS) * (rows * width + rows + width + 12);
            if (cost < best) {
                best = cost;
                stage->patch_rows = rows;
                stage->patch_width = width;
            }
        }
    }
}

/* ---- Boxes ---- */

/* Adds the stage's tiles and then the stage, whose extents grow to whole patches. */
static bool add_stage(struct stencil_layout *layout, struct stencil_stage stage)
{
    const struct kernel *kernel = stage.kernel;
    if (kernel->tiles.count) {
        stage.patch_rows = reading_patch_rows(layout, &stage);
        stage.extent[BOX_Y] = round_up(stage.extent[BOX_Y], stage.patch_rows);
    }
    for (int i = 0; i < kernel->tiles.count; i++) {
        struct stencil_stage tile = {.kernel = kernel->tiles.items[i]};
        for (int axis = 0; axis < BOX_AXES; axis++)
            tile.extent[axis] = stage.extent[axis] +
                                along_box(layout, tile.kernel->loops.extent, axis, 1) -
                                along_box(layout, kernel->loops.extent, axis, 1);
        tile.extent[BOX_X] = round_up(tile.extent[BOX_X], tile_pack_width(tile.kernel));
        tile.patch_width = (int)least(tile_pack_width(tile.kernel), tile_read_width(tile.kernel));
        if (!add_stage(layout, tile))
            return false;
    }
    if (layout->stage_count == MAX_STENCIL_STAGES)
        return false;
    layout->stages[layout->stage_count++] = stage;
    return true;
}

/* Whether a thread needs more than 64 registers. */
static bool has_many_weights(const struct stencil_layout *layout, const struct kernel *kernel)
{
    for (int i = 0; i < kernel->stages[0].code.count; i++) {
        const struct instruction *read = &kernel->stages[0].code.items[i];
        if (read->opcode == OP_WINDOW && read->window->weights != NONE &&
            unrolled_terms(layout, read->window) * scalar_bytes(read->window->weight_type) >
                FEW_WEIGHT_BYTES)
            return true;
    }
    return false;
}

/* Lays out the kernel with this box, and returns an estimate of its time. */
static double lay_out(const struct target *target, struct stencil_layout *layout,
                      struct stencil_stage last)
{
    layout->stage_count = 0;
    if (!add_stage(layout, last))
        return INFINITY;
    const int64_t *box = layout->stages[layout->stage_count - 1].extent;
    double cost = BLOCK_COST, largest = 0, stored = 1;
    int wanted = MAX_RESIDENT;
    layout->shared_bytes = 0;
    for (int i = 0; i < layout->stage_count; i++) {
        struct stencil_stage *stage = &layout->stages[i];
        double rows = (double)stage->extent[BOX_Z] * (double)stage->extent[BOX_Y];
        double points = rows * (double)stage->extent[BOX_X];
        if (points > (double)target->shared_bytes)
            return INFINITY;
        cost += points + rows * ROW_COST;
        largest = fmax(largest, points);
        wanted = has_many_weights(layout, stage->kernel) ? MAX_RESIDENT / 2 : wanted;
        stage->shared_offset = layout->shared_bytes;
        if (i < layout->stage_count - 1)
            layout->shared_bytes += round_up((int64_t)points * element_bytes(stage->kernel), 16);
    }
    if (layout->shared_bytes > (int64_t)target->shared_bytes)
        return INFINITY;

    layout->blocks = shape_count(&last.kernel->loops);
    for (int axis = 0; axis < BOX_AXES; axis++) {
        int64_t extent = along_box(layout, last.kernel->loops.extent, axis, 1);
        layout->blocks = layout->blocks / extent * divide_up(extent, box[axis]);
        stored *= (double)least(extent, box[axis]);
    }
    int64_t resident = ((int64_t)target->shared_bytes + BLOCK_OVERHEAD_BYTES) /
                       (layout->shared_bytes + BLOCK_OVERHEAD_BYTES);
    layout->resident = (int)least(resident, wanted);
    layout->redundancy = largest / stored * sqrt(fmax(ENOUGH_RESIDENT / (double)resident, 1));
    double idling = sqrt(wanted / (double)layout->resident);
    return cost * idling * (double)most(layout->blocks, INT64_C(2) * target->multiprocessors);
}

/* The extents to try are powers of two, and the loop's own. Returns 0 after the last. */
static int64_t next_edge(int64_t edge, int64_t extent)
{
    return edge >= least(extent, MAX_BOX_EDGE) ? 0 : least(2 * edge, extent);
}

bool stencil_choose_layout(const struct target *target, const struct kernel *kernel, int width,
                           struct stencil_layout *layout)
{
    struct stencil_layout trial = {0};
    *layout = trial;
    if (!choose_loops(kernel, trial.loop))
        return false;
    int64_t planes = along_box(&trial, kernel->loops.extent, BOX_Z, 1);
    int64_t rows = along_box(&trial, kernel->loops.extent, BOX_Y, 1);
    int64_t columns = round_up(kernel->loops.extent[trial.loop[BOX_X]], width);
    double best = INFINITY, redundancy = INFINITY;
    for (int64_t x = least(16, columns); x; x = next_edge(x, columns))
        for (int64_t y = 1; y; y = next_edge(y, rows))
            for (int64_t z = 1; z && x * y * z <= MAX_BOX_EDGE; z = next_edge(z, planes)) {
                struct stencil_stage last = {kernel, {z, y, x}, .patch_width = width};
                double cost = lay_out(target, &trial, last);
                redundancy = cost < INFINITY ? fmin(redundancy, trial.redundancy) : redundancy;
                if (cost < best) {
                    best = cost;
                    *layout = trial;
                }
            }
    for (int i = 0; i < layout->stage_count; i++)
        if (!layout->stages[i].kernel->tiles.count)
            choose_loading_patch(&layout->stages[i]);
    layout->redundancy = redundancy;
    return best < INFINITY;
}

double stencil_redundancy(const struct target *target, const struct kernel *kernel)
{
    /* Stores may narrow the vectors, and so change the patches. Leave room for that. */
    struct target smaller = *target;
    smaller.shared_bytes = target->shared_bytes * 15 / 16;
    struct stencil_layout layout;
    bool fits = stencil_choose_layout(&smaller, kernel, tile_read_width(kernel), &layout);
    return fits ? layout.redundancy : INFINITY;
}
