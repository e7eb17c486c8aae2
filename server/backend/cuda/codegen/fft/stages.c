#include "server/backend/cuda/codegen/fft/stages.h"

/* A stage with more instructions is not inlined: repeating it for each of a thread's values would
 * take seconds to compile. */
enum { MAX_INLINE_COST = 240 };

/* The members of a stage's Values, and what each starts as. */
struct members {
    const struct stage *stage;
    struct text declarations, initialisers;
    struct text copies; /* statements that copy the members back into variables vN */
    bool *kept;         /* by instruction */
};

static void add_member(struct members *members, int instruction, const char *name,
                       const char *value)
{
    text_add(&members->declarations, " %s %s;",
             instruction_c_type(&members->stage->code.items[instruction]), name);
    text_add(&members->initialisers, "%s, ", value);
}

static void keep(struct members *members, int instruction)
{
    if (instruction == NONE || members->kept[instruction])
        return;
    members->kept[instruction] = true;
    const char *name = arena_format(members->copies.arena, "v%d", instruction);
    add_member(members, instruction, name, name);
    text_add(&members->copies, "        auto %s = values.%s;\n", name, name);
}

/* Keeps what a store needs in Values. Returns the statement that checks it for overflow, in which a
 * value that its guard masks out counts as zero. */
static const char *keep_store(struct writer *writer, struct members *members,
                              const struct store *store)
{
    struct arena *arena = writer->arena;
    keep(members, store->value);
    keep(members, store->guard);
    for (int t = 0; t < store->index.term_count; t++)
        keep(members, store->index.terms[t].instruction);
    int report = writer_buffer(writer, store->buffer)->report;
    if (report == NONE)
        return "";
    const char *name = arena_format(arena, "v%d", store->value);
    if (store->guard != NONE) {
        const char *value =
            arena_format(arena, "v%d ? %s : decltype(%s)()", store->guard, name, name);
        name = arena_format(arena, "observed%zu", members->declarations.length);
        add_member(members, store->value, name, value);
    }
    return arena_format(arena, " reports.at%d.observe(values, &Values::%s, WIDTH);", report, name);
}

static void write_computation(struct writer *writer, int number, const struct members *members,
                              bool fast)
{
    const struct kernel *kernel = writer->kernel;
    enum scalar type = kernel->filter ? kernel->filter->result_type : kernel->transform_type;
    if (kernel_stage_is_real(kernel, number))
        type = type == SCALAR_CFLOAT ? SCALAR_FLOAT : SCALAR_DOUBLE;
    writer->paired = fast && kernel_stage_is_real(kernel, number); /* `slow` gets no step */
    text_add(&writer->members,
             "    DEVICE void %s(const index (&i)[RANK], int step, %s z, Values%d &values%s) "
             "const\n    {\n",
             fast ? "fast" : "slow", scalar_c_type(type), number,
             fast ? ", c32_flag &needs_slow" : "");
    write_code(writer, members->stage, (struct spelling){.fast = fast});
    text_add(&writer->members, "        values = {%s};\n    }\n",
             text_string(&members->initialisers));
}

static void write_put(struct writer *writer, int number, const struct members *members, bool adds)
{
    writer->paired = kernel_stage_is_real(writer->kernel, number);
    text_add(
        &writer->members,
        "    DEVICE void put(const index (&i)[RANK], int step, const Values%d &values%s) const\n"
        "    {\n%s",
        number, adds ? ", Sums &sums" : "", text_string(&members->copies));
    for (int i = 0; i < members->stage->stores.count; i++)
        write_store(writer, members->stage, &members->stage->stores.items[i]);
    if (adds)
        write_additions(writer, "");
    text_add(&writer->members, "    }\n");
}

/* Points that are computed side by side overlap their loads, but each takes registers. So only few
 * are if the pieces of a concatenation each keep a guard and an index, beside long arithmetic. */
static int points_at_once(const struct stage *stage)
{
    enum { FEW = 2, USUAL = 9 /* which divides radices of 18 and 27, as 8 does 16 and 32 */ };
    int guarded = 0;
    for (int i = 0; i < stage->stores.count; i++)
        guarded += stage->stores.items[i].guard != NONE;
    return guarded > 1 && stage_has_slow_path(stage) ? FEW : USUAL;
}

static void write_stage(struct writer *writer, int number)
{
    struct arena *arena = writer->arena;
    const struct kernel *kernel = writer->kernel;
    const struct stage *stage = &kernel->stages[number];
    bool last = number == kernel->transform_count;
    struct members members = {stage, text_new(arena), text_new(arena), text_new(arena),
                              arena_new(arena, bool, stage->code.count)};
    struct text reports = text_new(arena);
    if (!last)
        add_member(&members, stage->transform_input, "transform_input",
                   arena_format(arena, "v%d", stage->transform_input));
    for (int i = 0; i < stage->stores.count; i++)
        text_add(&reports, "%s", keep_store(writer, &members, &stage->stores.items[i]));
    for (int i = 0; last && i < kernel->reductions.count; i++) {
        keep(&members, reduced_instruction(kernel, &kernel->reductions.items[i]));
        keep(&members, kernel->reductions.items[i].position);
        keep(&members, kernel->reductions.items[i].guard);
    }

    bool outlined = stage_cost(stage) > MAX_INLINE_COST, needs_slow = stage_has_slow_path(stage);
    text_add(&writer->members,
             "\n    struct Values%d {\n"
             "        static constexpr bool OUTLINED = %d, HAS_SLOW_PATH = %d;\n"
             "        static constexpr int LOADS = %d, AT_ONCE = %d;\n       %s\n    };\n",
             number, outlined, needs_slow, stage_loads(stage), points_at_once(stage),
             text_string(&members.declarations));
    text_add(&writer->members, "    DEVICE Values%d values_of(fft::Stage<%d>) const;\n", number,
             number);
    if (!outlined)
        write_computation(writer, number, &members, true);
    if (outlined || needs_slow)
        write_computation(writer, number, &members, false);
    write_put(writer, number, &members, last && kernel->reductions.count);
    text_add(
        &writer->members,
        "    template <int WIDTH, class Values = Values%d>\n"
        "    DEVICE void observe(const Values%d (&values)[WIDTH], Reports &reports) const {%s }\n",
        number, number, text_string(&reports));
}

void fft_write_stages(struct writer *writer, const int stepped_loops[2])
{
    writer->stepped = true;
    for (int number = 0; number <= writer->kernel->transform_count; number++) {
        writer->stepped_loop = stepped_loops[number % 2];
        write_stage(writer, number);
    }
    text_add(&writer->members, "    using LastValues = Values%d;\n",
             writer->kernel->transform_count);
}
