#include "server/backend/cuda/codegen/routines/scan/scan.h"

#include <stdlib.h>

enum {
    WARP = 32,
    REGISTERS = 65536, /* of a multiprocessor */
    MAX_THREADS = 256,
    MIN_THREADS = 128, /* unless the states would crowd shared memory */
    TILE_BYTES = 32 << 10,
    MIN_RUN_BYTES = 128,
    MAX_RUN_BYTES = 512,
    MAX_RUN = 64,
    COLUMN_BYTES = 128, /* of neighbouring columns, which a block takes side by side */
    STRIDES_IN_WINDOW = 8,
    FULL_WAVES = 4,       /* with so many, little of the GPU idles during the last */
    UNROLLED_COST = 1024, /* of the copies of a fused stage, which bounds the time to compile */
};

static int64_t within(int64_t n, int64_t low, int64_t high)
{
    return most(low, least(n, high));
}

static int bits_of(int64_t power)
{
    return __builtin_ctzll((uint64_t)power);
}

static int64_t shared_room(const struct target *target)
{
    return (int64_t)target->shared_bytes + BLOCK_OVERHEAD_BYTES;
}

static int64_t block_count(const struct scan_shape *shape)
{
    return shape->groups * (shape->window ? shape->tiles : 1);
}

/* The shape whose runs have at most that many samples. */
static struct scan_shape shape_for_run(const struct routine_writer *routine,
                                       struct scan_needs needs, int64_t longest_run,
                                       int64_t tile_bytes)
{
    const struct target *target = routine->target;
    const int64_t *extent = routine_extents(routine, 0);
    int64_t lines = extent[0] * extent[2], size = (int64_t)dtypes[routine->dtype].size;
    /* After a cut, one kernel serves a line of any length. */
    bool any_length = routine->recipe->plan->program->extents_vary && lines == 1;
    int64_t length = any_length ? MAX_ELEMENTS : extent[1];
    struct scan_shape shape = {.state_bytes = (int64_t)needs.width * needs.entry_bytes,
                               .run = (int)least(longest_run, power_of_two(length)),
                               .stride = 1};
    int64_t slot_bytes = (int64_t)(needs.width | 1) * needs.entry_bytes,
            sample_bytes = (shape.run | 1) * size;
    int64_t threads = within(tile_bytes / (shape.run * size), MIN_THREADS, MAX_THREADS);
    while (threads > WARP && threads * (slot_bytes + sample_bytes) > shared_room(target) * 15 / 32)
        threads /= 2;

    /* Columns are taken a cache line at a time. But with few of them, that would leave the windows
     * too short to keep the GPU busy, and in a small block it would leave too few runs. */
    int64_t columns = least(power_of_two(extent[2]), COLUMN_BYTES / size);
    while (columns * size > SECTOR_BYTES && (columns * columns > lines || 4 * columns > threads))
        columns /= 2;
    shape.runs = (int)least(threads / most(columns, 1), power_of_two(divide_up(length, shape.run)));
    while (threads > WARP &&
           (threads + threads / shape.runs) * slot_bytes + threads * sample_bytes >
               shared_room(target) / 2) {
        threads /= 2;
        shape.runs = (int)least(shape.runs, threads);
    }
    shape.lines = (int)(threads / shape.runs);
    shape.groups = divide_up(lines, shape.lines);
    shape.tiles = divide_up(extent[1], (int64_t)shape.runs * shape.run);
    shape.shared_bytes = (threads + shape.lines) * slot_bytes + threads * sample_bytes + 2 * size;
    shape.shared_bytes = divide_up(shape.shared_bytes, SCAN_WORD_BYTES) * SCAN_WORD_BYTES;
    /* An eighth of the memory is left to the L1 cache, unless that would cost a quarter of the
     * blocks or more. Loads wait there while they are in flight. */
    int64_t fit = shared_room(target) / (shape.shared_bytes + BLOCK_OVERHEAD_BYTES);
    shape.resident =
        (int)within(fit > 4 ? fit * 7 / 8 : fit, 1, REGISTERS / needs.registers / threads);

    /* A state passes along a line in a fraction of a block's life, so a window need only hold a
     * fraction of the line's tiles that are in flight. With a short stride, the state that a tile
     * needs is old enough to be ready. */
    int64_t in_flight = (int64_t)shape.resident * target->multiprocessors;
    if (any_length || (shape.tiles > 2 && shape.groups < FULL_WAVES * in_flight)) {
        shape.window = (int)least(shape.runs, power_of_two(divide_up(in_flight, 2 * shape.groups)));
        shape.stride = (int)most(shape.window / STRIDES_IN_WINDOW, 1);
    }
    return shape;
}

/* Longer runs share the cost of a large state among more samples, and larger tiles that of a
 * look-back. But they leave a small array too few blocks. */
struct scan_shape scan_choose_shape(const struct routine_writer *routine, struct scan_needs needs)
{
    int64_t size = (int64_t)dtypes[routine->dtype].size;
    int64_t state_bytes = (int64_t)needs.width * needs.entry_bytes;
    int64_t run_bytes = within(power_of_two(2 * state_bytes), MIN_RUN_BYTES, MAX_RUN_BYTES);
    struct scan_shape shape =
        shape_for_run(routine, needs, least(run_bytes / size, MAX_RUN), TILE_BYTES);
    bool is_large = block_count(&shape) >=
                    (int64_t)FULL_WAVES * shape.resident * routine->target->multiprocessors;
    if (!is_large || routine->recipe->plan->program->extents_vary ||
        (shape.window <= 1 && needs.width == 1))
        return shape;
    return shape_for_run(routine, needs, least(2 * run_bytes, MAX_RUN_BYTES) / size,
                         2 * TILE_BYTES);
}

bool scan_add_shared(struct scan_shape *shape, const struct target *target, int64_t words)
{
    int64_t bytes = shape->shared_bytes + words * SCAN_WORD_BYTES + BLOCK_OVERHEAD_BYTES;
    int64_t resident =
        least(shape->resident, divide_up(block_count(shape), target->multiprocessors));
    if (bytes * resident > shared_room(target))
        return false;
    shape->extra_bytes = words * SCAN_WORD_BYTES;
    return true;
}

/* ---- Stores ---- */

/* The fields and constants of find_in_slice. */
static void write_slice(struct writer *writer, const struct routine_call *call)
{
    const struct shape *loops = &call->epilogue->loops;
    int64_t start = call->epilogue_slice.offset, steps[MAX_RANK], reversed = 0;
    for (int loop = 0; loop < loops->rank; loop++) {
        int64_t stride = call->epilogue_slice.stride[loop];
        steps[loop] = most(llabs(stride), 1);
        start += least(stride, 0) * (loops->extent[loop] - 1);
        reversed |= (int64_t)(stride < 0) << loop;
    }
    field_index(writer, "slice_start", start);
    field_divisors(writer, "slice_step", steps, loops->rank);
    field_divisors(writer, "slice_extent", loops->extent, loops->rank);
    fused_constant(writer, "SLICE_REVERSED", reversed);
    fused_constant(writer, "SLICE_UNIT_STEP", steps[loops->rank - 1] == 1);
    fused_constant(writer, "SLICE_IS_WHOLE",
                   shape_count(loops) == shape_count(call->shapes.items[0]));
}

static void write_put(struct writer *writer, const struct routine_call *call)
{
    if (call->epilogue)
        write_slice(writer, call);
    text_add(&writer->members,
             "\n    DEVICE void put(index flat, Value z, Reports &reports) const\n    {\n");
    if (call->epilogue) {
        text_add(&writer->members, "        index i[RANK];\n"
                                   "        if (!scan::find_in_slice(*this, flat, i))\n"
                                   "            return;\n");
        write_code(writer, call->epilogue->stages, (struct spelling){0});
        write_stores(writer, call->epilogue->stages);
    } else {
        text_add(&writer->members, "        result0[flat] = z;\n");
    }
    text_add(&writer->members, "    }\n");
}

/* ---- Launches ---- */

struct writer scan_start_lines(const struct routine_writer *routine, const char *function,
                               const char *header)
{
    const int64_t *extent = routine_extents(routine, 0);
    struct writer writer = fused_start(routine, function, header);
    field_index(&writer, "lines", extent[0] * extent[2]);
    field_index(&writer, "length", extent[1]);
    field_divisors(&writer, "inner", &extent[2], 1);
    write_put(&writer, routine->call);
    fused_constant(&writer, "COLUMNS", extent[2] > 1);
    return writer;
}

/* How many copies of a fused stage to unroll, as a power of two. */
static int64_t batch_of(const struct kernel *fused, int run)
{
    int64_t copies = fused ? UNROLLED_COST / most(stage_cost(fused->stages), 1) : run;
    return within(power_of_two(copies + 1) / 2, 1, run);
}

struct writer scan_start(struct routine_writer *routine, const struct scan_shape *shape,
                         const char *function, const char *header)
{
    int64_t per_line = shape->tiles / shape->stride + (shape->window > 1 ? shape->tiles : 0);
    int64_t mailboxes = shape->window ? shape->groups * shape->lines * per_line : 0;
    int64_t words = divide_up(mailboxes, MAILBOX_GROUP) * MAILBOX_GROUP * shape->state_bytes /
                    (int64_t)sizeof(uint32_t);
    struct address mail = routine_workspace(routine, most(words, 1), sizeof(uint64_t));
    if (words)
        routine_clear(routine, mail, words);

    const struct routine_call *call = routine->call;
    struct writer writer = scan_start_lines(routine, function, header);
    field_index(&writer, "tiles", shape->tiles);
    field_index(&writer, "mailboxes", per_line);
    field_divisors(&writer, "groups", &shape->groups, 1);
    field_pointer(&writer, "c32_uint", "mail", mail);
    fused_constant(&writer, "LINES", shape->lines);
    fused_constant(&writer, "RUN", shape->run);
    fused_constant(&writer, "RUNS", shape->runs);
    fused_constant(&writer, "RUN_LEVELS", bits_of(shape->runs));
    fused_constant(&writer, "WINDOW", shape->window);
    fused_constant(&writer, "STRIDE", shape->stride);
    fused_constant(&writer, "WINDOW_LEVELS", bits_of(most(shape->window, 1)));
    fused_constant(&writer, "SHARED_BYTES", shape->shared_bytes);
    int64_t loaded =
        (int64_t)dtypes[routine->dtype].size * most(stage_loads(call->loaders.items[0]->stages), 1);
    fused_constant(
        &writer, "LOAD_BATCH",
        least(batch_of(call->loaders.items[0], shape->run), most(256 / power_of_two(loaded), 1)));
    fused_constant(&writer, "STORE_BATCH", least(batch_of(call->epilogue, shape->run), 8));
    return writer;
}

void scan_finish(struct writer *writer, const struct target *target, const struct scan_shape *shape,
                 const char *recurrence)
{
    source_finish(writer, shape->lines * shape->runs, shape->resident,
                  arena_format(writer->arena, "scan::scan<%s>(k)", recurrence));
    int64_t bytes = shape->shared_bytes + shape->extra_bytes;
    int64_t taken = shape->resident * (bytes + BLOCK_OVERHEAD_BYTES);
    writer->launch->shared_bytes = (uint32_t)bytes;
    writer->launch->shared_percent = (int)least(100, divide_up(100 * taken, shared_room(target)));
    launch_blocks(writer->arena, writer->launch, block_count(shape));
}
