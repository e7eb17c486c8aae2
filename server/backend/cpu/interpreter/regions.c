#include "server/backend/cpu/interpreter/regions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "server/compiler/plan/scan_roles.h"
#include "server/compiler/program/arithmetic.h"

enum {
    MOST_REGIONS = 32,
    MOST_INSTRUCTIONS = 2048, /* in all regions together */
    LEAST_CUT_POINTS = 1024,  /* a smaller region gains less than starting a second one costs */
    MOST_WRAPS = 2,           /* a quotient with more steps comes from a reshape, not a roll */
};

/* Where to split a region: the second part begins at that counter. */
struct region_cut {
    int loop; /* or NONE */
    int64_t at;
};

struct specialiser {
    struct arena *arena;
    int rank;
    struct stage_region *region;
    struct instruction *code;
    int *same_as;            /* for each instruction, itself or an earlier one with its value */
    struct region_cut *cuts; /* for each instruction, one that would help to decide it */
};

/* ---- Affine indices, which have no terms ---- */

/* Indices wrap round, as in struct index. */
static void add_scaled(struct index *sum, const struct index *term, int64_t scale)
{
    sum->offset = (int64_t)((uint64_t)sum->offset + (uint64_t)scale * (uint64_t)term->offset);
    for (int l = 0; l < MAX_RANK; l++)
        sum->stride[l] =
            (int64_t)((uint64_t)sum->stride[l] + (uint64_t)scale * (uint64_t)term->stride[l]);
}

/* Whether it is affine, and so small that sums of a few such indices cannot overflow. */
static bool is_affine(const struct specialiser *s, const struct index *index)
{
    double size = fabs((double)index->offset);
    for (int l = 0; l < s->rank; l++)
        size += fabs((double)index->stride[l]) * (double)s->region->end[l];
    return index->term_count == 0 && size < 0x1p60;
}

static bool value_as_index(const struct specialiser *s, int value, struct index *index)
{
    const struct instruction *instruction = &s->code[value];
    if (instruction->opcode == OP_INDEX)
        *index = *instruction->index;
    else if (instruction->opcode == OP_CONSTANT && instruction->type == SCALAR_INT)
        *index = (struct index){.offset = instruction->constant.i};
    else
        return false;
    return is_affine(s, index);
}

/* The greatest value in the region, or else the least. */
static int64_t extreme(const struct specialiser *s, const struct index *index, bool greatest)
{
    int64_t value = index->offset;
    for (int l = 0; l < s->rank; l++)
        value += index->stride[l] *
                 ((index->stride[l] > 0) == greatest ? s->region->end[l] - 1 : s->region->first[l]);
    return value;
}

enum bound_side { BELOW, NOT_BELOW, BOTH_SIDES };

/* On which side of `bound` the index is. If it crosses that along a single loop, the place becomes
 * the instruction's cut. */
static enum bound_side side_of(struct specialiser *s, int value, const struct index *index,
                               int64_t bound)
{
    int64_t low = extreme(s, index, false), high = extreme(s, index, true);
    if (high < bound || low >= bound)
        return high < bound ? BELOW : NOT_BELOW;
    for (int l = 0; l < s->rank; l++) {
        int64_t step = llabs(index->stride[l]), first = s->region->first[l];
        if (step * (s->region->end[l] - 1 - first) == high - low) {
            int64_t distance = index->stride[l] > 0 ? bound - low : high - bound + 1;
            s->cuts[value] = (struct region_cut){l, first + divide_up(distance, step)};
        }
    }
    return BOTH_SIDES;
}

/* ---- Specialising ---- */

static void set_constant(struct specialiser *s, int value, union number number)
{
    s->code[value] = (struct instruction){OP_CONSTANT, s->code[value].type, .constant = number};
}

static void set_index(struct specialiser *s, int value, const struct index *index)
{
    s->code[value] = (struct instruction){OP_INDEX, SCALAR_INT,
                                          .index = arena_copy(s->arena, index, sizeof *index)};
}

/* Moves the terms that have become affine into the offset and the strides. */
static struct index substitute(struct specialiser *s, const struct index *index)
{
    struct index result = *index, known;
    struct index_term *terms = arena_new(s->arena, struct index_term, index->term_count);
    result.terms = terms;
    result.term_count = 0;
    for (int t = 0; t < index->term_count; t++) {
        struct index_term term = {s->same_as[index->terms[t].instruction], index->terms[t].scale};
        if (value_as_index(s, term.instruction, &known))
            add_scaled(&result, &known, term.scale);
        else
            terms[result.term_count++] = term;
    }
    return result;
}

static void decide_bounded(struct specialiser *s, int value)
{
    struct instruction instruction = s->code[value];
    const struct index *index = instruction.index;
    int64_t bound = instruction.bound;
    if (instruction.opcode == OP_QUOTIENT) {
        int64_t low = extreme(s, index, false) / bound, high = extreme(s, index, true) / bound;
        if (low == high)
            set_constant(s, value, (union number){.i = low});
        else if (high - low <= MOST_WRAPS)
            side_of(s, value, index, high * bound);
        return;
    }
    enum bound_side start = side_of(s, value, index, 0), end = side_of(s, value, index, bound);
    if (start == BOTH_SIDES || end == BOTH_SIDES)
        return;
    bool inside = start == NOT_BELOW && end == BELOW;
    if (instruction.opcode == OP_INSIDE)
        set_constant(s, value, (union number){.b = inside});
    else if (inside)
        set_index(s, value, index);
    else
        set_constant(s, value, (union number){.i = start == BELOW ? 0 : bound - 1});
}

static bool is_call(const struct instruction *instruction, const char *name)
{
    return strcmp(instruction->form->name, name) == 0;
}

/* A function of two affine indices. */
static void decide_binary(struct specialiser *s, int value, struct index left,
                          const struct index *right)
{
    struct instruction call = s->code[value];
    add_scaled(&left, right, is_call(&call, "add") ? 1 : -1);
    if (is_call(&call, "add") || is_call(&call, "subtract")) {
        set_index(s, value, &left);
        return;
    }
    if (is_call(&call, "equal") || is_call(&call, "not_equal")) {
        enum bound_side negative = side_of(s, value, &left, 0),
                        at_most_zero = side_of(s, value, &left, 1);
        bool equal = negative == NOT_BELOW && at_most_zero == BELOW;
        if (negative != BOTH_SIDES && at_most_zero != BOTH_SIDES)
            set_constant(s, value, (union number){.b = equal == is_call(&call, "equal")});
        return;
    }
    /* Each depends on whether left - right < bound. */
    static const struct {
        const char *name;
        int bound;
        enum bound_side holds; /* where it is true, or gives the left operand */
    } tests[] = {{"less", 0, BELOW},       {"greater_equal", 0, NOT_BELOW},
                 {"less_equal", 1, BELOW}, {"greater", 1, NOT_BELOW},
                 {"minimum", 0, BELOW},    {"maximum", 0, NOT_BELOW}};
    for (size_t t = 0; t < sizeof tests / sizeof *tests; t++) {
        enum bound_side side =
            is_call(&call, tests[t].name) ? side_of(s, value, &left, tests[t].bound) : BOTH_SIDES;
        if (side != BOTH_SIDES && call.type == SCALAR_BOOL)
            set_constant(s, value, (union number){.b = side == tests[t].holds});
        else if (side != BOTH_SIDES)
            s->same_as[value] = call.operands[side != tests[t].holds];
    }
}

static void decide_pointwise(struct specialiser *s, int value)
{
    const struct instruction *call = &s->code[value];
    const int *operands = call->operands;
    union number flags[POINTWISE_MAX_OPERANDS];
    int known = 0; /* how many leading operands are constant bools */
    for (; known < call->operand_count && s->code[operands[known]].opcode == OP_CONSTANT &&
           s->code[operands[known]].type == SCALAR_BOOL;
         known++)
        flags[known] = s->code[operands[known]].constant;
    struct index left, right;
    if (known == call->operand_count)
        set_constant(s, value, call->form->evaluate(flags));
    else if (known > 0 && is_call(call, "where"))
        s->same_as[value] = operands[flags[0].b ? 1 : 2];
    else if (call->operand_count == 2 && value_as_index(s, operands[0], &left) &&
             value_as_index(s, operands[1], &right))
        decide_binary(s, value, left, &right);
}

static void specialise_instruction(struct specialiser *s, int value)
{
    struct instruction *instruction = &s->code[value];
    s->same_as[value] = value;
    s->cuts[value].loop = NONE;
    for (int o = 0; o < instruction->operand_count; o++)
        instruction->operands[o] = s->same_as[instruction->operands[o]];
    if (instruction->opcode == OP_POINTWISE)
        decide_pointwise(s, value);
    else if (instruction->index) {
        struct index index = substitute(s, instruction->index);
        instruction->index = arena_copy(s->arena, &index, sizeof index);
        if (instruction->opcode != OP_INDEX && instruction->opcode != OP_LOAD &&
            is_affine(s, &index))
            decide_bounded(s, value);
    }
}

static void specialise_store(struct specialiser *s, struct store store)
{
    store.value = s->same_as[store.value];
    store.guard = store.guard == NONE ? NONE : s->same_as[store.guard];
    store.index = substitute(s, &store.index);
    if (store.guard != NONE && s->code[store.guard].opcode == OP_CONSTANT) {
        if (!s->code[store.guard].constant.b)
            return;
        store.guard = NONE;
    }
    list_push(s->arena, &s->region->stage.stores, store);
}

/* The terms are this region's own, from `substitute`. */
static void renumber_terms(const struct index *index, const int *numbers)
{
    struct index_term *terms = (struct index_term *)index->terms;
    for (int t = 0; t < index->term_count; t++)
        terms[t].instruction = numbers[terms[t].instruction];
}

/* Gives the region the instructions that it needs. Returns the outermost of their cuts. */
static struct region_cut keep_needed(struct specialiser *s, int count)
{
    struct stage *stage = &s->region->stage;
    bool *is_needed = arena_new(s->arena, bool, count);
    mark_stored(stage, is_needed);
    if (stage->transform_input != NONE)
        is_needed[stage->transform_input] = true;
    for (int i = count - 1; i >= 0; i--)
        for (int r = 0; is_needed[i] && r < instruction_read_count(&s->code[i]); r++)
            is_needed[instruction_read(&s->code[i], r)] = true;

    struct region_cut cut = {NONE, 0};
    int *numbers = arena_new(s->arena, int, count);
    for (int i = 0; i < count; i++) {
        if (!is_needed[i])
            continue;
        struct instruction *instruction = &s->code[i];
        for (int o = 0; o < instruction->operand_count; o++)
            instruction->operands[o] = numbers[instruction->operands[o]];
        if (instruction->index)
            renumber_terms(instruction->index, numbers);
        numbers[i] = stage->code.count;
        list_push(s->arena, &stage->code, *instruction);
        if (s->cuts[i].loop != NONE && (cut.loop == NONE || s->cuts[i].loop < cut.loop))
            cut = s->cuts[i];
    }
    for (int i = 0; i < stage->stores.count; i++) {
        struct store *store = &stage->stores.items[i];
        store->value = numbers[store->value];
        store->guard = store->guard == NONE ? NONE : numbers[store->guard];
        renumber_terms(&store->index, numbers);
    }
    if (stage->transform_input != NONE)
        stage->transform_input = numbers[stage->transform_input];
    return cut;
}

/* Replaces the region's stage by a simpler one. Returns a cut that would simplify it further. */
static struct region_cut specialise(struct arena *arena, int rank, struct stage_region *region)
{
    struct stage general = region->stage;
    int count = general.code.count;
    struct specialiser s = {arena,
                            rank,
                            region,
                            arena_copy(arena, general.code.items, count * sizeof *s.code),
                            arena_new(arena, int, count),
                            arena_new(arena, struct region_cut, count)};
    for (int i = 0; i < count; i++)
        specialise_instruction(&s, i);
    region->stage = (struct stage){.transform_input = general.transform_input == NONE
                                                          ? NONE
                                                          : s.same_as[general.transform_input]};
    for (int i = 0; i < general.stores.count; i++)
        specialise_store(&s, general.stores.items[i]);
    return keep_needed(&s, count);
}

stage_regions regions_split(struct arena *arena, const struct shape *loops,
                            const struct stage *stage, bool feeds_transform)
{
    struct stage_region whole = {.stage = *stage};
    memcpy(whole.end, loops->extent, sizeof whole.end);
    if (!feeds_transform)
        whole.stage.transform_input = NONE;
    /* Breadth first, so that the budget goes to the largest regions. */
    stage_regions waiting = {0}, done = {0};
    list_push(arena, &waiting, whole);
    int64_t spare_cuts = least(MOST_REGIONS, MOST_INSTRUCTIONS / most(stage->code.count, 1)) - 1;
    for (int r = 0; r < waiting.count; r++) {
        struct stage_region region = waiting.items[r];
        struct region_cut cut = specialise(arena, loops->rank, &region);
        int64_t points = 1;
        for (int l = 0; l < loops->rank; l++)
            points *= region.end[l] - region.first[l];
        if (cut.loop != NONE && points >= LEAST_CUT_POINTS && spare_cuts-- > 0) {
            struct stage_region second = region;
            region.end[cut.loop] = second.first[cut.loop] = cut.at;
            list_push(arena, &waiting, region);
            list_push(arena, &waiting, second);
        } else if (region.stage.code.count > 0) {
            list_push(arena, &done, region);
        }
    }
    return done;
}

struct loop_range region_range(const struct stage_region *region, const struct loop_tiling *tiling)
{
    struct loop_range range = {.extents.rank = tiling->whole.rank};
    for (int a = 0; a < range.extents.rank; a++) {
        range.origin[a] = region->first[tiling->loop[a]];
        range.extents.count[a] = region->end[tiling->loop[a]] - range.origin[a];
    }
    return range;
}
