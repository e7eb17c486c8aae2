#include "server/backend/cpu/steps/fused_kernel.h"

#include <string.h>

#include "server/backend/cpu/interpreter/interpret.h"
#include "server/backend/cpu/interpreter/reduce.h"
#include "server/backend/cpu/interpreter/regions.h"
#include "server/backend/cpu/steps/fft/fft.h"

/* In a kernel with reductions: the last stage, and the tail. */
enum { REDUCED_STAGE, TAIL, BYTECODE_COUNT };

struct fused_kernel {
    const struct kernel *kernel;
    struct loop_tiling tiling;
    LIST(struct mapped_region) regions[MAX_TRANSFORMS + 1]; /* of the other stages */
    struct bytecode bytecodes[BYTECODE_COUNT];
    const struct cpu_fft *transforms[MAX_TRANSFORMS];
    /* For each stage: the strides of an FFT's tiles, in that stage's elements, which may be real;
     * and the extent of its lines. */
    int64_t tile_stride[MAX_TRANSFORMS + 1][MAX_RANK], line_length[MAX_TRANSFORMS + 1];
    struct combiner *combiners;
    /* A column is the blocks of a group that are reduced to the same results. Each column has
     * its own accumulators. */
    int64_t columns;
    int levels; /* of an accumulator */

    int64_t chunk_count;
    int threads;
    /* The workspace has this many bytes for each thread, followed by the splits' partial
     * results. */
    size_t thread_bytes;
    size_t register_bytes, tile_bytes;
    struct {
        /* Offsets within a thread's part of the workspace. */
        size_t registers, spares, states[BYTECODE_COUNT], region_state, tiles, reduced,
            reduce_spares, levels;
    } at;
};

static size_t partial_bytes(const struct fused_kernel *fused, int64_t sets)
{
    return (size_t)(sets * fused->columns * fused->kernel->reductions.count) * PARTIAL_REGISTERS *
           partial_register_bytes(&fused->tiling);
}

/* The most that any of the kernel's bytecodes needs. */
struct vm_needs {
    int64_t registers, register_bytes, state_bytes;
};

static void add_needs(struct vm_needs *needs, const struct bytecode *bytecode,
                      const struct extents *block)
{
    int64_t lanes = whole_vectors((int)extents_points(block));
    needs->registers = most(needs->registers, bytecode->register_count);
    needs->register_bytes = most(needs->register_bytes, lanes * (int64_t)bytecode->lane_bytes);
    needs->state_bytes = most(needs->state_bytes, (int64_t)interpret_state_bytes(bytecode));
}

static void lay_out(struct fused_kernel *fused)
{
    size_t *total = &fused->thread_bytes;
    int reductions = fused->kernel->reductions.count;
    struct vm_needs needs = {0};
    struct extents lanes = fused->tiling.block;
    if (fused->tiling.folds_in_place)
        extents_after_fold(&lanes, &fused->tiling.block, &fused->tiling);
    for (int s = 0; reductions > 0 && s < BYTECODE_COUNT; s++) {
        add_needs(&needs, &fused->bytecodes[s], &lanes);
        fused->at.states[s] = reserve(total, interpret_state_bytes(&fused->bytecodes[s]));
    }
    for (int s = 0; s <= fused->kernel->transform_count; s++)
        for (int r = 0; r < fused->regions[s].count; r++)
            add_needs(&needs, &fused->regions[s].items[r].bytecode,
                      &fused->regions[s].items[r].block);
    size_t one = fused->register_bytes = (size_t)needs.register_bytes;
    fused->at.region_state = reserve(total, (size_t)needs.state_bytes);
    fused->at.registers = reserve(total, (size_t)needs.registers * one);
    fused->at.spares = reserve(total, VM_SPARES * one);
    fused->at.tiles = reserve(total, 2 * fused->tile_bytes);
    fused->at.reduced = reserve(total, (size_t)reductions * sizeof(struct vreg));
    fused->at.reduce_spares = reserve(
        total, reductions ? REDUCE_SPARE_REGISTERS * partial_register_bytes(&fused->tiling) : 0);
    fused->at.levels = reserve(total, partial_bytes(fused, fused->levels));
}

static void prepare_transforms(struct fused_kernel *fused, struct preparation *preparation)
{
    const struct kernel *kernel = fused->kernel;
    int64_t stride[MAX_RANK], span = cpu_fft_layout(kernel, &fused->tiling, stride);
    fused->tile_bytes =
        array_padded((size_t)span * dtypes[scalar_dtype(kernel->transform_type)].size);
    for (int t = 0; t < kernel->transform_count; t++)
        fused->transforms[t] = cpu_fft_prepare(preparation, kernel, t, &fused->tiling);
    for (int s = 0; s <= kernel->transform_count; s++) {
        for (int a = 0; a < fused->tiling.tile.rank; a++) {
            bool in_reals = kernel_stage_is_real(kernel, s) && a != fused->tiling.transform_axis;
            fused->tile_stride[s][a] = in_reals ? 2 * stride[a] : stride[a];
        }
        fused->line_length[s] =
            kernel_stage_loops(kernel, &kernel->stages[s]).extent[kernel->transform_loop];
    }
}

static void prepare_regions(struct fused_kernel *fused, struct preparation *preparation, int stage)
{
    struct arena *arena = preparation->arena;
    const struct kernel *kernel = fused->kernel;
    bool feeds_transform = stage < kernel->transform_count;
    struct shape loops = kernel_stage_loops(kernel, &kernel->stages[stage]);
    struct loop_tiling fitted = fused->tiling;
    int along = fitted.transform_axis;
    if (along != NONE)
        fitted.whole.count[along] = fitted.tile.count[along] = fused->line_length[stage];
    stage_regions regions = regions_split(arena, &loops, &kernel->stages[stage], feeds_transform);
    for (int r = 0; r < regions.count; r++) {
        const struct stage_region *region = &regions.items[r];
        struct loop_range range = region_range(region, &fitted);
        struct loop_tiling tiling =
            tiling_for_stage(arena, preparation->plan, &fitted, &region->stage, &range.extents);
        struct bytecode_source source = {preparation->plan, kernel, &tiling,
                                         fused->tile_stride[stage],
                                         feeds_transform ? FFT_INPUT_TILE : NONE};
        list_push(arena, &fused->regions[stage],
                  {range, tiling.block, bytecode_compile(arena, &source, &region->stage)});
    }
}

static void prepare_reductions(struct fused_kernel *fused, struct preparation *preparation)
{
    const struct kernel *kernel = fused->kernel;
    const struct loop_tiling *tiling = &fused->tiling;
    fused->combiners = arena_new(preparation->arena, struct combiner, kernel->reductions.count);
    for (int r = 0; r < kernel->reductions.count; r++)
        fused->combiners[r] = combiner_find(preparation->isa, tiling, &kernel->reductions.items[r],
                                            kernel_last_stage(kernel));
    fused->columns = range_count(&tiling->tile, &tiling->block, ~tiling->reduced);
    int64_t blocks =
        tiling->split_tiles * range_count(&tiling->tile, &tiling->block, tiling->reduced);
    while (most(blocks, tiling->splits) >> fused->levels)
        fused->levels++;
    struct bytecode_source source = {preparation->plan, kernel, tiling,
                                     fused->tile_stride[kernel->transform_count], NONE};
    fused->bytecodes[REDUCED_STAGE] =
        bytecode_compile(preparation->arena, &source, kernel_last_stage(kernel));
    fused->bytecodes[TAIL] = bytecode_compile(preparation->arena, &source, &kernel->tail);
}

/* Code that only streams memory has large blocks, and so takes much workspace for each thread. It
 * gains little from more threads than keep that to a quarter of its data. */
static int64_t most_threads(const struct fused_kernel *fused)
{
    enum { LARGE_REGISTER_BYTES = 1 << 14 };
    if (fused->kernel->transform_count > 0 || fused->register_bytes < LARGE_REGISTER_BYTES)
        return fused->chunk_count;
    int64_t blocks = shape_count(&fused->kernel->loops) / extents_points(&fused->tiling.block);
    int64_t per_thread =
        divide_up(4 * (int64_t)fused->thread_bytes, (int64_t)fused->register_bytes);
    return least(fused->chunk_count, most(2, blocks / per_thread));
}

const struct fused_kernel *fused_kernel_prepare(struct preparation *preparation,
                                                const struct kernel *kernel)
{
    struct arena *arena = preparation->arena;
    struct fused_kernel *fused = arena_new(arena, struct fused_kernel, 1);
    const struct loop_tiling *tiling = &fused->tiling;
    fused->kernel = kernel;
    fused->tiling = tiling_choose(arena, preparation->plan, kernel);
    if (kernel->transform_count > 0)
        prepare_transforms(fused, preparation);
    for (int s = 0; s < kernel->transform_count; s++)
        prepare_regions(fused, preparation, s);
    if (kernel->reductions.count > 0)
        prepare_reductions(fused, preparation);
    else
        prepare_regions(fused, preparation, kernel->transform_count);
    lay_out(fused);
    fused->chunk_count = divide_up(tiling->groups, tiling->chunk_groups) * tiling->splits;
    fused->threads = thread_pool_width(preparation->pool, most_threads(fused));
    need_workspace(preparation,
                   (size_t)fused->threads * fused->thread_bytes +
                       (tiling->splits > 1 ? partial_bytes(fused, fused->chunk_count) : 0));
    return fused;
}

/* ---- Running ---- */

struct kernel_context {
    const struct fused_kernel *fused;
    const struct execution *execution;
};

struct kernel_thread {
    const struct fused_kernel *fused;
    const struct execution *execution;
    char *memory;
    struct vm vm;
    struct vm_value *values[BYTECODE_COUNT];
    struct loop_range whole, tile;
};

static void start_thread(struct kernel_thread *thread, const struct kernel_context *run, int number)
{
    const struct fused_kernel *fused = run->fused;
    const struct execution *execution = run->execution;
    char *memory = execution->workspace + (size_t)number * fused->thread_bytes;
    *thread = (struct kernel_thread){
        .fused = fused,
        .execution = execution,
        .memory = memory,
        .vm = vm_new(execution, fused->tiling.whole.rank, memory + fused->at.registers,
                     memory + fused->at.spares, fused->register_bytes),
        .whole.extents = fused->tiling.whole,
    };
    thread->vm.tiles = memory + fused->at.tiles;
    thread->vm.tile_bytes = fused->tile_bytes;
    for (int s = 0; s < BYTECODE_COUNT; s++)
        thread->values[s] =
            interpret_start(&thread->vm, &fused->bytecodes[s], memory + fused->at.states[s]);
}

static struct pairwise_accumulator accumulator_of(const struct kernel_thread *thread,
                                                  int64_t column, int reduction)
{
    const struct fused_kernel *fused = thread->fused;
    size_t number = (size_t)column * fused->kernel->reductions.count + reduction;
    return (struct pairwise_accumulator){&thread->vm, &fused->combiners[reduction],
                                         thread->memory + fused->at.reduce_spares,
                                         thread->memory + fused->at.levels +
                                             number * fused->levels * PARTIAL_REGISTERS *
                                                 fused->combiners[reduction].register_bytes};
}

static struct partial split_result(const struct kernel_thread *thread, int64_t chunk,
                                   int64_t column, int reduction)
{
    const struct fused_kernel *fused = thread->fused;
    return partial_at(&fused->combiners[reduction],
                      thread->execution->workspace + (size_t)fused->threads * fused->thread_bytes,
                      (chunk * fused->columns + column) * fused->kernel->reductions.count +
                          reduction);
}

/* Moves the vm's block to a column of the tile, and gives the extents of that column's
 * accumulators. */
static void enter_column(struct kernel_thread *thread, int64_t column, struct extents *extents)
{
    const struct loop_tiling *tiling = &thread->fused->tiling;
    struct loop_range *block = &thread->vm.block;
    range_seek(block, &thread->tile, &tiling->block, ~tiling->reduced, column);
    extents_after_fold(extents, &tiling->block, tiling);
    for (int a = 0; a < extents->rank; a++) {
        if (tiling->reduced >> a & 1)
            block->extents.count[a] = 1;
        else
            extents->count[a] = block->extents.count[a];
    }
    vm_enter_block(&thread->vm);
}

static int64_t column_count(const struct kernel_thread *thread)
{
    const struct loop_tiling *tiling = &thread->fused->tiling;
    return range_count(&thread->tile.extents, &tiling->block, ~tiling->reduced);
}

/* Fits the tile to a stage of a kernel with FFTs. */
static void enter_stage(struct kernel_thread *thread, int stage)
{
    const struct fused_kernel *fused = thread->fused;
    thread->tile.extents.count[fused->tiling.transform_axis] = fused->line_length[stage];
    thread->vm.tile_start = 0;
    for (int a = 0; a < thread->tile.extents.rank; a++)
        thread->vm.tile_start += fused->tile_stride[stage][a] * thread->tile.origin[a];
}

static void map_tile(struct kernel_thread *thread, int stage)
{
    const struct fused_kernel *fused = thread->fused;
    for (int r = 0; r < fused->regions[stage].count; r++)
        interpret_region(&thread->vm, &fused->regions[stage].items[r], &thread->tile,
                         thread->memory + fused->at.region_state, thread->execution->cancelled);
}

/* Runs the last stage on a tile, and accumulates it. `before` is how many blocks each column has
 * accumulated so far, and the new number is returned. */
static int64_t reduce_tile(struct kernel_thread *thread, int64_t before)
{
    const struct fused_kernel *fused = thread->fused;
    const struct loop_tiling *tiling = &fused->tiling;
    struct loop_range *block = &thread->vm.block;
    int64_t added = before;
    for (int64_t column = 0, columns = column_count(thread); column < columns; column++) {
        struct extents extents;
        enter_column(thread, column, &extents);
        int count = (int)extents_points(&extents);
        added = before;
        range_seek(block, &thread->tile, &tiling->block, tiling->reduced, 0);
        do {
            vm_enter_block(&thread->vm);
            interpret_block(&thread->vm, &fused->bytecodes[REDUCED_STAGE],
                            thread->values[REDUCED_STAGE]);
            for (int r = 0; r < fused->kernel->reductions.count; r++) {
                struct pairwise_accumulator accumulator = accumulator_of(thread, column, r);
                accumulator_add_block(&accumulator, thread->values[REDUCED_STAGE], &extents, count,
                                      added);
            }
            added++;
        } while (range_next(block, &thread->tile, &tiling->block, tiling->reduced));
    }
    return added;
}

static void transform_tile(struct kernel_thread *thread)
{
    const struct fused_kernel *fused = thread->fused;
    struct vm *vm = &thread->vm;
    /* FFTW also transforms the unused rows of a partial tile. Stale data there could hold
     * subnormals, which are slow. */
    if (extents_points(&thread->tile.extents) < extents_points(&fused->tiling.tile))
        memset(vm_tile(vm, FFT_INPUT_TILE), 0, fused->tile_bytes);
    for (int t = 0; t < fused->kernel->transform_count; t++) {
        enter_stage(thread, t);
        map_tile(thread, t);
        cpu_fft_run(fused->transforms[t], vm_tile(vm, FFT_INPUT_TILE), vm_tile(vm, FFT_OUTPUT_TILE),
                    thread->execution->cancelled);
    }
    enter_stage(thread, fused->kernel->transform_count);
}

/* Finishes a column's reductions after `added` partials laid out as `extents`, and runs the
 * tail. */
static void run_tail(struct kernel_thread *thread, int64_t column, int64_t added,
                     const struct extents *extents)
{
    const struct fused_kernel *fused = thread->fused;
    struct vreg *reduced = (struct vreg *)(thread->memory + fused->at.reduced);
    for (int r = 0; r < fused->kernel->reductions.count; r++) {
        struct pairwise_accumulator accumulator = accumulator_of(thread, column, r);
        reduced[r] = accumulator_finish(&accumulator, added, extents, fused->tiling.reduced)
                         .reg[fused->combiners[r].width - 1];
    }
    thread->vm.reduced = reduced;
    interpret_block(&thread->vm, &fused->bytecodes[TAIL], thread->values[TAIL]);
}

static void keep_split(struct kernel_thread *thread, int64_t chunk, int64_t column, int64_t added,
                       const struct extents *extents)
{
    const struct fused_kernel *fused = thread->fused;
    for (int r = 0; r < fused->kernel->reductions.count; r++) {
        struct pairwise_accumulator accumulator = accumulator_of(thread, column, r);
        struct partial kept = split_result(thread, chunk, column, r);
        struct partial result =
            accumulator_finish(&accumulator, added, extents, fused->tiling.reduced);
        partial_copy(accumulator.combiner, &kept, &result, thread->vm.count);
    }
}

static void run_split(struct kernel_thread *thread, int64_t group, int64_t split)
{
    const struct fused_kernel *fused = thread->fused;
    const struct loop_tiling *tiling = &fused->tiling;
    range_seek(&thread->tile, &thread->whole, &tiling->tile, ~tiling->reduced, group);
    int64_t first = split * tiling->split_tiles, added = 0;
    for (int64_t p = first; p < least(first + tiling->split_tiles, tiling->group_tiles); p++) {
        if (is_cancelled(thread->execution->cancelled))
            return;
        range_seek(&thread->tile, &thread->whole, &tiling->tile, tiling->reduced, p);
        if (fused->kernel->transform_count > 0)
            transform_tile(thread);
        if (fused->kernel->reductions.count > 0)
            added = reduce_tile(thread, added);
        else
            map_tile(thread, fused->kernel->transform_count);
    }
    if (fused->kernel->reductions.count == 0)
        return;
    for (int64_t column = 0; column < column_count(thread); column++) {
        struct extents extents;
        enter_column(thread, column, &extents);
        if (tiling->splits > 1)
            keep_split(thread, group * tiling->splits + split, column, added, &extents);
        else
            run_tail(thread, column, added, &extents);
    }
}

static void run_chunk(void *context, int64_t chunk, int number)
{
    struct kernel_thread thread;
    start_thread(&thread, context, number);
    const struct loop_tiling *tiling = &thread.fused->tiling;
    int64_t first = chunk / tiling->splits * tiling->chunk_groups;
    int64_t end = least(first + tiling->chunk_groups, tiling->groups);
    for (int64_t group = first; group < end && !is_cancelled(thread.execution->cancelled); group++)
        run_split(&thread, group, chunk % tiling->splits);
    thread.vm.isa->store_fence();
}

/* Combines the partial results of a group's splits, always in the same order, and runs the tail. */
static void combine_splits(void *context, int64_t group, int number)
{
    struct kernel_thread thread;
    start_thread(&thread, context, number);
    const struct loop_tiling *tiling = &thread.fused->tiling;
    range_seek(&thread.tile, &thread.whole, &tiling->tile, ~tiling->reduced, group);
    for (int64_t column = 0; column < column_count(&thread); column++) {
        struct extents extents;
        enter_column(&thread, column, &extents);
        for (int r = 0; r < thread.fused->kernel->reductions.count; r++) {
            struct pairwise_accumulator accumulator = accumulator_of(&thread, column, r);
            for (int64_t split = 0; split < tiling->splits; split++) {
                struct partial result =
                    split_result(&thread, group * tiling->splits + split, column, r);
                accumulator_add(&accumulator, &result, thread.vm.count, split);
            }
        }
        run_tail(&thread, column, tiling->splits, &thread.vm.block.extents);
    }
    thread.vm.isa->store_fence();
}

void fused_kernel_run(const struct fused_kernel *fused, const struct execution *execution)
{
    struct kernel_context run = {fused, execution};
    parallel_for(execution, run_chunk, &run, fused->chunk_count, fused->threads);
    if (fused->tiling.splits > 1)
        parallel_for(execution, combine_splits, &run, fused->tiling.groups, 1);
}
