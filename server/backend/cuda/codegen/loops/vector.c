#include "server/backend/cuda/codegen/loops/vector.h"

#include <stdlib.h>

enum {
    ACCESS_BYTES = 16,
    MAX_TILE_WIDTH = 4,
    /* Unrolling more instructions than this gains nothing, and takes long to compile. */
    MAX_VECTOR_COST = 2400,
};

bool index_is_packed(const struct index *index, int loop, int width)
{
    for (int other = 0; other < MAX_RANK; other++)
        if (other != loop && index->stride[other] % width)
            return false;
    return index->stride[loop] == 1 && index->offset % width == 0 && index->term_count == 0;
}

int transposed_load_loop(const struct instruction *load, const struct shape *loops)
{
    int last = loops->rank - 1;
    if (load->opcode != OP_LOAD || load->index->term_count || llabs(load->index->stride[last]) <= 1)
        return NONE;
    for (int loop = last - 1; loop >= 0; loop--)
        if (load->index->stride[loop] == 1)
            return loop;
    return NONE;
}

const struct instruction *first_transposed_load(const struct kernel *kernel)
{
    const struct stage *stage = &kernel->stages[0];
    for (int i = 0; i < stage->code.count; i++)
        if (transposed_load_loop(&stage->code.items[i], &kernel->loops) != NONE)
            return &stage->code.items[i];
    return NULL;
}

static int element_size(const struct plan *plan, int buffer)
{
    return (int)dtypes[plan->buffers.items[buffer].dtype].size;
}

static bool packs_a_load(const struct stage *stage, int loop, int width)
{
    for (int i = 0; i < stage->code.count; i++)
        if (stage->code.items[i].opcode == OP_LOAD &&
            index_is_packed(stage->code.items[i].index, loop, width))
            return true;
    return false;
}

int tile_pack_width(const struct kernel *tile)
{
    return (int)least(ACCESS_BYTES / dtypes[scalar_dtype(tile_type(tile))].size, MAX_TILE_WIDTH);
}

int tile_read_width(const struct kernel *kernel)
{
    int64_t width = MAX_TILE_WIDTH;
    for (int i = 0; i < kernel->tiles.count; i++)
        width = least(width, tile_pack_width(kernel->tiles.items[i]));
    return (int)width;
}

static int choose_width(const struct plan *plan, const struct kernel *kernel, int cost, int width)
{
    const struct stage *stage = &kernel->stages[0];
    int last = kernel->loops.rank - 1;
    if (kernel->tiles.count)
        width = tile_read_width(kernel);
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *load = &stage->code.items[i];
        if (load->opcode == OP_LOAD && (load->index->stride[last] || load->index->term_count))
            width = least(width, ACCESS_BYTES / element_size(plan, load->buffer));
    }
    for (int i = 0; i < stage->stores.count; i++) {
        const struct store *store = &stage->stores.items[i];
        if (store->guard != NONE)
            width = 1;
        width = least(width, ACCESS_BYTES / element_size(plan, store->buffer));
        while (width > 1 && !index_is_packed(&store->index, last, width))
            width /= 2;
    }
    bool any_length = plan->program->extents_vary && last == 0;
    while (width > 1 &&
           (width * cost > MAX_VECTOR_COST || (width > kernel->loops.extent[last] && !any_length)))
        width /= 2;
    /* If no access can be vectorized, a width of 1 keeps the scalar ones coalesced. */
    while (width > 1 && stage->stores.count == 0 && !packs_a_load(stage, last, width))
        width /= 2;
    return width;
}

struct vectorization vectorization_choose(struct arena *arena, const struct plan *plan,
                                          const struct kernel *kernel)
{
    return vectorization_within(arena, plan, kernel, MAX_VECTOR_WIDTH);
}

struct vectorization vectorization_within(struct arena *arena, const struct plan *plan,
                                          const struct kernel *kernel, int max_width)
{
    const struct stage *stage = &kernel->stages[0];
    int last = kernel->loops.rank - 1;
    struct vectorization vec = {.packed = arena_new(arena, bool, stage->code.count),
                                .transposed = arena_new(arena, bool, stage->code.count),
                                .extents = kernel->loops,
                                .cost = stage_cost(stage)};
    vec.width = choose_width(plan, kernel, vec.cost, max_width);
    vec.extents.extent[last] = divide_up(kernel->loops.extent[last], vec.width);
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *load = &stage->code.items[i];
        if (load->opcode != OP_LOAD)
            continue;
        vec.packed[i] = index_is_packed(load->index, last, vec.width);
        if (load->index->stride[last] || load->index->term_count)
            vec.bytes += vec.width * element_size(plan, load->buffer);
    }
    return vec;
}

void write_fetch(struct writer *writer, const struct vectorization *vec)
{
    const struct stage *stage = &writer->kernel->stages[0];
    struct text packs = text_new(writer->arena), fetches = text_new(writer->arena);
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *load = &stage->code.items[i];
        if (!vec->packed[i])
            continue;
        text_add(&packs, "        Pack<c32_stored_%s, WIDTH> v%d;\n",
                 dtypes[writer_buffer(writer, load->buffer)->dtype].name, i);
        const char *array = field_buffer(writer, load->buffer);
        if (!vec->transposed[i])
            text_add(&fetches, "        loads.v%d = load_%spack<WIDTH>(&%s[%s]);\n", i,
                     writer_has_written(writer, load->buffer) ? "written_" : "", array,
                     spell_index(writer, load->index));
    }
    text_add(&writer->members,
             "\n    struct Loads {\n%s    };\n"
             "    DEVICE Loads fetch(const index (&i)[RANK]) const\n"
             "    {\n        Loads loads = {};\n%s        return loads;\n    }\n",
             text_string(&packs), text_string(&fetches));
}

/* Marks the instructions that say where and whether the stores write. */
static bool *find_addressing(struct arena *arena, const struct stage *stage)
{
    bool *addresses = arena_new(arena, bool, stage->code.count);
    for (int i = 0; i < stage->stores.count; i++) {
        const struct store *store = &stage->stores.items[i];
        if (store->guard != NONE)
            addresses[store->guard] = true;
        for (int j = 0; j < store->index.term_count; j++)
            addresses[store->index.terms[j].instruction] = true;
    }
    return addresses;
}

const char *write_values(struct writer *writer)
{
    const struct kernel *kernel = writer->kernel;
    const struct stage *stage = &kernel->stages[0];
    bool *is_output = find_addressing(writer->arena, stage);
    for (int i = 0; i < stage->stores.count; i++)
        is_output[stage->stores.items[i].value] = true;
    for (int i = 0; i < kernel->reductions.count; i++) {
        is_output[kernel->reductions.items[i].value] = true;
        if (kernel->reductions.items[i].position != NONE)
            is_output[kernel->reductions.items[i].position] = true;
    }
    struct text names = text_new(writer->arena);
    text_add(&writer->members, "\n    struct Values {");
    for (int i = 0; i < stage->code.count; i++)
        if (is_output[i]) {
            text_add(&writer->members, " %s v%d;", scalar_c_type(stage->code.items[i].type), i);
            text_add(&names, "%sv%d", names.length ? ", " : "", i);
        }
    text_add(&writer->members, " };\n");
    return text_string(&names);
}

static void write_computation(struct writer *writer, const char *signature, const char *values,
                              struct spelling spelling)
{
    text_add(&writer->members, "    DEVICE Values %s const\n    {\n", signature);
    write_code(writer, &writer->kernel->stages[0], spelling);
    text_add(&writer->members, "        return {%s};\n    }\n", values);
}

void write_put(struct writer *writer)
{
    const struct stage *stage = &writer->kernel->stages[0];
    text_add(&writer->members, "\n    DEVICE void put(const index (&i)[RANK], const Values "
                               "(&values)[WIDTH], int live, Reports &reports) const\n    {\n");
    /* A store that uses any of these has a width of 1. */
    const bool *addresses = find_addressing(writer->arena, stage);
    for (int i = 0; i < stage->code.count; i++)
        if (addresses[i])
            text_add(&writer->members, "        auto v%d = values[0].v%d;\n", i, i);
    for (int i = 0; i < stage->stores.count; i++) {
        const struct store *store = &stage->stores.items[i];
        const struct buffer *buffer = writer_buffer(writer, store->buffer);
        const char *array = field_buffer(writer, store->buffer);
        if (store->guard != NONE)
            text_add(&writer->members, "        if (v%d)\n    ", store->guard);
        text_add(&writer->members,
                 "        store_pack(&%s[%s], pack_lanes<%s>(values, &Values::v%d), live);\n",
                 array, spell_index(writer, &store->index),
                 spell_narrowing(writer, buffer->dtype, stage->code.items[store->value].type),
                 store->value);
        if (buffer->report != NONE)
            text_add(&writer->members,
                     "        reports.at%d.observe(values, &Values::v%d, live);\n", buffer->report,
                     store->value);
    }
    text_add(&writer->members, "    }\n");
}

void write_vectors(struct writer *writer, const struct vectorization *vec)
{
    const struct kernel *kernel = writer->kernel;
    const struct stage *stage = &kernel->stages[0];
    int64_t length = kernel->loops.extent[kernel->loops.rank - 1];
    struct index_widths widths = find_index_widths(writer->arena, writer->recipe->plan, kernel);
    bool has_slow_path = stage_has_slow_path(stage) || widths.guesses;
    /* A ragged row ends in a partial vector. A kernel with one loop always allows for that, so that
     * its source does not depend on the array's length. */
    bool ragged = vec->width > 1 && (kernel->loops.rank == 1 || length % vec->width);

    writer->launch->dependent_launch = true;
    field_divisors(writer, "extent", vec->extents.extent, kernel->loops.rank);
    field_index(writer, "length", length);
    text_add(&writer->members,
             "\n    static constexpr int WIDTH = %d;\n"
             "    static constexpr bool RAGGED = %s, HAS_SLOW_PATH = %s;\n",
             vec->width, ragged ? "true" : "false", has_slow_path ? "true" : "false");
    write_fetch(writer, vec);
    const char *values = write_values(writer);
    write_computation(
        writer, "fast(const index (&i)[RANK], const Loads &loads, int lane, c32_flag &needs_slow)",
        values, (struct spelling){.fast = true, .packed = vec->packed, .widths = widths.of});
    if (has_slow_path)
        write_computation(writer, "slow(const index (&i)[RANK])", values, (struct spelling){0});
    write_put(writer);
    if (kernel->reductions.count || kernel->reduced) {
        text_add(&writer->members,
                 "\n    DEVICE void add(const Values &values, Sums &sums) const\n    {\n");
        write_additions(writer, "values.");
        text_add(&writer->members, "    }\n");
    }
}
