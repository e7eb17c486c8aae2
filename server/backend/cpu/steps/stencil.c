#include "server/backend/cpu/steps/stencil.h"

#include <math.h>

#include "server/backend/cpu/interpreter/interpret.h"
#include "server/backend/cpu/interpreter/regions.h"
#include "server/backend/cpu/steps/windows.h"

enum {
    BOX_POINTS = 8192,
    /* A box with a wide halo grows further, until its tiles have this many points. */
    WIDE_TILE_POINTS = 1 << 16,
    MAX_TILE_POINTS = 1 << 20,
    ROW_COST = 48, /* in points: of starting a row, in memory and in the interpreter */
    BLOCK_POINTS = 768,
    CHUNK_BOXES = 4,
};

/* A box stops growing once its tiles have no more than this many points for each of its own. */
#define LOW_REDUNDANCY 1.5

/* A window that is combined into a tile of its own, before its stage is interpreted. */
struct combined_window {
    struct window_job job;       /* without its box and pointers */
    int samples, result, spares; /* the numbers of tiles */
};

struct stencil_phase {
    struct extents whole; /* the stage's loops, which are longer by its halo */
    LIST(struct combined_window) windows;
    LIST(struct mapped_region) regions;
};

struct prepared_stencil {
    struct extents whole, box;
    /* Every tile has the extents of the largest, so that they all have these strides. */
    int64_t stride[MAX_RANK];
    LIST(struct stencil_phase) phases; /* a tile follows its own tiles, and the last stores */
    int tile_count;
    size_t element_bytes; /* the largest in any tile */

    int64_t boxes;
    int threads;
    size_t register_bytes, tile_bytes, thread_bytes;
    struct {
        size_t state, registers, spares, tiles;
    } at;
};

/* ---- Boxes ---- */

static struct extents extents_of(const struct shape *loops)
{
    struct extents extents = {.rank = loops->rank};
    for (int a = 0; a < loops->rank; a++)
        extents.count[a] = loops->extent[loops->rank - 1 - a];
    return extents;
}

/* Along each loop, the extent of the longest tile. */
static struct shape longest_loops(const struct kernel *kernel)
{
    struct shape longest = kernel->loops;
    for (int i = 0; i < kernel->tiles.count; i++) {
        struct shape tile = longest_loops(kernel->tiles.items[i]);
        for (int loop = 0; loop < longest.rank; loop++)
            longest.extent[loop] = most(longest.extent[loop], tile.extent[loop]);
    }
    return longest;
}

/* The box, with the halo by which `longer` exceeds `whole`. */
static struct extents with_halo(struct extents box, const struct extents *whole,
                                const struct extents *longer)
{
    for (int a = 0; a < box.rank; a++)
        box.count[a] += longer->count[a] - whole->count[a];
    return box;
}

struct box_choice {
    struct extents box, tile;
};

static double redundancy(const struct box_choice *choice, int row_cost)
{
    double ratio = 1;
    for (int a = 0; a < choice->box.rank; a++)
        ratio *=
            (double)(choice->tile.count[a] + (a ? 0 : row_cost)) / (double)choice->box.count[a];
    return ratio;
}

/* From a single point, doubles the box along whichever axis saves the most. */
static struct box_choice choose_box(const struct kernel *kernel)
{
    struct shape loops = longest_loops(kernel);
    struct extents whole = extents_of(&kernel->loops), longest = extents_of(&loops);
    struct box_choice choice = {.box.rank = whole.rank};
    for (int a = 0; a < whole.rank; a++)
        choice.box.count[a] = 1;
    choice.tile = with_halo(choice.box, &whole, &longest);
    while (extents_points(&choice.box) < BOX_POINTS ||
           (redundancy(&choice, 0) > LOW_REDUNDANCY &&
            extents_points(&choice.tile) < WIDE_TILE_POINTS)) {
        struct box_choice best = choice;
        for (int a = whole.rank - 1; a >= 0; a--) {
            struct box_choice grown = choice;
            grown.box.count[a] = least(2 * choice.box.count[a], whole.count[a]);
            grown.tile = with_halo(grown.box, &whole, &longest);
            if (grown.box.count[a] > choice.box.count[a] &&
                redundancy(&grown, ROW_COST) <= redundancy(&best, ROW_COST))
                best = grown;
        }
        if (extents_points(&best.box) == extents_points(&choice.box))
            break;
        choice = best;
    }
    return choice;
}

double cpu_stencil_redundancy(const struct target *target, const struct kernel *kernel)
{
    (void)target;
    struct box_choice choice = choose_box(kernel);
    return extents_points(&choice.tile) > MAX_TILE_POINTS ? INFINITY : redundancy(&choice, 0);
}

/* ---- Phases ---- */

/* Blocks are whole rows of the region's part of a box, or equal parts of one. */
static void choose_block(struct loop_tiling *tiling, const struct extents *region)
{
    int rank = tiling->block.rank = region->rank;
    int64_t extents[MAX_RANK] = {0};
    for (int64_t a = 0, room = BLOCK_POINTS; a < rank; room /= tiling->block.count[a++]) {
        extents[a] = least(tiling->tile.count[a], region->count[a]);
        tiling->block.count[a] = divide_up(extents[a], divide_up(extents[a], room));
    }
    tiling->moving_axis = 0;
    while (tiling->moving_axis < rank - 1 &&
           tiling->block.count[tiling->moving_axis] == extents[tiling->moving_axis])
        tiling->moving_axis++;
}

/* The stage fills the tile `result`, unless that is NONE. */
static void add_regions(struct stencil_phase *phase, const struct prepared_stencil *stencil,
                        struct preparation *preparation, const struct kernel *kernel,
                        const struct stage *stage, int result)
{
    struct arena *arena = preparation->arena;
    struct loop_tiling tiling = {.whole = phase->whole,
                                 .tile = with_halo(stencil->box, &stencil->whole, &phase->whole),
                                 .transform_axis = NONE,
                                 .folded_axis = NONE};
    for (int a = 0; a < tiling.whole.rank; a++)
        tiling.loop[a] = tiling.whole.rank - 1 - a;
    struct bytecode_source source = {preparation->plan, kernel, &tiling, stencil->stride, result};
    stage_regions regions = regions_split(arena, &kernel->loops, stage, result != NONE);
    for (int r = 0; r < regions.count; r++) {
        struct loop_range range = region_range(&regions.items[r], &tiling);
        choose_block(&tiling, &range.extents);
        list_push(arena, &phase->regions,
                  {range, tiling.block, bytecode_compile(arena, &source, &regions.items[r].stage)});
    }
}

static void use_tiles(struct prepared_stencil *stencil, int count, enum scalar type)
{
    stencil->tile_count = (int)most(stencil->tile_count, count);
    stencil->element_bytes =
        (size_t)most((int64_t)stencil->element_bytes, (int64_t)dtypes[scalar_dtype(type)].size);
}

/* Adds the phases of the kernel's tiles, and then its own, which fills the tile `result` unless
 * that is NONE. They may use the tiles after that one. */
static void add_phases(struct prepared_stencil *stencil, struct preparation *preparation,
                       const struct kernel *kernel, int result)
{
    struct arena *arena = preparation->arena;
    int first = result + 1, next = first + kernel->tiles.count;
    for (int i = 0; i < kernel->tiles.count; i++) {
        add_phases(stencil, preparation, kernel->tiles.items[i], first + i);
        use_tiles(stencil, next, tile_type(kernel->tiles.items[i]));
    }

    /* In this copy of the stage, every window is one element of a thread's tile. */
    struct stencil_phase phase = {.whole = extents_of(&kernel->loops)};
    struct stage *stage = arena_copy(arena, kernel->stages, sizeof *stage);
    struct instruction *code = stage->code.items =
        arena_copy(arena, stage->code.items, stage->code.count * sizeof *code);
    for (int i = 0; i < stage->code.count; i++) {
        if (code[i].opcode != OP_WINDOW)
            continue;
        const struct tile_window *window = code[i].window;
        struct tile_window *read = arena_copy(arena, window, sizeof *window);
        code[i].window = read;
        read->tile += first;
        if (window_is_one_element(window))
            continue;
        bool is_all = result != NONE && stage->code.count == 1;
        struct combined_window combined = {.job = {preparation->isa, window,
                                                   tile_type(kernel->tiles.items[window->tile]),
                                                   code[i].type, .stride = stencil->stride},
                                           .samples = read->tile,
                                           .result = is_all ? result : next++};
        combined.spares = next;
        use_tiles(stencil, next + window_spare_tiles(window), code[i].type);
        list_push(arena, &phase.windows, combined);
        *read = (struct tile_window){.tile = combined.result};
        if (is_all) { /* nothing is left to interpret */
            stage->code.count = 0;
            result = NONE;
        }
    }
    add_regions(&phase, stencil, preparation, kernel, stage, result);
    list_push(arena, &stencil->phases, phase);
}

const struct prepared_stencil *stencil_prepare(struct preparation *preparation,
                                               const struct kernel *kernel)
{
    struct prepared_stencil *stencil = arena_new(preparation->arena, struct prepared_stencil, 1);
    struct box_choice choice = choose_box(kernel);
    stencil->whole = extents_of(&kernel->loops);
    stencil->box = choice.box;
    extents_dense_strides(&choice.tile, stencil->stride);
    add_phases(stencil, preparation, kernel, NONE);

    int64_t registers = 0, state_bytes = 0;
    for (int i = 0; i < stencil->phases.count; i++) {
        for (int r = 0; r < stencil->phases.items[i].regions.count; r++) {
            const struct bytecode *bytecode = &stencil->phases.items[i].regions.items[r].bytecode;
            registers = most(registers, bytecode->register_count);
            state_bytes = most(state_bytes, (int64_t)interpret_state_bytes(bytecode));
        }
    }
    size_t *total = &stencil->thread_bytes, one = register_bytes(BLOCK_POINTS);
    stencil->register_bytes = one;
    stencil->tile_bytes = array_padded(extents_points(&choice.tile) * stencil->element_bytes);
    stencil->at.state = reserve(total, (size_t)state_bytes);
    stencil->at.registers = reserve(total, registers * one);
    stencil->at.spares = reserve(total, VM_SPARES * one);
    stencil->at.tiles = reserve(total, stencil->tile_count * stencil->tile_bytes);
    stencil->boxes = range_count(&stencil->whole, &stencil->box, ~0U);
    stencil->threads = thread_pool_width(preparation->pool, divide_up(stencil->boxes, CHUNK_BOXES));
    need_workspace(preparation, (size_t)stencil->threads * stencil->thread_bytes);
    return stencil;
}

/* ---- Running ---- */

struct stencil_context {
    const struct prepared_stencil *stencil;
    const struct execution *execution;
};

static void combine_window(const struct vm *vm, const struct combined_window *window,
                           const struct extents *box)
{
    struct window_job job = window->job;
    job.box = *box;
    job.samples = vm_tile(vm, window->samples);
    job.weights = job.window->weights == NONE ? NULL : vm->buffers[job.window->weights];
    job.result = vm_tile(vm, window->result);
    for (int i = 0; i < window_spare_tiles(job.window); i++)
        job.spares[i] = vm_tile(vm, window->spares + i);
    window_combine(&job);
}

static void run_box(const struct prepared_stencil *stencil, struct vm *vm, char *memory,
                    const struct loop_range *box)
{
    vm->tile_start = 0;
    for (int a = 0; a < box->extents.rank; a++)
        vm->tile_start += stencil->stride[a] * box->origin[a];
    for (int i = 0; i < stencil->phases.count; i++) {
        const struct stencil_phase *phase = &stencil->phases.items[i];
        struct loop_range range = *box;
        range.extents = with_halo(box->extents, &stencil->whole, &phase->whole);
        for (int w = 0; w < phase->windows.count; w++)
            combine_window(vm, &phase->windows.items[w], &range.extents);
        for (int r = 0; r < phase->regions.count; r++)
            interpret_region(vm, &phase->regions.items[r], &range, memory + stencil->at.state,
                             NULL);
    }
}

static void run_chunk(void *context, int64_t chunk, int number)
{
    const struct stencil_context *run = context;
    const struct prepared_stencil *stencil = run->stencil;
    char *memory = run->execution->workspace + (size_t)number * stencil->thread_bytes;
    struct vm vm = vm_new(run->execution, stencil->whole.rank, memory + stencil->at.registers,
                          memory + stencil->at.spares, stencil->register_bytes);
    vm.tiles = memory + stencil->at.tiles;
    vm.tile_bytes = stencil->tile_bytes;
    struct loop_range whole = {.extents = stencil->whole}, box;
    int64_t end = least((chunk + 1) * CHUNK_BOXES, stencil->boxes);
    for (int64_t i = chunk * CHUNK_BOXES; i < end && !is_cancelled(run->execution->cancelled);
         i++) {
        range_seek(&box, &whole, &stencil->box, ~0U, i);
        run_box(stencil, &vm, memory, &box);
    }
    vm.isa->store_fence();
}

void stencil_run(const struct prepared_stencil *stencil, const struct execution *execution)
{
    struct stencil_context run = {stencil, execution};
    parallel_for(execution, run_chunk, &run, divide_up(stencil->boxes, CHUNK_BOXES),
                 stencil->threads);
}
