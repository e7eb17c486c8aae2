#include "server/backend/cpu/steps/scan.h"

#include "server/backend/cpu/interpreter/chain.h"
#include "server/backend/cpu/interpreter/interpret.h"
#include "server/compiler/plan/scan_roles.h"

/* Where steps are contiguous in memory, the least of them fill a cache line or two. */
enum { TILE_POINTS = 2048, MIN_TILE_STEPS = 16, MAX_TILE_STEPS = 512 };

enum scan_part {
    START,  /* the first carries */
    FEED,   /* for a tile: what the recurrence needs, and does not itself compute */
    CHAIN,  /* the recurrence */
    PUT,    /* for a tile: the stores */
    FINISH, /* the kernel's tail */
    PART_COUNT
};

typedef LIST(int) instruction_list;

struct prepared_scan {
    const struct kernel *kernel;
    struct loop_tiling tiling; /* the last axis is the steps', and a block is a tile */
    struct bytecode bytecodes[PART_COUNT];
    /* What CHAIN gives PUT, and FEED gives CHAIN. Their tracks follow those of the carries. */
    instruction_list made, fed;
    int64_t blocks;
    int threads;
    size_t tile_bytes, step_bytes, thread_bytes; /* the first two are of one register */
    struct {
        /* Offsets within a thread's part of the workspace. */
        size_t states[PART_COUNT], tile_registers, step_registers, spares, tracks, track_registers,
            chain;
    } at;
};

/* The steps of a channel cannot be shared, so blocks are small enough to give each thread one. */
static struct loop_tiling tile_channels(const struct kernel *kernel, struct thread_pool *pool)
{
    int rank = kernel->loops.rank;
    int64_t channels = shape_count(&kernel->loops) / kernel->loops.extent[0];
    int64_t share = divide_up(channels, thread_pool_width(pool, channels));
    int64_t widest = TILE_POINTS / least(kernel->loops.extent[0], MIN_TILE_STEPS);
    int64_t room = least(whole_vectors((int)least(share, widest)), widest), points = 1;
    struct loop_tiling tiling = {.whole.rank = rank,
                                 .block.rank = rank,
                                 .reduced = 1U << (rank - 1),
                                 .transform_axis = NONE,
                                 .folded_axis = NONE,
                                 .moving_axis = rank - 1};
    for (int a = 0; a < rank; a++) {
        int64_t fitting =
            a < rank - 1 ? room / points : least(TILE_POINTS / points, MAX_TILE_STEPS);
        tiling.loop[a] = rank - 1 - a;
        tiling.whole.count[a] = kernel->loops.extent[tiling.loop[a]];
        tiling.block.count[a] = least(tiling.whole.count[a], fitting);
        points *= tiling.block.count[a];
    }
    return tiling;
}

/* ---- The parts ---- */

/* Stage 0, cut down to what its results and, for PUT, its stores need. */
struct part_of_stage {
    struct kernel kernel;
    bool *is_needed;
};

static struct part_of_stage begin_part(struct arena *arena, const struct kernel *kernel)
{
    struct part_of_stage part = {*kernel, arena_new(arena, bool, kernel->stages->code.count)};
    struct stage *stage = part.kernel.stages;
    stage->code.items =
        arena_copy(arena, stage->code.items, stage->code.count * sizeof *stage->code.items);
    stage->stores.count = 0;
    memset(&part.kernel.carries, 0, sizeof part.kernel.carries);
    return part;
}

/* The value keeps its register to the end of the part, as a carry does. */
static void add_result(struct arena *arena, struct part_of_stage *part, int value)
{
    part->is_needed[value] = true;
    list_push(arena, &part->kernel.carries, {NONE, value});
}

/* Needed instructions that are `given` are appended to `taken`, and read from the tracks that begin
 * at `first_track`. Those that are not needed become constants, which cost nothing. */
static void cut_part(struct arena *arena, struct part_of_stage *part, const bool *given,
                     instruction_list *taken, int first_track)
{
    struct stage *stage = part->kernel.stages;
    for (int i = stage->code.count - 1; i >= 0; i--) {
        struct instruction *instruction = &stage->code.items[i];
        if (!part->is_needed[i]) {
            *instruction = (struct instruction){.opcode = OP_CONSTANT, .type = instruction->type};
        } else if (given && given[i]) {
            *instruction = (struct instruction){.opcode = OP_CARRIED,
                                                .type = instruction->type,
                                                .carry = first_track + taken->count};
            list_push(arena, taken, i);
        }
        for (int j = 0; j < instruction_read_count(instruction); j++)
            part->is_needed[instruction_read(instruction, j)] = true;
    }
}

static void compile_parts(struct preparation *preparation, struct prepared_scan *scan)
{
    struct arena *arena = preparation->arena;
    const struct kernel *kernel = scan->kernel;
    const struct stage *stage = kernel->stages;
    const struct scan_role *roles = scan_roles(arena, kernel);
    struct part_of_stage parts[FINISH];
    for (enum scan_part part = START; part < FINISH; part++)
        parts[part] = begin_part(arena, kernel);
    bool *is_fed = arena_new(arena, bool, stage->code.count);
    bool *is_made = arena_new(arena, bool, stage->code.count);
    for (int i = 0; i < stage->code.count; i++) {
        is_fed[i] = !roles[i].is_carried;
        is_made[i] =
            roles[i].is_carried && roles[i].for_next && stage->code.items[i].opcode != OP_CARRIED;
    }

    parts[PUT].kernel.stages->stores = stage->stores;
    mark_stored(stage, parts[PUT].is_needed);
    cut_part(arena, &parts[PUT], is_made, &scan->made, kernel->carries.count);
    for (int i = 0; i < scan->made.count; i++)
        add_result(arena, &parts[CHAIN], scan->made.items[i]);
    for (int i = 0; i < kernel->carries.count; i++) {
        add_result(arena, &parts[START], kernel->carries.items[i].first);
        add_result(arena, &parts[CHAIN], kernel->carries.items[i].next);
    }
    cut_part(arena, &parts[CHAIN], is_fed, &scan->fed, kernel->carries.count + scan->made.count);
    for (int i = 0; i < scan->fed.count; i++)
        add_result(arena, &parts[FEED], scan->fed.items[i]);
    cut_part(arena, &parts[FEED], NULL, NULL, 0);
    cut_part(arena, &parts[START], NULL, NULL, 0);

    for (enum scan_part part = START; part < PART_COUNT; part++) {
        const struct kernel *own = part < FINISH ? &parts[part].kernel : kernel;
        scan->bytecodes[part] = bytecode_compile(
            arena, &(struct bytecode_source){preparation->plan, own, &scan->tiling, NULL, NONE},
            part < FINISH ? own->stages : &own->tail);
    }
}

static int written_tracks(const struct prepared_scan *scan)
{
    return scan->kernel->carries.count + scan->made.count;
}

const struct prepared_scan *scan_prepare(struct preparation *preparation,
                                         const struct kernel *kernel)
{
    struct prepared_scan *scan = arena_new(preparation->arena, struct prepared_scan, 1);
    scan->kernel = kernel;
    scan->tiling = tile_channels(kernel, preparation->pool);
    const struct loop_tiling *tiling = &scan->tiling;
    scan->blocks = range_count(&tiling->whole, &tiling->block, ~tiling->reduced);
    scan->threads = thread_pool_width(preparation->pool, scan->blocks);
    compile_parts(preparation, scan);

    /* A carry's track has one step more than the tile, and every track a vector to spare. */
    int points = (int)extents_points(&tiling->block);
    int channels = points / (int)tiling->block.count[tiling->moving_axis];
    scan->tile_bytes = register_bytes(points + channels + VECTOR_LANES);
    scan->step_bytes = register_bytes(channels);
    size_t *total = &scan->thread_bytes;
    int64_t registers = 0;
    for (enum scan_part part = START; part < PART_COUNT; part++) {
        registers = most(registers, part == CHAIN ? 0 : scan->bytecodes[part].register_count);
        scan->at.states[part] = reserve(total, interpret_state_bytes(&scan->bytecodes[part]));
    }
    const struct bytecode *chain = &scan->bytecodes[CHAIN];
    size_t written = (size_t)written_tracks(scan);
    scan->at.tile_registers = reserve(total, (size_t)registers * scan->tile_bytes);
    scan->at.step_registers = reserve(total, (size_t)chain->register_count * scan->step_bytes);
    scan->at.spares = reserve(total, VM_SPARES * scan->tile_bytes);
    scan->at.tracks = reserve(total, (written + (size_t)scan->fed.count) * sizeof(struct vreg));
    scan->at.track_registers = reserve(total, written * scan->tile_bytes);
    scan->at.chain = reserve(total, chain_bytes(chain, (int)written));
    need_workspace(preparation, (size_t)scan->threads * scan->thread_bytes);
    return scan;
}

/* ---- Running ---- */

struct scan_context {
    const struct prepared_scan *scan;
    const struct execution *execution;
};

struct scan_thread {
    const struct prepared_scan *scan;
    struct vm tile, step; /* the second is the chain's */
    struct vm_value *values[PART_COUNT];
    struct vreg *tracks; /* a carry's has its value before each step, and then after the last */
    struct step_chain *chain;
};

static enum scalar type_of(const struct prepared_scan *scan, int value)
{
    return scan->kernel->stages->code.items[value].type;
}

static void start_thread(struct scan_thread *thread, const struct scan_context *run, int64_t block,
                         int number)
{
    const struct prepared_scan *scan = thread->scan = run->scan;
    const struct loop_tiling *tiling = &scan->tiling;
    char *memory = run->execution->workspace + (size_t)number * scan->thread_bytes;
    struct vm *vm = &thread->tile;
    *vm = vm_new(run->execution, tiling->whole.rank, memory + scan->at.tile_registers,
                 memory + scan->at.spares, scan->tile_bytes);
    vm->carries = thread->tracks = (struct vreg *)(memory + scan->at.tracks);
    for (enum scan_part part = START; part < PART_COUNT; part++)
        thread->values[part] =
            interpret_start(vm, &scan->bytecodes[part], memory + scan->at.states[part]);
    range_seek(&vm->block, &(struct loop_range){.extents = tiling->whole}, &tiling->block,
               ~tiling->reduced, block);
    vm_enter_block(vm);

    thread->step = *vm;
    thread->step.registers = memory + scan->at.step_registers;
    thread->step.register_bytes = scan->step_bytes;
    thread->chain = chain_new(memory + scan->at.chain, &thread->step, &scan->bytecodes[CHAIN],
                              thread->values[CHAIN], written_tracks(scan));
    for (int i = 0, carries = scan->kernel->carries.count; i < written_tracks(scan); i++) {
        int value =
            i < carries ? scan->kernel->carries.items[i].next : scan->made.items[i - carries];
        enum scalar type = type_of(scan, value);
        thread->tracks[i] = register_at(memory + scan->at.track_registers, scan->tile_bytes, i);
        chain_add_output(thread->chain, value, type,
                         vreg_from(&thread->tracks[i], type, i < carries ? vm->count : 0));
    }
}

/* From that step on, for that many. */
static void run_part(struct scan_thread *thread, enum scan_part part, int64_t first, int steps)
{
    struct vm *vm = &thread->tile;
    vm->block.origin[thread->scan->tiling.moving_axis] = first;
    vm->block.extents.count[thread->scan->tiling.moving_axis] = steps;
    vm_enter_block(vm);
    interpret_block(vm, &thread->scan->bytecodes[part], thread->values[part]);
}

static void run_tile(struct scan_thread *thread, int64_t first, int steps)
{
    const struct prepared_scan *scan = thread->scan;
    run_part(thread, FEED, first, steps);
    for (int i = 0; i < scan->fed.count; i++)
        thread->tracks[written_tracks(scan) + i] = thread->values[FEED][scan->fed.items[i]].reg;
    chain_run(thread->chain, steps);
    run_part(thread, PUT, first, steps);

    for (int i = 0; i < scan->kernel->carries.count; i++) {
        enum scalar type = type_of(scan, scan->kernel->carries.items[i].next);
        struct vreg last = vreg_from(&thread->tracks[i], type, thread->tile.count);
        memcpy(thread->tracks[i].lanes, last.lanes, (size_t)thread->step.count * lane_size(type));
    }
}

static void run_block(void *context, int64_t block, int number)
{
    const struct scan_context *run = context;
    const struct prepared_scan *scan = run->scan;
    struct scan_thread thread;
    start_thread(&thread, run, block, number);

    run_part(&thread, START, 0, 1);
    for (int i = 0; i < scan->kernel->carries.count; i++) {
        int first = scan->kernel->carries.items[i].first;
        vreg_copy(&thread.tracks[i], &thread.values[START][first].reg, type_of(scan, first),
                  thread.step.count);
    }
    int64_t steps = scan->kernel->loops.extent[0], segment = scan->kernel->segment;
    int64_t begin = segment * run->execution->scalars[RUN_STEP].i;
    int64_t end = segment ? least(begin + segment, steps) : steps;
    thread.step.block.origin[scan->tiling.moving_axis] = begin;
    int64_t tile = scan->tiling.block.count[scan->tiling.moving_axis];
    for (int64_t first = begin; first < end && !is_cancelled(run->execution->cancelled);
         first += tile)
        run_tile(&thread, first, (int)least(tile, end - first));
    run_part(&thread, FINISH, 0, 1);
}

void scan_run(const struct prepared_scan *scan, const struct execution *execution)
{
    struct scan_context run = {scan, execution};
    parallel_for(execution, run_block, &run, scan->blocks, scan->threads);
}
