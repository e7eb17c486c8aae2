/* Writes a scan, which runs kernels/loops/scan.cuh. The step's instructions are shared out among
 * the members of K, and the values that pass between those are the fields of its structs. */
#include <stdlib.h>

#include "server/backend/cuda/codegen/loops/loops.h"
#include "server/compiler/plan/scan_roles.h"

enum {
    WARP = 32,
    /* A tile must outlast the loads of the next. With many blocks on a multiprocessor, the others
     * hide that latency. */
    LARGE_TILE_POINTS = 2048,
    SMALL_TILE_POINTS = 1024,
    MAX_TILE_BYTES = 96 << 10,
    MAX_UNROLLED_COST = 1200, /* of the chain's steps between two branches */
};

struct scan_writer {
    struct writer writer;
    const struct stage *stage;
    /* By instruction: the member that computes it, and the struct that passes it on. */
    bool *in_start, *in_feed, *in_step, *in_put;
    bool *in_state, *in_fed, *in_made;
};

/* ---- Sharing out the instructions ---- */

static bool *no_instructions(const struct scan_writer *w)
{
    return arena_new(w->writer.arena, bool, w->stage->code.count);
}

/* Adds what the marked instructions are computed from. One that is `given` moves to `passed`. */
static void add_sources(const struct stage *stage, bool *marked, const bool *given, bool *passed)
{
    for (int i = stage->code.count - 1; i >= 0; i--) {
        if (marked[i] && given && given[i]) {
            marked[i] = false;
            passed[i] = true;
        }
        for (int j = 0; marked[i] && j < instruction_read_count(&stage->code.items[i]); j++)
            marked[instruction_read(&stage->code.items[i], j)] = true;
    }
}

static bool is_parameter(const struct instruction *instruction)
{
    return instruction->opcode == OP_CONSTANT || instruction->opcode == OP_SCALAR;
}

static void share_out(struct scan_writer *w)
{
    const struct stage *stage = w->stage;
    const struct scan_role *roles = scan_roles(w->writer.arena, w->writer.kernel);
    bool **sets[] = {&w->in_start, &w->in_feed, &w->in_step, &w->in_put,
                     &w->in_state, &w->in_fed,  &w->in_made};
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++)
        *sets[i] = no_instructions(w);

    bool *is_off_chain = no_instructions(w), *is_on_chain = no_instructions(w);
    for (int i = 0; i < stage->code.count; i++) {
        is_off_chain[i] = !roles[i].is_carried && !is_parameter(&stage->code.items[i]);
        is_on_chain[i] =
            stage->code.items[i].opcode == OP_CARRIED || (roles[i].is_carried && roles[i].for_next);
    }
    mark_stored(stage, w->in_put);
    add_sources(stage, w->in_put, is_on_chain, w->in_made);

    bool *is_given = no_instructions(w);
    memcpy(w->in_step, w->in_made, stage->code.count * sizeof(bool));
    for (int i = 0; i < w->writer.kernel->carries.count; i++)
        w->in_step[w->writer.kernel->carries.items[i].next] = true;
    add_sources(stage, w->in_step, is_off_chain, is_given);

    for (int i = 0; i < stage->code.count; i++) {
        w->in_feed[i] = w->in_fed[i] = is_given[i] && roles[i].varies;
        w->in_state[i] = is_given[i] && !roles[i].varies;
        w->in_start[i] = w->in_state[i] || roles[i].for_first;
    }
    add_sources(stage, w->in_feed, NULL, NULL);
    add_sources(stage, w->in_start, NULL, NULL);
}

/* ---- The members of K ---- */

static size_t value_bytes(const struct instruction *instruction)
{
    return dtypes[scalar_dtype(instruction->type)].size;
}

/* The widest fields come first, so that there is no padding between them. */
static void declare_fields(struct scan_writer *w, const bool *set)
{
    for (size_t bytes = sizeof(union number); bytes; bytes /= 2)
        for (int i = 0; i < w->stage->code.count; i++)
            if (set[i] && value_bytes(&w->stage->code.items[i]) == bytes)
                text_add(&w->writer.members, " %s v%d;",
                         instruction_c_type(&w->stage->code.items[i]), i);
}

/* An upper bound on the size of a struct with those fields. */
static size_t struct_bytes(const struct scan_writer *w, const bool *set)
{
    int64_t total = 0, widest = 1;
    for (int i = 0; i < w->stage->code.count; i++) {
        int64_t bytes = set[i] ? (int64_t)value_bytes(&w->stage->code.items[i]) : 0;
        total += bytes;
        widest = most(widest, bytes);
    }
    return (size_t)(most(divide_up(total, widest), 1) * widest);
}

static void read_fields(struct scan_writer *w, const bool *set, const char *holder)
{
    for (int i = 0; i < w->stage->code.count; i++)
        if (set[i])
            text_add(&w->writer.members, "        auto v%d = %s.v%d;\n", i, holder, i);
}

/* Ends a member that returns `holder`. */
static void return_fields(struct scan_writer *w, const bool *set, const char *holder)
{
    for (int i = 0; i < w->stage->code.count; i++)
        if (set[i])
            text_add(&w->writer.members, "        %s.v%d = v%d;\n", holder, i, i);
    text_add(&w->writer.members, "        return %s;\n    }\n", holder);
}

static void write_range(struct writer *writer, int64_t steps)
{
    const char *first = "0", *count = "length";
    field_index(writer, "length", steps);
    if (writer->kernel->segment) {
        field_index(writer, "segment", writer->kernel->segment);
        first = arena_format(writer->arena, "index(%s) * segment",
                             field_scalar(writer, SCALAR_INT, RUN_STEP));
        count = "min(segment, length - first())";
    }
    text_add(&writer->members,
             "    DEVICE index first() const { return %s; }\n"
             "    DEVICE index steps() const { return %s; }\n",
             first, count);
}

static void write_structs(struct scan_writer *w)
{
    struct text *members = &w->writer.members;
    const struct kernel *kernel = w->writer.kernel;
    text_add(members, "\n    struct State {");
    for (int i = 0; i < kernel->carries.count; i++)
        text_add(members, " %s c%d;",
                 scalar_c_type(w->stage->code.items[kernel->carries.items[i].next].type), i);
    declare_fields(w, w->in_state);
    text_add(members, " };\n    struct Fed {");
    declare_fields(w, w->in_fed);
    text_add(members, " };\n    struct Made {");
    declare_fields(w, w->in_made);
    text_add(members, " };\n");
}

static void set_carries(struct scan_writer *w, bool first)
{
    for (int i = 0; i < w->writer.kernel->carries.count; i++) {
        const struct carry *carry = &w->writer.kernel->carries.items[i];
        text_add(&w->writer.members, "        state.c%d = v%d;\n", i,
                 first ? carry->first : carry->next);
    }
}

static void write_members(struct scan_writer *w)
{
    struct writer *writer = &w->writer;
    struct text *members = &writer->members;
    text_add(members, "\n    DEVICE State start(const index (&i)[RANK]) const\n"
                      "    {\n        State state;\n");
    write_code(writer, w->stage, (struct spelling){.only = w->in_start});
    set_carries(w, true);
    return_fields(w, w->in_state, "state");

    text_add(members, "\n    template <bool FAST>\n"
                      "    DEVICE Fed feed(const index (&i)[RANK], c32_flag &needs_slow) const\n"
                      "    {\n        Fed fed;\n");
    write_code(writer, w->stage, (struct spelling){.either = true, .only = w->in_feed});
    return_fields(w, w->in_fed, "fed");

    text_add(members, "\n    template <bool FAST>\n"
                      "    DEVICE Made step(const index (&i)[RANK], State &state, const Fed &fed,\n"
                      "                     c32_flag &needs_slow) const\n"
                      "    {\n        Made made;\n");
    read_fields(w, w->in_state, "state");
    read_fields(w, w->in_fed, "fed");
    write_code(writer, w->stage, (struct spelling){.either = true, .only = w->in_step});
    set_carries(w, false);
    return_fields(w, w->in_made, "made");

    text_add(members,
             "\n    DEVICE void put(const index (&i)[RANK], Made made, Reports &reports) const\n"
             "    {\n");
    read_fields(w, w->in_made, "made");
    write_code(writer, w->stage, (struct spelling){.only = w->in_put});
    write_stores(writer, w->stage);

    text_add(members,
             "    }\n\n"
             "    DEVICE void finish(const index (&i)[RANK], State state, Reports &reports) const\n"
             "    {\n");
    write_code(writer, &writer->kernel->tail, (struct spelling){0});
    write_stores(writer, &writer->kernel->tail);
    text_add(members, "    }\n");
}

/* ---- The layout ---- */

/* Positive if neighbouring steps are nearer in memory than neighbouring channels, and negative if
 * they are further apart. */
static int prefers_steps(const struct index *index, int rank)
{
    int64_t step = llabs(index->stride[0]), channel = llabs(index->stride[rank - 1]);
    return !step || !channel ? 0 : step < channel ? 1 : -1;
}

static bool loads_along_steps(const struct scan_writer *w)
{
    int votes = 0;
    for (int i = 0; i < w->stage->code.count; i++)
        if (w->in_feed[i] && w->stage->code.items[i].opcode == OP_LOAD)
            votes += prefers_steps(w->stage->code.items[i].index, w->writer.kernel->loops.rank);
    return votes > 0;
}

static bool stores_along_steps(const struct scan_writer *w)
{
    int votes = 0;
    for (int i = 0; i < w->stage->stores.count; i++)
        votes += prefers_steps(&w->stage->stores.items[i].index, w->writer.kernel->loops.rank);
    return votes > 0;
}

static int chain_unroll(const struct scan_writer *w)
{
    int cost = 0, unroll = 16;
    for (int i = 0; i < w->stage->code.count; i++)
        if (w->in_step[i] && w->stage->code.items[i].opcode == OP_POINTWISE)
            cost += w->stage->code.items[i].form->cost;
    while (unroll > 1 && (unroll * cost > MAX_UNROLLED_COST ||
                          unroll * struct_bytes(w, w->in_fed) > 64 * sizeof(float)))
        unroll /= 2;
    return unroll;
}

struct scan_tile {
    int channels, steps, helpers;
    size_t bytes;
};

/* With few channels a block has a warp of them, so that they spread over the multiprocessors. */
static struct scan_tile choose_tile(const struct scan_writer *w, const struct target *target,
                                    int64_t steps, int64_t channels)
{
    bool is_crowded = channels > (int64_t)target->multiprocessors * 2 * WARP;
    size_t point_bytes = 2 * (struct_bytes(w, w->in_fed) + struct_bytes(w, w->in_made));
    size_t room = (size_t)least(MAX_TILE_BYTES, (int64_t)target->shared_bytes);
    int points = is_crowded ? SMALL_TILE_POINTS : LARGE_TILE_POINTS;
    while (points > 1 && (size_t)points * point_bytes * 3 / 2 > room)
        points /= 2;

    struct scan_tile tile = {.channels = (int)least(least(power_of_two(channels), WARP), points)};
    if (is_crowded && steps < points / WARP)
        tile.channels = (int)least(points / power_of_two(steps), 4 * WARP);
    tile.steps = is_crowded ? (int)least(points / tile.channels, power_of_two(steps))
                            : points / tile.channels;
    tile.helpers = (int)least(tile.channels * tile.steps, is_crowded ? 4 * WARP : 8 * WARP);
    tile.bytes = (size_t)tile.steps * (tile.channels | 1) * point_bytes + sizeof(union number);
    return tile;
}

static const char *spell_bool(bool value)
{
    return value ? "true" : "false";
}

void scan_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                const struct kernel *kernel)
{
    struct scan_writer w = {
        .writer = source_start(arena, recipe, kernel, "c32_scan", "kernels/loops/scan.cuh"),
        .stage = kernel->stages};
    share_out(&w);
    int64_t steps = kernel->loops.extent[0], channels = shape_count(&kernel->loops) / steps;
    field_index(&w.writer, "channels", channels);
    field_divisors(&w.writer, "extent", kernel->loops.extent, kernel->loops.rank);
    text_add(&w.writer.members, "\n    static constexpr int UNROLL = %d;\n", chain_unroll(&w));
    write_range(&w.writer, steps);
    write_structs(&w);
    write_members(&w);

    struct scan_tile tile = choose_tile(&w, target, steps, channels);
    source_finish(&w.writer, (int)most(tile.channels, WARP) + tile.helpers, 1,
                  arena_format(arena, "scan<%d, %d, %d, %s, %s>(k)", tile.channels, tile.steps,
                               tile.helpers, spell_bool(loads_along_steps(&w)),
                               spell_bool(stores_along_steps(&w))));
    w.writer.launch->shared_bytes = (uint32_t)tile.bytes;
    launch_blocks(arena, w.writer.launch, divide_up(channels, tile.channels));
}
