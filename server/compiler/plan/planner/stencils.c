/* Stencils: which values a kernel keeps in tiles (kernel.h), because it reads them at several
 * shifts. Slices, rolls, pads and sliding windows (windows.c) all give shifts.
 *
 * A stored value's expression is emitted into a draft, to see at which indices it needs each other
 * value. The last value that is worth a tile gets one, and the draft is made again, until none is
 * left. Each tile's own expression is then treated in the same way.
 *
 * A value that was to be stored only for this kernel's sake is *absorbed*: the kernel computes it,
 * and it is not stored. So the passes of a separable filter, and the work before and after them,
 * become one kernel. Each level of tiles widens the halo of those below it, so if the target finds
 * the kernel wasteful, it is made again with fewer levels. */
#include <assert.h>
#include <stdlib.h>

#include "server/compiler/plan/planner/shift.h"
#include "server/compiler/program/arithmetic.h"

enum {
    MAX_LEVELS = 4,
    MAX_TILES = 6,        /* that one stage reads */
    MAX_HALO = 64,        /* of shifted reads. Those that are further apart share too little. */
    FEW_POINTS = 1 << 14, /* a smaller array stays in the cache */

    /* In instructions: the price of a load, of an index that meets a boundary, and of passing an
     * element through a tile. */
    LOAD_COST = 8,
    INDEX_COST = 3,
    TILE_COST = 56,
};

/* The most elements that a kernel's largest tile may have for each result, if it has several levels
 * and if it has one. */
#define MAX_NESTED_REDUNDANCY 2.6
#define MAX_REDUNDANCY 4.0

/* A stage needs a value that no tile has. */
struct tile_request {
    struct planned_value *planned;
    const struct index *indices;
    const struct tile_window *window; /* if it needs a window that starts at these indices */
};

struct tiled_value {
    struct planned_value *planned;
    struct shift_range range;
    LIST(const struct tile_window *) reads; /* the plain ones so far, so that equal ones merge */
};

/* The state of one stage. */
struct tiled_values {
    LIST(struct tiled_value) tiles;
    LIST(struct tile_request) requests; /* of the present draft */
};

/* One attempt at a kernel. */
struct stencil_builder {
    struct planner *planner;
    struct planned_value *root;
    int levels;   /* the most that it may have */
    bool absorbs; /* it may absorb values */
    int deepest;  /* the levels that it has */
    int weight;
    LIST(struct absorbed_value {
        struct planned_value *planned;
        int buffer;
    })
    absorbed;
    bool failed;
};

/* ---- Reading tiles ---- */

/* The tile that has the value at these indices, or NULL. Sets the window's tile and start. */
static struct tiled_value *find_tile(struct emitter *emitter, const struct planned_value *planned,
                                     const struct index *indices, struct tile_window *window)
{
    for (int i = 0; i < emitter->tiled->tiles.count; i++) {
        struct tiled_value *tile = &emitter->tiled->tiles.items[i];
        struct shift_range range = tile->range;
        struct shift shift;
        if (tile->planned != planned ||
            !shift_of_indices(emitter, &planned->value.shape, indices, &shift) ||
            !shift_range_add(&range, &shift, 0))
            continue;
        tile->range = range; /* it may have gained a boundary */
        window->tile = i;
        for (int a = 0; a < shift.rank; a++)
            if (shift.axes[a].loop != NONE)
                window->start[shift.axes[a].loop] = shift.axes[a].offset - range.low.axes[a].offset;
        return tile;
    }
    return NULL;
}

static struct tile_window single_element(void)
{
    struct tile_window window = {.weights = NONE};
    for (int loop = 0; loop < MAX_RANK; loop++)
        window.extent[loop] = 1;
    return window;
}

static int emit_read(struct emitter *emitter, enum scalar type, const struct tile_window *window)
{
    return emit_instruction(
        emitter, (struct instruction){.opcode = OP_WINDOW, .type = type, .window = window});
}

int emit_from_tile(struct emitter *emitter, struct planned_value *planned,
                   const struct index *indices)
{
    struct arena *arena = emitter->planner->arena;
    struct tile_window window = single_element();
    struct tiled_value *tile = find_tile(emitter, planned, indices, &window);
    if (!tile) {
        list_push(arena, &emitter->tiled->requests, {planned, indices, NULL});
        return NONE;
    }
    int read = 0;
    while (read < tile->reads.count &&
           memcmp(tile->reads.items[read]->start, window.start, sizeof window.start) != 0)
        read++;
    if (read == tile->reads.count)
        list_push(arena, &tile->reads, arena_copy(arena, &window, sizeof window));
    return emit_read(emitter, planned->value.type, tile->reads.items[read]);
}

/* Whether a window can slide from these indices: they are a shift with no boundary, which follows
 * a loop along each axis of the window. */
static bool slides_from(const struct emitter *emitter, const struct planned_value *planned,
                        const struct index *indices, struct shift *shift)
{
    if (!shift_of_indices(emitter, &planned->value.shape, indices, shift) ||
        shift_has_boundary(shift))
        return false;
    for (int a = 0; a < shift->rank; a++)
        if (planned->window->extent[a] > 1 && shift->axes[a].loop == NONE)
            return false;
    return true;
}

int emit_window(struct emitter *emitter, struct planned_value *planned, const struct index *indices)
{
    struct arena *arena = emitter->planner->arena;
    struct planned_value *samples = operand_of(planned, 0);
    const struct tile_window *own = planned->window;
    struct tile_window window = single_element();
    struct shift shift;
    if (!slides_from(emitter, planned, indices, &shift) ||
        !find_tile(emitter, samples, indices, &window)) {
        /* This draft will be replaced, so any instruction will do. */
        list_push(arena, &emitter->tiled->requests, {samples, indices, own});
        return emit_read(emitter, planned->value.type, own);
    }
    for (int a = 0; a < shift.rank; a++)
        if (shift.axes[a].loop != NONE) {
            window.extent[shift.axes[a].loop] = own->extent[a];
            window.weight_index.stride[shift.axes[a].loop] = own->weight_index.stride[a];
        }
    window.weight_index.offset = own->weight_index.offset;
    window.reducer = own->reducer;
    window.weights = own->weights;
    window.weight_type = own->weight_type;
    window.skips_zeros = own->skips_zeros;
    if (own->weights != NONE)
        list_push(arena, &emitter->reads, (struct value_read){operand_of(planned, 1), NULL});
    return emit_read(emitter, planned->value.type, arena_copy(arena, &window, sizeof window));
}

/* ---- Choosing tiles ---- */

/* The requests for one value that a tile could serve. */
struct shifted_reads {
    struct tile_request first;
    struct shift_range range;
    int count;    /* of different shifts */
    bool are_all; /* there are no other requests for it */
};

static struct shifted_reads group_requests(const struct emitter *draft,
                                           const struct tile_request *requests, int count)
{
    struct shifted_reads reads = {.are_all = true};
    struct shift *shifts = arena_new(draft->planner->arena, struct shift, count);
    for (int i = 0; i < count; i++) {
        struct shift *shift = &shifts[reads.count];
        if (!shift_of_indices(draft, &requests[i].planned->value.shape, requests[i].indices,
                              shift) ||
            (reads.count && !shift_range_add(&reads.range, shift, MAX_HALO))) {
            reads.are_all = false;
            continue;
        }
        if (!reads.count) {
            reads.first = requests[i];
            reads.range.low = *shift;
        }
        int earlier = 0;
        while (!shift_same_offsets(&shifts[earlier], shift))
            earlier++;
        reads.count += earlier == reads.count;
    }
    return reads;
}

/* What one element of the value costs, at the range's lowest shift. */
static int element_cost(struct stencil_builder *builder, const struct emitter *draft,
                        const struct shifted_reads *reads)
{
    struct planned_value *planned = reads->first.planned;
    struct emitter *alone = emitter_new(builder->planner, &draft->kernel->loops);
    alone->tiled = &(struct tiled_values){0};
    emit_value(alone, planned, shift_indices(alone, &planned->value.shape, &reads->range.low));
    int cost = 0;
    for (int i = 0; i < alone->stage->code.count; i++) {
        const struct instruction *instruction = &alone->stage->code.items[i];
        if (instruction->opcode == OP_POINTWISE)
            cost += instruction->form->cost;
        else if (instruction->opcode == OP_LOAD)
            cost += LOAD_COST;
        else if (instruction->index)
            cost += INDEX_COST;
    }
    return cost;
}

static bool may_absorb(const struct stencil_builder *builder, const struct planned_value *planned)
{
    bool is_ours = planned->sole_reader == builder->root;
    for (int i = 0; i < builder->absorbed.count; i++)
        is_ours |= planned->sole_reader == builder->absorbed.items[i].planned;
    return builder->absorbs && is_ours && is_stored(planned) &&
           builder->planner->plan->buffers.items[planned->buffer].region == REGION_SCRATCH &&
           builder->weight + planned->weight <= 2 * MAX_KERNEL_WEIGHT;
}

static void absorb(struct stencil_builder *builder, struct planned_value *planned)
{
    list_push(builder->planner->arena, &builder->absorbed, {planned, planned->buffer});
    builder->weight += planned->weight;
    planned->buffer = NONE;
}

/* Decides how the stage gets one value. Returns true if that needs a new draft. `level` is 0 for
 * the stage that stores, 1 for its tiles, and so on. */
static bool serve(struct stencil_builder *builder, struct emitter *draft,
                  const struct tile_request *requests, int count, int level)
{
    struct planned_value *planned = requests->planned;
    if (count == 1 && !requests->window && !planned->window && (level == 0 || !is_stored(planned)))
        return false;
    struct shifted_reads reads = group_requests(draft, requests, count);
    bool has_room = level < builder->levels && draft->tiled->tiles.count < MAX_TILES;
    if (requests->window) {
        builder->failed |= !has_room || reads.count != 1 || !reads.are_all;
        for (int a = 0; a < reads.range.low.rank; a++)
            reads.range.halo[a] = requests->window->extent[a] - 1;
    }
    if (builder->failed || !has_room || reads.count == 0)
        return false;

    bool absorbs = reads.are_all && may_absorb(builder, planned);
    if (planned->window) {
        struct shift shift;
        /* At several shifts it needs a tile, in whose stage it is then absorbed. */
        absorbs &= !shift_has_boundary(&reads.range.low) &&
                   slides_from(draft, planned, reads.first.indices, &shift) &&
                   level + (reads.count > 1) < builder->levels;
    }
    if (absorbs && reads.count == 1 && !requests->window) {
        absorb(builder, planned);
        return true;
    }
    if (!requests->window) {
        if (reads.count == 1 || shape_count(&draft->kernel->loops) < FEW_POINTS)
            return false;
        if (!absorbs && (reads.count - 1) * element_cost(builder, draft, &reads) < TILE_COST)
            return false;
    }
    if (absorbs && !planned->window)
        absorb(builder, planned);
    list_push(builder->planner->arena, &draft->tiled->tiles,
              {.planned = planned, .range = reads.range});
    return true;
}

static int last_value_first(const void *a, const void *b)
{
    return ((const struct tile_request *)b)->planned->value.id -
           ((const struct tile_request *)a)->planned->value.id;
}

static bool serve_one(struct stencil_builder *builder, struct emitter *draft, int level)
{
    struct tile_request *requests = draft->tiled->requests.items;
    int count = draft->tiled->requests.count;
    if (count)
        qsort(requests, count, sizeof *requests, last_value_first);
    for (int first = 0, end = 0; first < count && !builder->failed; first = end) {
        while (end < count && requests[end].planned == requests[first].planned)
            end++;
        if (serve(builder, draft, requests + first, end - first, level))
            return true;
    }
    return false;
}

/* ---- Making a kernel ---- */

/* Emits the root if `tile` is NULL, and otherwise that tile of a stage with these loops. Its reads
 * include those of its own tiles. */
static struct emitter *emit_stage(struct stencil_builder *builder, struct shape loops,
                                  const struct tiled_value *tile, int level)
{
    struct arena *arena = builder->planner->arena;
    for (int a = 0; tile && a < tile->range.low.rank; a++)
        if (tile->range.halo[a])
            loops.extent[tile->range.low.axes[a].loop] += tile->range.halo[a];
    builder->deepest = (int)most(builder->deepest, level);

    struct tiled_values tiled = {0};
    struct emitter *emitter;
    do {
        emitter = emitter_new(builder->planner, &loops);
        emitter->tiled = &tiled;
        tiled.requests.count = 0;
        emitter->stage->transform_input =
            tile ? emit_value(emitter, tile->planned,
                              shift_indices(emitter, &tile->planned->value.shape, &tile->range.low))
                 : emit_expression(emitter, builder->root, indices_of_loops(emitter));
    } while (serve_one(builder, emitter, level));
    emitter->tiled = NULL;

    struct kernel *kernel = emitter->kernel;
    for (int i = 0; i < tiled.tiles.count && !builder->failed; i++) {
        struct emitter *inner = emit_stage(builder, loops, &tiled.tiles.items[i], level + 1);
        drop_unused_code(arena, inner->kernel, inner->stage);
        list_push(arena, &kernel->tiles, inner->kernel);
        kernel->max_index = most(kernel->max_index, inner->kernel->max_index);
        for (int j = 0; j < inner->reads.count; j++)
            list_push(arena, &emitter->reads, inner->reads.items[j]);
    }
    return emitter;
}

static bool is_acceptable(const struct stencil_builder *builder, const struct emitter *emitter)
{
    bool is_whole = !builder->failed;
    /* One stage may have loaded a value before another absorbed it. */
    for (int i = 0; i < emitter->reads.count; i++)
        is_whole &= is_stored(emitter->reads.items[i].planned);
    if (!is_whole)
        return false;
    /* windows.c has checked that a window alone is worth its tile. */
    if (builder->root->window && builder->deepest == 1)
        return true;
    const struct target *target = builder->planner->target;
    return target->tile_redundancy(target, emitter->kernel) <=
           (builder->deepest > 1 ? MAX_NESTED_REDUNDANCY : MAX_REDUNDANCY);
}

static void find_stencil(struct planner *planner, struct planned_value *root)
{
    /* The last attempt has one level, and absorbs nothing. */
    for (int levels = MAX_LEVELS; levels >= 0; levels--) {
        struct stencil_builder builder = {.planner = planner,
                                          .root = root,
                                          .levels = (int)most(levels, 1),
                                          .absorbs = levels > 0,
                                          .weight = root->weight};
        struct emitter *emitter = emit_stage(&builder, root->value.shape, NULL, 0);
        if (!builder.failed && builder.deepest == 0)
            return;
        if (is_acceptable(&builder, emitter)) {
            root->stencil = emitter;
            root->weight = builder.weight;
            return;
        }
        for (int i = 0; i < builder.absorbed.count; i++)
            builder.absorbed.items[i].planned->buffer = builder.absorbed.items[i].buffer;
        levels = (int)least(levels, most(builder.deepest, 1));
    }
    assert(!root->window);
}

static bool is_element_wise(const struct value *value)
{
    return value->primitive == PRIM_POINTWISE || value->primitive == PRIM_CONVERT ||
           value->primitive == PRIM_ROUND || value_moves_elements(value);
}

bool may_read_from_tile(const struct planned_value *root, const struct planned_value *view)
{
    const struct value *value = &view->value;
    bool may = is_element_wise(&root->value) && shape_count(&root->value.shape) >= FEW_POINTS &&
               value->primitive == PRIM_VIEW && value->shape.rank == value->operands[0]->shape.rank;
    for (int axis = 0; may && axis < value->shape.rank; axis++)
        may = value->view[axis].step[axis] == (value->shape.extent[axis] > 1) &&
              llabs(value->operands[0]->shape.extent[axis] - value->shape.extent[axis]) <= MAX_HALO;
    return may;
}

static bool has_shifts(const struct planner *planner)
{
    for (int id = 0; id < planner->values.count; id++) {
        const struct value *value = &planner->values.items[id]->value;
        if (planner->values.items[id]->window)
            return true;
        for (int from = 0; value->primitive == PRIM_VIEW && from < value->operands[0]->shape.rank;
             from++)
            if (value->view[from].start)
                return true;
    }
    return false;
}

void find_stencils(struct planner *planner)
{
    if (!has_shifts(planner))
        return;
    for (int id = planner->values.count - 1; id >= 0; id--) {
        struct planned_value *planned = planner->values.items[id];
        if (is_stored(planned) && (planned->window || is_element_wise(&planned->value)))
            find_stencil(planner, planned);
    }
}
