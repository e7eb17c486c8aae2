#include "server/backend/cpu/interpreter/bytecode.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "server/backend/cpu/interpreter/fold.h"

struct liveness {
    bool invariant, needs_register;
    bool needs_lanes,
        needs_rows;  /* some reader can take it from memory only AS_REGISTER; AS_ROWS */
    int last_reader; /* an index into bytecode.body */
    int destination;
    struct liveness *next_to_expire; /* another value with the same last reader */
};

struct bytecode_compiler {
    struct arena *arena;
    const struct bytecode_source *source;
    const struct stage *stage;
    struct liveness *usage; /* by value */
    struct bytecode bytecode;
};

static struct index in_axes(const struct index *index, const struct loop_tiling *tiling)
{
    struct index result = *index;
    for (int a = 0; a < tiling->whole.rank; a++)
        result.stride[a] = index->stride[tiling->loop[a]];
    return result;
}

static void access_buffer(struct vm_operation *operation, const struct bytecode_source *source,
                          int index)
{
    const struct buffer *buffer = &source->plan->buffers.items[index];
    const struct loop_tiling *tiling = source->tiling;
    int64_t size = (int64_t)dtypes[buffer->dtype].size;
    int64_t blocks = divide_up(PREFETCH_BYTES, extents_points(&tiling->block) * size);
    uint64_t step = (uint64_t)(blocks * tiling->block.count[tiling->moving_axis] * size);
    operation->access = (struct memory_operand){
        .buffer = index,
        .dtype = buffer->dtype,
        .report = buffer->report,
        .as_lanes = lanes_match(buffer->dtype, operation->type),
        .prefetch_bytes =
            (ptrdiff_t)(step * (uint64_t)operation->index.stride[tiling->moving_axis]),
        .nontemporal = buffer_bytes(buffer) >= NONTEMPORAL_BYTES && !source->kernel->carries.count};
}

static void access_tile(struct vm_operation *operation, const struct bytecode_source *source,
                        int tile)
{
    enum dtype dtype = scalar_dtype(operation->type);
    operation->access = (struct memory_operand){.buffer = FIRST_TILE_BUFFER - tile,
                                                .dtype = dtype,
                                                .report = NONE,
                                                .as_lanes = lanes_match(dtype, operation->type)};
    memcpy(operation->index.stride, source->tile_stride, sizeof operation->index.stride);
}

static void access_window(struct vm_operation *operation, const struct bytecode_source *source)
{
    const struct tile_window *window = operation->instruction->window;
    access_tile(operation, source, window->tile);
    for (int a = 0; a < source->tiling->whole.rank; a++)
        operation->index.offset += window->start[source->tiling->loop[a]] * source->tile_stride[a];
}

/* An operation's reads are numbered: first those that need a register, then its index's terms. */
static int register_reads(const struct vm_operation *operation)
{
    if (operation->instruction)
        return operation->instruction->operand_count;
    return operation->guard == NONE ? 1 : 2;
}

static int read_count(const struct vm_operation *operation)
{
    return register_reads(operation) + operation->index.term_count;
}

static int read_value(const struct vm_operation *operation, int r)
{
    if (r >= register_reads(operation))
        return operation->index.terms[r - register_reads(operation)].instruction;
    if (operation->instruction)
        return operation->instruction->operands[r];
    return r == 0 ? operation->value : operation->guard;
}

static bool is_invariant(const struct bytecode_compiler *compiler,
                         const struct vm_operation *operation)
{
    enum opcode opcode = operation->instruction->opcode;
    bool invariant = opcode != OP_REDUCED && opcode != OP_CARRIED && opcode != OP_TRANSFORMED;
    for (int a = 0; a < compiler->source->tiling->whole.rank; a++)
        invariant &= operation->index.stride[a] == 0;
    for (int r = 0; r < read_count(operation); r++)
        invariant &= compiler->usage[read_value(operation, r)].invariant;
    return invariant;
}

/* Padding and concatenation choose an operand by `index < constant`. As OP_INSIDE, that is
 * decided once for a block that does not straddle the constant, and no lane holds the index. */
static const struct instruction *as_range_test(const struct bytecode_compiler *compiler,
                                               const struct instruction *instruction)
{
    if (instruction->opcode != OP_POINTWISE || strcmp(instruction->form->name, "less") != 0)
        return instruction;
    const struct instruction *left = &compiler->stage->code.items[instruction->operands[0]];
    const struct instruction *right = &compiler->stage->code.items[instruction->operands[1]];
    if (left->opcode != OP_INDEX || right->opcode != OP_CONSTANT)
        return instruction;
    /* OP_INSIDE also tests for a negative index, so there must be none. */
    const struct index *index = left->index;
    const struct shape *loops = &compiler->source->kernel->loops;
    double highest = (double)index->offset;
    bool rises = index->term_count == 0 && index->offset >= 0;
    for (int l = 0; l < loops->rank; l++) {
        rises &= index->stride[l] >= 0;
        highest += (double)index->stride[l] * (double)loops->extent[l];
    }
    if (!rises || highest > 0x1p62)
        return instruction;
    struct instruction *test = arena_new(compiler->arena, struct instruction, 1);
    *test = (struct instruction){.opcode = OP_INSIDE,
                                 .type = SCALAR_BOOL,
                                 .index = index,
                                 .bound = most(right->constant.i, 0)};
    return test;
}

static void need_lanes_of(struct bytecode_compiler *compiler, size_t size)
{
    if (compiler->bytecode.lane_bytes < size)
        compiler->bytecode.lane_bytes = size;
}

static void add_instruction(struct bytecode_compiler *compiler, int value)
{
    const struct instruction *code = compiler->stage->code.items;
    const struct instruction *instruction = as_range_test(compiler, &code[value]);
    struct vm_operation operation = {
        .instruction = instruction, .value = value, .type = instruction->type, .guard = NONE};
    if (instruction->operand_count > 0)
        operation.operand_type = code[instruction->operands[0]].type;
    operation.selects =
        instruction->opcode == OP_POINTWISE && !strcmp(instruction->form->name, "where");
    if (instruction->index)
        operation.index = in_axes(instruction->index, compiler->source->tiling);
    if (instruction->opcode == OP_LOAD)
        access_buffer(&operation, compiler->source, instruction->buffer);
    if (instruction->opcode == OP_TRANSFORMED)
        access_tile(&operation, compiler->source, FFT_OUTPUT_TILE);
    if (instruction->opcode == OP_WINDOW)
        access_window(&operation, compiler->source);

    compiler->usage[value].invariant = is_invariant(compiler, &operation);
    if (compiler->usage[value].invariant) {
        list_push(compiler->arena, &compiler->bytecode.hoisted, operation);
    } else {
        list_push(compiler->arena, &compiler->bytecode.body, operation);
    }
}

static struct vm_operation store_of(const struct bytecode_compiler *compiler, int value, int guard)
{
    return (struct vm_operation){
        .value = value, .type = compiler->stage->code.items[value].type, .guard = guard};
}

static int latest_read(const struct store *store)
{
    int64_t latest = most(store->value, store->guard);
    for (int t = 0; t < store->index.term_count; t++)
        latest = most(latest, store->index.terms[t].instruction);
    return (int)latest;
}

/* Each store is placed as early as possible, so that its value's register is freed early. */
static void add_stores_after(struct bytecode_compiler *compiler, int value)
{
    const struct stage *stage = compiler->stage;
    for (int s = 0; s < stage->stores.count; s++) {
        const struct store *store = &stage->stores.items[s];
        if (latest_read(store) != value)
            continue;
        struct vm_operation operation = store_of(compiler, store->value, store->guard);
        operation.index = in_axes(&store->index, compiler->source->tiling);
        access_buffer(&operation, compiler->source, store->buffer);
        need_lanes_of(compiler, dtypes[operation.access.dtype].size);
        list_push(compiler->arena, &compiler->bytecode.body, operation);
    }
}

static void add_tile_store(struct bytecode_compiler *compiler, int tile)
{
    struct vm_operation operation = store_of(compiler, compiler->stage->transform_input, NONE);
    access_tile(&operation, compiler->source, tile);
    list_push(compiler->arena, &compiler->bytecode.body, operation);
}

static void keep_to_end(struct bytecode_compiler *compiler, int value, bool in_register)
{
    if (value == NONE)
        return;
    compiler->usage[value].last_reader = INT_MAX;
    compiler->usage[value].needs_register |= in_register;
    compiler->usage[value].needs_lanes |= in_register;
}

static bool is_arithmetic(const struct vm_operation *operation)
{
    return operation->instruction && (operation->instruction->opcode == OP_POINTWISE ||
                                      operation->instruction->opcode == OP_CONVERT);
}

/* Whether it stores every point, at a strided index, with nothing to report. */
static bool is_plain_store(const struct vm_operation *operation)
{
    return !operation->instruction && operation->guard == NONE &&
           operation->index.term_count == 0 && operation->access.report == NONE;
}

/* Whether the store only copies elements that a load finds, to places close by. A bool may have to
 * become 0 or 1. */
static bool is_copy(const struct bytecode_compiler *compiler, const struct vm_operation *store)
{
    if (!is_plain_store(store) || llabs(store->index.stride[0]) > VECTOR_LANES)
        return false;
    const struct instruction *load = &compiler->stage->code.items[store->value];
    if (load->opcode != OP_LOAD)
        return store->access.as_lanes;
    return store->access.dtype != DTYPE_BOOL &&
           store->access.dtype == compiler->source->plan->buffers.items[load->buffer].dtype;
}

static void find_readers(struct bytecode_compiler *compiler)
{
    for (int value = 0; value < compiler->stage->code.count; value++)
        compiler->usage[value] = (struct liveness){.invariant = compiler->usage[value].invariant};
    for (int o = 0; o < compiler->bytecode.body.count; o++) {
        const struct vm_operation *operation = &compiler->bytecode.body.items[o];
        for (int r = 0; r < read_count(operation); r++) {
            struct liveness *usage = &compiler->usage[read_value(operation, r)];
            usage->last_reader = o;
            usage->needs_register |= r < register_reads(operation);
            usage->needs_rows |= !is_copy(compiler, operation);
            usage->needs_lanes |= !is_copy(compiler, operation) && !is_arithmetic(operation);
        }
    }
    const struct kernel *kernel = compiler->source->kernel;
    for (int c = 0; compiler->stage != &kernel->tail && c < kernel->carries.count; c++) {
        keep_to_end(compiler, kernel->carries.items[c].first, true);
        keep_to_end(compiler, kernel->carries.items[c].next, true);
    }
    for (int r = 0; compiler->stage == kernel_last_stage(kernel) && r < kernel->reductions.count;
         r++) {
        const struct reduction *reduction = &kernel->reductions.items[r];
        /* A fold reads strided elements and an affine position as they are. */
        bool folds = compiler->source->tiling->folded_axis != NONE && reduction->guard == NONE;
        struct fold_operands read = {1, {reduction->value}, {false}, 0};
        if (folds)
            read = fold_operands(compiler->stage, reduction);
        for (int o = 0; o < read.count; o++)
            keep_to_end(compiler, read.values[o],
                        !folds || !loads_lanes(compiler->source->plan,
                                               &compiler->stage->code.items[read.values[o]]));
        keep_to_end(compiler, reduction->guard, true);
        if (reduction->reducer >= REDUCE_ARGMIN)
            keep_to_end(compiler, reduction->position, !folds);
    }
}

/* Drops what as_range_test and folds have left without a reader. False if there is nothing. */
static bool drop_unread(struct bytecode_compiler *compiler)
{
    struct bytecode *bytecode = &compiler->bytecode;
    int before = bytecode->body.count;
    bytecode->body.count = 0;
    for (int o = 0; o < before; o++) {
        struct vm_operation operation = bytecode->body.items[o];
        if (!operation.instruction || compiler->usage[operation.value].last_reader > 0)
            bytecode->body.items[bytecode->body.count++] = operation;
    }
    return bytecode->body.count < before;
}

/* With a uniform condition, `where` aliases one of its operands instead of copying it. So those
 * operands must live as long as its result. */
static void keep_selected_operands(struct bytecode_compiler *compiler)
{
    for (int o = compiler->bytecode.body.count - 1; o >= 0; o--) {
        const struct vm_operation *operation = &compiler->bytecode.body.items[o];
        for (int r = 1; operation->selects && r < register_reads(operation); r++) {
            struct liveness *usage = &compiler->usage[read_value(operation, r)];
            usage->last_reader =
                (int)most(usage->last_reader, compiler->usage[operation->value].last_reader);
        }
    }
}

/* Finds the loads and stores whose memory can take the place of a register. An output may overwrite
 * an input, so a load is stable only up to the next store. A scan keeps values for longer. */
static void spare_copies(struct bytecode_compiler *compiler)
{
    struct bytecode *bytecode = &compiler->bytecode;
    for (int o = bytecode->body.count - 1, next_store = INT_MAX; o >= 0; o--) {
        struct vm_operation *operation = &bytecode->body.items[o];
        const struct liveness *usage = &compiler->usage[operation->value];
        if (!operation->instruction) {
            next_store = o;
            continue;
        }
        operation->is_stable =
            usage->last_reader <= next_store && !compiler->source->kernel->carries.count;
        if (operation->is_stable && !usage->needs_lanes && !usage->needs_rows)
            operation->may_stay = AS_STRIDED;
        else if (operation->is_stable && !usage->needs_lanes && operation->access.as_lanes)
            operation->may_stay = AS_ROWS;
        const struct vm_operation *next = operation + 1;
        operation->is_stored_next = is_arithmetic(operation) && next_store == o + 1 &&
                                    next->value == operation->value && is_plain_store(next) &&
                                    next->access.as_lanes && !next->access.nontemporal;
        operation->is_only_stored = usage->last_reader == o + 1;
    }
}

/* Linear-scan allocation. The register freed last is reused first, since it is the likeliest to
 * be in the cache. */
static void assign_registers(struct bytecode_compiler *compiler)
{
    struct bytecode *bytecode = &compiler->bytecode;
    int *freed = arena_new(compiler->arena, int, bytecode->body.count), free_count = 0;
    struct liveness **expiring =
        arena_new(compiler->arena, struct liveness *, bytecode->body.count);
    for (int o = 0; o < bytecode->body.count; o++) {
        struct vm_operation *operation = &bytecode->body.items[o];
        if (operation->instruction) {
            struct liveness *made = &compiler->usage[operation->value];
            made->destination = free_count > 0 ? freed[--free_count] : bytecode->register_count++;
            operation->destination = made->destination;
            operation->needs_register = made->needs_register;
            if (made->last_reader < bytecode->body.count) {
                made->next_to_expire = expiring[made->last_reader];
                expiring[made->last_reader] = made;
            }
        }
        for (const struct liveness *usage = expiring[o]; usage; usage = usage->next_to_expire)
            freed[free_count++] = usage->destination;
    }
}

struct bytecode bytecode_compile(struct arena *arena, const struct bytecode_source *source,
                                 const struct stage *stage)
{
    struct bytecode_compiler compiler = {
        arena, source, stage, arena_new(arena, struct liveness, stage->code.count),
        .bytecode = {.value_count = stage->code.count, .lane_bytes = sizeof(int64_t)}};
    for (int value = 0; value < stage->code.count; value++) {
        add_instruction(&compiler, value);
        need_lanes_of(&compiler, lane_size(stage->code.items[value].type));
        add_stores_after(&compiler, value);
    }
    if (source->filled_tile != NONE)
        add_tile_store(&compiler, source->filled_tile);
    do
        find_readers(&compiler);
    while (drop_unread(&compiler));
    keep_selected_operands(&compiler);
    spare_copies(&compiler);
    assign_registers(&compiler);
    return compiler.bytecode;
}
