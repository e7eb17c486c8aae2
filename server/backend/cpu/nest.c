#include "server/backend/cpu/nest.h"

#include <string.h>

#include "server/backend/cpu/interpret.h"
#include "server/backend/cpu/reduce.h"
#include "server/backend/cpu/transform.h"

enum { TAIL = MAX_TRANSFORMS + 1, SCRIPT_COUNT };

struct nest {
    const struct kernel *kernel;
    struct tiling tiling;
    struct script scripts[SCRIPT_COUNT];
    const struct transform *transforms[MAX_TRANSFORMS];
    int64_t panel_stride[MAX_RANK];
    struct combiner *combiners;
    /* A column is the blocks of a pile that are reduced to the same results. */
    int64_t columns;
    int levels; /* of an accumulator */

    int64_t tasks;
    int workers;
    /* The workspace is this much for each worker, and then the results of the chunks. */
    size_t worker_bytes;
    size_t register_bytes, panel_bytes;
    struct {
        size_t registers, spares, states[SCRIPT_COUNT], panels, reduced, reduce_spares, levels;
    } at;
};

/* Registers for frame.spare, staging, places and flags. */
enum { FRAME_SPARES = 4 };

static size_t partial_bytes(const struct nest *nest, int64_t sets)
{
    return (size_t)(sets * nest->columns * nest->kernel->reductions.count) * PARTIAL_REGISTERS *
           nest->register_bytes;
}

static void lay_out(struct nest *nest)
{
    size_t *total = &nest->worker_bytes, one = nest->register_bytes;
    int64_t registers = 0;
    for (int s = 0; s < SCRIPT_COUNT; s++) {
        registers = most(registers, nest->scripts[s].register_count);
        nest->at.states[s] = reserve(total, interpret_state_bytes(&nest->scripts[s]));
    }
    nest->at.registers = reserve(total, (size_t)registers * one);
    nest->at.spares = reserve(total, FRAME_SPARES * one);
    nest->at.panels = reserve(total, 2 * nest->panel_bytes);
    int reductions = nest->kernel->reductions.count;
    nest->at.reduced = reserve(total, (size_t)reductions * sizeof(struct lanes));
    nest->at.reduce_spares = reserve(total, reductions ? REDUCE_SPARE_REGISTERS * one : 0);
    nest->at.levels = reserve(total, partial_bytes(nest, nest->levels));
}

static void prepare_transforms(struct nest *nest, struct preparation *preparation)
{
    const struct kernel *kernel = nest->kernel;
    int64_t span = transform_layout(&nest->tiling, nest->panel_stride);
    nest->panel_bytes =
        array_padded((size_t)span * dtypes[scalar_dtype(kernel->transform_type)].size);
    for (int t = 0; t < kernel->transform_count; t++)
        nest->transforms[t] = transform_prepare(preparation, &nest->tiling, nest->panel_stride,
                                                kernel->transform_type, kernel->inverse[t]);
}

static void prepare_reductions(struct nest *nest, struct preparation *preparation)
{
    const struct kernel *kernel = nest->kernel;
    const struct tiling *tiling = &nest->tiling;
    nest->combiners = arena_new(preparation->arena, struct combiner, kernel->reductions.count);
    for (int r = 0; r < kernel->reductions.count; r++)
        nest->combiners[r] = combiner_find(preparation->isa, &kernel->reductions.items[r],
                                           kernel_last_stage(kernel));
    nest->columns = tile_count(&tiling->panel, &tiling->block, ~tiling->reduced);
    int64_t blocks =
        tiling->chunk_panels * tile_count(&tiling->panel, &tiling->block, tiling->reduced);
    while (most(blocks, tiling->chunks) >> nest->levels)
        nest->levels++;
}

const struct nest *nest_prepare(struct preparation *preparation, const struct kernel *kernel)
{
    struct arena *arena = preparation->arena;
    struct nest *nest = arena_new(arena, struct nest, 1);
    const struct tiling *tiling = &nest->tiling;
    nest->kernel = kernel;
    nest->tiling = tiling_choose(arena, preparation->plan, kernel);
    if (kernel->transform_count > 0)
        prepare_transforms(nest, preparation);
    prepare_reductions(nest, preparation);
    struct script_source source = {preparation->plan, kernel, tiling, nest->panel_stride};
    for (int s = 0; s <= kernel->transform_count; s++)
        nest->scripts[s] = script_compile(arena, &source, &kernel->stages[s]);
    nest->scripts[TAIL] = script_compile(arena, &source, &kernel->tail);

    nest->register_bytes = register_bytes((int)box_points(&tiling->block));
    lay_out(nest);
    nest->tasks = divide_up(tiling->piles, tiling->task_piles) * tiling->chunks;
    nest->workers = crew_workers(preparation->crew, nest->tasks);
    need_workspace(preparation, (size_t)nest->workers * nest->worker_bytes +
                                    (tiling->chunks > 1 ? partial_bytes(nest, nest->tasks) : 0));
    return nest;
}

/* ---- Running ---- */

struct job {
    const struct nest *nest;
    const struct execution *execution;
};

struct worker {
    const struct nest *nest;
    const struct execution *execution;
    char *memory;
    struct frame frame;
    struct slot *values[SCRIPT_COUNT];
    struct tile whole, panel;
};

static void start_worker(struct worker *worker, const struct job *job, int number)
{
    const struct nest *nest = job->nest;
    const struct execution *execution = job->execution;
    char *memory = execution->workspace + (size_t)number * nest->worker_bytes;
    char *spares = memory + nest->at.spares;
    size_t one = nest->register_bytes;
    *worker = (struct worker){
        .nest = nest,
        .execution = execution,
        .memory = memory,
        .frame = {.isa = execution->isa,
                  .buffers = execution->buffers,
                  .scalars = execution->scalars,
                  .report = execution->report,
                  .block.box.rank = nest->tiling.whole.rank,
                  .feed = memory + nest->at.panels,
                  .spectrum = memory + nest->at.panels + nest->panel_bytes,
                  .registers = memory + nest->at.registers,
                  .register_bytes = one,
                  .spare = register_at(spares, one, 0),
                  .staging = spares + one,
                  .places = (int64_t *)(spares + 2 * one),
                  .flags = (int32_t *)(spares + 3 * one)},
        .whole.box = nest->tiling.whole,
    };
    for (int s = 0; s < SCRIPT_COUNT; s++)
        worker->values[s] =
            interpret_start(&worker->frame, &nest->scripts[s], memory + nest->at.states[s]);
}

static struct accumulator accumulator_of(const struct worker *worker, int64_t column, int reduction)
{
    const struct nest *nest = worker->nest;
    size_t number = (size_t)column * nest->kernel->reductions.count + reduction;
    return (struct accumulator){
        &worker->frame, &nest->combiners[reduction], worker->memory + nest->at.reduce_spares,
        worker->memory + nest->at.levels +
            number * nest->levels * PARTIAL_REGISTERS * nest->register_bytes};
}

static struct partial chunk_result(const struct worker *worker, int64_t task, int64_t column,
                                   int reduction)
{
    const struct nest *nest = worker->nest;
    return partial_at(&worker->frame,
                      worker->execution->workspace + (size_t)nest->workers * nest->worker_bytes,
                      (task * nest->columns + column) * nest->kernel->reductions.count + reduction);
}

/* Moves to a column of the panel. Gives the box that its accumulators have. */
static struct box enter_column(struct worker *worker, int64_t column)
{
    const struct tiling *tiling = &worker->nest->tiling;
    struct tile *block = &worker->frame.block;
    tile_place(block, &worker->panel, &tiling->block, ~tiling->reduced, column);
    struct box box = block->box;
    for (int a = 0; a < box.rank; a++) {
        if (tiling->reduced >> a & 1) {
            box.count[a] = tiling->block.count[a];
            block->box.count[a] = 1;
        }
    }
    frame_enter(&worker->frame);
    return box;
}

static int64_t column_count(const struct worker *worker)
{
    const struct tiling *tiling = &worker->nest->tiling;
    return tile_count(&worker->panel.box, &tiling->block, ~tiling->reduced);
}

static void run_block(struct worker *worker, int stage)
{
    frame_enter(&worker->frame);
    interpret_block(&worker->frame, &worker->nest->scripts[stage], worker->values[stage]);
}

static void map_panel(struct worker *worker, int stage)
{
    const struct box *piece = &worker->nest->tiling.block;
    tile_place(&worker->frame.block, &worker->panel, piece, ~0U, 0);
    do
        run_block(worker, stage);
    while (tile_next(&worker->frame.block, &worker->panel, piece, ~0U));
}

/* Runs the last stage. Takes and gives how many blocks each column has had. */
static int64_t reduce_panel(struct worker *worker, int64_t before)
{
    const struct nest *nest = worker->nest;
    const struct tiling *tiling = &nest->tiling;
    struct tile *block = &worker->frame.block;
    int stage = nest->kernel->transform_count;
    int64_t added = before;
    for (int64_t column = 0, columns = column_count(worker); column < columns; column++) {
        struct box box = enter_column(worker, column);
        int count = (int)box_points(&box);
        added = before;
        tile_place(block, &worker->panel, &tiling->block, tiling->reduced, 0);
        do {
            run_block(worker, stage);
            for (int r = 0; r < nest->kernel->reductions.count; r++) {
                struct accumulator accumulator = accumulator_of(worker, column, r);
                accumulator_add_block(&accumulator, worker->values[stage], &box, count, added);
            }
            added++;
        } while (tile_next(block, &worker->panel, &tiling->block, tiling->reduced));
    }
    return added;
}

static void transform_panel(struct worker *worker)
{
    const struct nest *nest = worker->nest;
    struct frame *frame = &worker->frame;
    frame->panel_start = 0;
    for (int a = 0; a < worker->panel.box.rank; a++)
        frame->panel_start += nest->panel_stride[a] * worker->panel.origin[a];
    /* The missing rows of a last panel are transformed too, and stale ones could be slow. */
    if (box_points(&worker->panel.box) < box_points(&nest->tiling.panel))
        memset(frame->feed, 0, nest->panel_bytes);
    for (int t = 0; t < nest->kernel->transform_count; t++) {
        map_panel(worker, t);
        transform_run(nest->transforms[t], frame->feed, frame->spectrum);
    }
}

/* Runs the tail on a column whose accumulators have had `added` partials, laid out as `box`. */
static void run_tail(struct worker *worker, int64_t column, int64_t added, const struct box *box)
{
    const struct nest *nest = worker->nest;
    struct lanes *reduced = (struct lanes *)(worker->memory + nest->at.reduced);
    for (int r = 0; r < nest->kernel->reductions.count; r++) {
        struct accumulator accumulator = accumulator_of(worker, column, r);
        reduced[r] = accumulator_finish(&accumulator, added, box, nest->tiling.reduced)
                         .lanes[nest->combiners[r].width - 1];
    }
    worker->frame.reduced = reduced;
    interpret_block(&worker->frame, &nest->scripts[TAIL], worker->values[TAIL]);
}

static void keep_chunk(struct worker *worker, int64_t task, int64_t column, int64_t added,
                       const struct box *box)
{
    const struct nest *nest = worker->nest;
    for (int r = 0; r < nest->kernel->reductions.count; r++) {
        struct accumulator accumulator = accumulator_of(worker, column, r);
        struct partial kept = chunk_result(worker, task, column, r);
        struct partial result = accumulator_finish(&accumulator, added, box, nest->tiling.reduced);
        partial_copy(accumulator.combiner, &kept, &result, worker->frame.count);
    }
}

static void run_chunk(struct worker *worker, int64_t pile, int64_t chunk)
{
    const struct nest *nest = worker->nest;
    const struct tiling *tiling = &nest->tiling;
    tile_place(&worker->panel, &worker->whole, &tiling->panel, ~tiling->reduced, pile);
    int64_t first = chunk * tiling->chunk_panels, added = 0;
    for (int64_t p = first; p < least(first + tiling->chunk_panels, tiling->pile_panels); p++) {
        if (is_cancelled(worker->execution->cancelled))
            return;
        tile_place(&worker->panel, &worker->whole, &tiling->panel, tiling->reduced, p);
        if (nest->kernel->transform_count > 0)
            transform_panel(worker);
        if (nest->kernel->reductions.count > 0)
            added = reduce_panel(worker, added);
        else
            map_panel(worker, nest->kernel->transform_count);
    }
    if (nest->kernel->reductions.count == 0)
        return;
    for (int64_t column = 0; column < column_count(worker); column++) {
        struct box box = enter_column(worker, column);
        if (tiling->chunks > 1)
            keep_chunk(worker, pile * tiling->chunks + chunk, column, added, &box);
        else
            run_tail(worker, column, added, &box);
    }
}

static void run_task(void *context, int64_t task, int number)
{
    struct worker worker;
    start_worker(&worker, context, number);
    const struct tiling *tiling = &worker.nest->tiling;
    int64_t first = task / tiling->chunks * tiling->task_piles;
    int64_t end = least(first + tiling->task_piles, tiling->piles);
    for (int64_t pile = first; pile < end && !is_cancelled(worker.execution->cancelled); pile++)
        run_chunk(&worker, pile, task % tiling->chunks);
    worker.frame.isa->finish_streams();
}

/* Combines the results of a pile's chunks, in their order. */
static void join_chunks(void *context, int64_t pile, int number)
{
    struct worker worker;
    start_worker(&worker, context, number);
    const struct tiling *tiling = &worker.nest->tiling;
    tile_place(&worker.panel, &worker.whole, &tiling->panel, ~tiling->reduced, pile);
    for (int64_t column = 0; column < column_count(&worker); column++) {
        enter_column(&worker, column);
        for (int r = 0; r < worker.nest->kernel->reductions.count; r++) {
            struct accumulator accumulator = accumulator_of(&worker, column, r);
            for (int64_t chunk = 0; chunk < tiling->chunks; chunk++) {
                struct partial result =
                    chunk_result(&worker, pile * tiling->chunks + chunk, column, r);
                accumulator_add(&accumulator, &result, worker.frame.count, chunk);
            }
        }
        run_tail(&worker, column, tiling->chunks, &worker.frame.block.box);
    }
    worker.frame.isa->finish_streams();
}

void nest_run(const struct nest *nest, const struct execution *execution)
{
    struct job job = {nest, execution};
    run_tasks(execution, run_task, &job, nest->tasks, nest->workers);
    if (nest->tiling.chunks > 1)
        run_tasks(execution, join_chunks, &job, nest->tiling.piles, 1);
}
