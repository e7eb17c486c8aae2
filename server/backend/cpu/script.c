#include "server/backend/cpu/script.h"

#include <limits.h>
#include <string.h>

enum { STREAMED_BYTES = 16 << 20 };

struct usage {
    bool invariant, as_lanes;
    int last_reader; /* in script.each */
    int home;
    struct usage *next_to_expire; /* another with the same last reader */
};

struct compiler {
    struct arena *arena;
    const struct script_source *source;
    const struct stage *stage;
    struct usage *usage; /* by value */
    struct script script;
};

static struct index in_axes(const struct index *index, const struct tiling *tiling)
{
    struct index result = *index;
    for (int a = 0; a < tiling->whole.rank; a++)
        result.stride[a] = index->stride[tiling->loop[a]];
    return result;
}

static void reach_buffer(struct operation *operation, const struct script_source *source, int index)
{
    const struct buffer *buffer = &source->plan->buffers.items[index];
    const struct tiling *tiling = source->tiling;
    int64_t size = (int64_t)dtypes[buffer->dtype].size;
    int64_t blocks = divide_up(PREFETCH_BYTES, box_points(&tiling->block) * size);
    uint64_t step = (uint64_t)(blocks * tiling->block.count[tiling->moving_axis] * size);
    operation->access = (struct access){
        .buffer = index,
        .dtype = buffer->dtype,
        .report = buffer->report,
        .ahead = (ptrdiff_t)(step * (uint64_t)operation->index.stride[tiling->moving_axis]),
        .streamed = buffer_bytes(buffer) >= STREAMED_BYTES};
}

static void reach_panel(struct operation *operation, const struct script_source *source, int buffer)
{
    operation->access = (struct access){
        .buffer = buffer, .dtype = scalar_dtype(source->kernel->transform_type), .report = NONE};
    memcpy(operation->index.stride, source->panel_stride, sizeof operation->index.stride);
}

/* The values that an operation reads: first those read as lanes, and then its index's terms. */
static int lane_reads(const struct operation *operation)
{
    if (operation->instruction)
        return operation->instruction->operand_count;
    return operation->guard == NONE ? 1 : 2;
}

static int read_count(const struct operation *operation)
{
    return lane_reads(operation) + operation->index.term_count;
}

static int read_value(const struct operation *operation, int r)
{
    if (r >= lane_reads(operation))
        return operation->index.terms[r - lane_reads(operation)].instruction;
    if (operation->instruction)
        return operation->instruction->operands[r];
    return r == 0 ? operation->value : operation->guard;
}

static bool is_invariant(const struct compiler *compiler, const struct operation *operation)
{
    enum opcode opcode = operation->instruction->opcode;
    bool invariant = opcode != OP_REDUCED && opcode != OP_TRANSFORMED;
    for (int a = 0; a < compiler->source->tiling->whole.rank; a++)
        invariant &= operation->index.stride[a] == 0;
    for (int r = 0; r < read_count(operation); r++)
        invariant &= compiler->usage[read_value(operation, r)].invariant;
    return invariant;
}

static void add_instruction(struct compiler *compiler, int value)
{
    const struct instruction *code = compiler->stage->code.items, *instruction = &code[value];
    struct operation operation = {
        .instruction = instruction, .value = value, .type = instruction->type, .guard = NONE};
    if (instruction->operand_count > 0)
        operation.operand_type = code[instruction->operands[0]].type;
    operation.selects =
        instruction->opcode == OP_POINTWISE && !strcmp(instruction->form->name, "where");
    if (instruction->index)
        operation.index = in_axes(instruction->index, compiler->source->tiling);
    if (instruction->opcode == OP_LOAD)
        reach_buffer(&operation, compiler->source, instruction->buffer);
    if (instruction->opcode == OP_TRANSFORMED)
        reach_panel(&operation, compiler->source, BUFFER_SPECTRUM);

    compiler->usage[value].invariant = is_invariant(compiler, &operation);
    if (compiler->usage[value].invariant) {
        list_push(compiler->arena, &compiler->script.once, operation);
    } else {
        list_push(compiler->arena, &compiler->script.each, operation);
    }
}

static struct operation store_of(const struct compiler *compiler, int value, int guard)
{
    return (struct operation){
        .value = value, .type = compiler->stage->code.items[value].type, .guard = guard};
}

static int latest_read(const struct store *store)
{
    int64_t latest = most(store->value, store->guard);
    for (int t = 0; t < store->index.term_count; t++)
        latest = most(latest, store->index.terms[t].instruction);
    return (int)latest;
}

/* A store comes as early as it can, which frees its register. */
static void add_stores_after(struct compiler *compiler, int value)
{
    const struct stage *stage = compiler->stage;
    for (int s = 0; s < stage->stores.count; s++) {
        const struct store *store = &stage->stores.items[s];
        if (latest_read(store) != value)
            continue;
        struct operation operation = store_of(compiler, store->value, store->guard);
        operation.index = in_axes(&store->index, compiler->source->tiling);
        reach_buffer(&operation, compiler->source, store->buffer);
        list_push(compiler->arena, &compiler->script.each, operation);
    }
}

static void add_feed(struct compiler *compiler)
{
    struct operation operation = store_of(compiler, compiler->stage->transform_input, NONE);
    reach_panel(&operation, compiler->source, BUFFER_FEED);
    list_push(compiler->arena, &compiler->script.each, operation);
}

static void find_readers(struct compiler *compiler)
{
    for (int o = 0; o < compiler->script.each.count; o++) {
        const struct operation *operation = &compiler->script.each.items[o];
        for (int r = 0; r < read_count(operation); r++) {
            struct usage *usage = &compiler->usage[read_value(operation, r)];
            usage->last_reader = o;
            usage->as_lanes |= r < lane_reads(operation);
        }
    }
    const struct kernel *kernel = compiler->source->kernel;
    if (compiler->stage != kernel_last_stage(kernel))
        return;
    for (int r = 0; r < kernel->reductions.count; r++) {
        const struct reduction *reduction = &kernel->reductions.items[r];
        int kept[] = {reduction->value, reduction->guard,
                      reduction->reducer >= REDUCE_ARGMIN ? reduction->position : NONE};
        for (int k = 0; k < 3; k++) {
            if (kept[k] != NONE) {
                compiler->usage[kept[k]].last_reader = INT_MAX;
                compiler->usage[kept[k]].as_lanes = true;
            }
        }
    }
}

static void keep_selected_operands(struct compiler *compiler)
{
    for (int o = compiler->script.each.count - 1; o >= 0; o--) {
        const struct operation *operation = &compiler->script.each.items[o];
        for (int r = 1; operation->selects && r < lane_reads(operation); r++) {
            struct usage *usage = &compiler->usage[read_value(operation, r)];
            usage->last_reader =
                (int)most(usage->last_reader, compiler->usage[operation->value].last_reader);
        }
    }
}

/* The register freed last is taken first, since it is the likeliest to be in the cache. */
static void assign_registers(struct compiler *compiler)
{
    struct script *script = &compiler->script;
    int *freed = arena_new(compiler->arena, int, script->each.count), free_count = 0;
    struct usage **expiring = arena_new(compiler->arena, struct usage *, script->each.count);
    for (int o = 0; o < script->each.count; o++) {
        struct operation *operation = &script->each.items[o];
        if (operation->instruction) {
            struct usage *made = &compiler->usage[operation->value];
            made->home = free_count > 0 ? freed[--free_count] : script->register_count++;
            operation->home = made->home;
            operation->as_lanes = made->as_lanes;
            if (made->last_reader < script->each.count) {
                made->next_to_expire = expiring[made->last_reader];
                expiring[made->last_reader] = made;
            }
        }
        for (const struct usage *usage = expiring[o]; usage; usage = usage->next_to_expire)
            freed[free_count++] = usage->home;
    }
}

struct script script_compile(struct arena *arena, const struct script_source *source,
                             const struct stage *stage)
{
    const struct kernel *kernel = source->kernel;
    struct compiler compiler = {arena, source, stage,
                                arena_new(arena, struct usage, stage->code.count),
                                .script.value_count = stage->code.count};
    for (int value = 0; value < stage->code.count; value++) {
        add_instruction(&compiler, value);
        add_stores_after(&compiler, value);
    }
    if (stage != &kernel->tail && stage != kernel_last_stage(kernel))
        add_feed(&compiler);
    find_readers(&compiler);
    keep_selected_operands(&compiler);
    assign_registers(&compiler);
    return compiler.script;
}
