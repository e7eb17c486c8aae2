#include "server/backend/cpu/steps/scan.h"

#include "server/backend/cpu/interpreter/interpret.h"
#include "server/compiler/plan/scan_roles.h"

enum { MAX_BLOCK_CHANNELS = 256 };

/* The first carries, one step, and the kernel's tail. */
enum scan_part { START, STEP, FINISH, PART_COUNT };

struct prepared_scan {
    const struct kernel *kernel;
    struct loop_tiling tiling; /* the last axis is the steps', and a block has one of those */
    struct bytecode bytecodes[PART_COUNT];
    int64_t blocks;
    int threads;
    size_t register_bytes, thread_bytes;
    struct {
        /* Offsets within a thread's part of the workspace. */
        size_t states[PART_COUNT], registers, spares, carries, carry_registers;
    } at;
};

/* The steps of a channel cannot be shared, so blocks are small enough to give each thread one. */
static struct loop_tiling tile_channels(const struct kernel *kernel, struct thread_pool *pool)
{
    int rank = kernel->loops.rank;
    int64_t channels = shape_count(&kernel->loops) / kernel->loops.extent[0];
    int64_t share = divide_up(channels, thread_pool_width(pool, channels));
    int64_t room = whole_vectors((int)least(share, MAX_BLOCK_CHANNELS));
    struct loop_tiling tiling = {.whole.rank = rank,
                                 .block.rank = rank,
                                 .reduced = 1U << (rank - 1),
                                 .transform_axis = NONE,
                                 .moving_axis = rank - 1};
    for (int a = 0; a < rank; a++) {
        tiling.loop[a] = rank - 1 - a;
        tiling.whole.count[a] = kernel->loops.extent[tiling.loop[a]];
        tiling.block.count[a] = a == rank - 1 ? 1 : least(tiling.whole.count[a], room);
        room /= tiling.block.count[a];
    }
    return tiling;
}

/* Stage 0, with a constant in place of each instruction that this part does not need. */
static const struct stage *part_of_stage(struct arena *arena, const struct kernel *kernel,
                                         enum scan_part part)
{
    const struct scan_role *roles = scan_roles(arena, kernel);
    struct stage *stage = arena_copy(arena, kernel->stages, sizeof *stage);
    struct instruction *code = stage->code.items =
        arena_copy(arena, stage->code.items, stage->code.count * sizeof *code);
    for (int i = 0; i < stage->code.count; i++)
        if (part == START ? !roles[i].for_first : !roles[i].for_next && !roles[i].for_store)
            code[i] = (struct instruction){.opcode = OP_CONSTANT, .type = code[i].type};
    if (part == START)
        stage->stores.count = 0;
    return stage;
}

const struct prepared_scan *scan_prepare(struct preparation *preparation,
                                         const struct kernel *kernel)
{
    struct arena *arena = preparation->arena;
    struct prepared_scan *scan = arena_new(arena, struct prepared_scan, 1);
    scan->kernel = kernel;
    scan->tiling = tile_channels(kernel, preparation->pool);
    const struct loop_tiling *tiling = &scan->tiling;
    scan->blocks = range_count(&tiling->whole, &tiling->block, ~tiling->reduced);
    scan->threads = thread_pool_width(preparation->pool, scan->blocks);

    struct bytecode_source source = {preparation->plan, kernel, tiling, NULL};
    size_t *total = &scan->thread_bytes, registers = 0, carries = 2 * (size_t)kernel->carries.count;
    size_t one = scan->register_bytes = register_bytes((int)extents_points(&tiling->block));
    for (enum scan_part part = START; part < PART_COUNT; part++) {
        struct bytecode *bytecode = &scan->bytecodes[part];
        *bytecode = bytecode_compile(
            arena, &source, part == FINISH ? &kernel->tail : part_of_stage(arena, kernel, part));
        registers = (size_t)most((int64_t)registers, bytecode->register_count);
        scan->at.states[part] = reserve(total, interpret_state_bytes(bytecode));
    }
    scan->at.registers = reserve(total, registers * one);
    scan->at.spares = reserve(total, VM_SPARES * one);
    scan->at.carries = reserve(total, carries * sizeof(struct vreg));
    scan->at.carry_registers = reserve(total, carries * one);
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
    struct vm vm;
    struct vm_value *values[PART_COUNT];
    /* A next carry may be another's present one, so two sets of registers are used in turn. */
    struct vreg *carries, *spare_carries;
};

static void start_thread(struct scan_thread *thread, const struct scan_context *run, int number)
{
    const struct prepared_scan *scan = thread->scan = run->scan;
    char *memory = run->execution->workspace + (size_t)number * scan->thread_bytes;
    thread->vm = vm_new(run->execution, scan->tiling.whole.rank, memory + scan->at.registers,
                        memory + scan->at.spares, scan->register_bytes);
    for (enum scan_part part = START; part < PART_COUNT; part++)
        thread->values[part] =
            interpret_start(&thread->vm, &scan->bytecodes[part], memory + scan->at.states[part]);
    thread->carries = (struct vreg *)(memory + scan->at.carries);
    thread->spare_carries = thread->carries + scan->kernel->carries.count;
    for (int i = 0; i < 2 * scan->kernel->carries.count; i++)
        thread->carries[i] =
            register_at(memory + scan->at.carry_registers, scan->register_bytes, i);
}

static void run_part(struct scan_thread *thread, enum scan_part part)
{
    const struct kernel *kernel = thread->scan->kernel;
    interpret_block(&thread->vm, &thread->scan->bytecodes[part], thread->values[part]);
    if (part == FINISH)
        return;
    struct vreg *next = thread->spare_carries;
    for (int i = 0; i < kernel->carries.count; i++) {
        int value = part == START ? kernel->carries.items[i].first : kernel->carries.items[i].next;
        vreg_copy(&next[i], &thread->values[part][value].reg,
                  kernel->stages->code.items[value].type, thread->vm.count);
    }
    thread->spare_carries = thread->carries;
    thread->vm.carries = thread->carries = next;
}

static void run_block(void *context, int64_t block, int number)
{
    const struct scan_context *run = context;
    const struct loop_tiling *tiling = &run->scan->tiling;
    struct scan_thread thread;
    start_thread(&thread, run, number);
    struct loop_range whole = {.extents = tiling->whole};
    range_seek(&thread.vm.block, &whole, &tiling->block, ~tiling->reduced, block);
    vm_enter_block(&thread.vm);

    int64_t steps = run->scan->kernel->loops.extent[0];
    run_part(&thread, START);
    for (int64_t step = 0; step < steps && !is_cancelled(run->execution->cancelled); step++) {
        thread.vm.block.origin[tiling->moving_axis] =
            run->scan->kernel->backwards ? steps - 1 - step : step;
        run_part(&thread, STEP);
    }
    run_part(&thread, FINISH);
}

void scan_run(const struct prepared_scan *scan, const struct execution *execution)
{
    struct scan_context run = {scan, execution};
    parallel_for(execution, run_block, &run, scan->blocks, scan->threads);
}
