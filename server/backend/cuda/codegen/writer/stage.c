#include "server/backend/cuda/codegen/writer/stage.h"

#include <inttypes.h>

static const char *scalar_name(enum scalar type)
{
    return (const char *[]){"bool", "int", "float", "double", "cfloat", "cdouble"}[type];
}

const char *spell_narrowing(struct writer *writer, enum dtype dtype, enum scalar type)
{
    return arena_format(writer->arena, "c32_narrow_%s_%s", dtypes[dtype].name, scalar_name(type));
}

/* ---- Indices ---- */

static void add_part(struct writer *writer, struct text *sum, const struct index *index,
                     const char *variable, int loop, int64_t scale)
{
    /* Signed arithmetic lets the compiler fold constants into addresses, but must not overflow. */
    text_add(sum, index->term_count ? "%swrapping(%s)" : "%s%s", sum->length ? " + " : "",
             variable);
    if (scale != 1 && loop != NONE && kernel_transforms(writer->kernel, loop))
        text_add(sum, " * index(%" PRId64 ")", scale);
    else if (scale != 1)
        text_add(sum, " * %s", field_number(writer, loop, scale));
}

const char *spell_index(struct writer *writer, const struct index *index)
{
    struct arena *arena = writer->arena;
    struct text sum = text_new(arena);
    for (int loop = 0; loop < writer->kernel->loops.rank; loop++)
        if (index->stride[loop])
            add_part(writer, &sum, index, arena_format(arena, "i[%d]", loop), loop,
                     index->stride[loop]);
    /* An index that comes from data keeps all 64 bits until it is clamped. */
    if (!sum.length && !index->offset && index->term_count == 1 && index->terms[0].scale == 1)
        return arena_format(arena, "v%d", index->terms[0].instruction);
    for (int i = 0; i < index->term_count; i++)
        add_part(writer, &sum, index, arena_format(arena, "v%d", index->terms[i].instruction), NONE,
                 index->terms[i].scale);
    if (index->offset)
        text_add(&sum, "%s%s", sum.length ? " + " : "", field_number(writer, NONE, index->offset));
    if (!sum.length)
        return "index(0)";
    return index->term_count ? arena_format(arena, "index(%s)", sum.bytes) : sum.bytes;
}

/* Whether one instruction can access the elements of both points of a pair. */
static bool is_aligned_pair(const struct writer *writer, int buffer, const struct index *index)
{
    bool aligned = writer->paired && !index->term_count && index->offset % 2 == 0 &&
                   dtypes[writer_buffer(writer, buffer)->dtype].size <= sizeof(double);
    for (int loop = 0; loop < writer->kernel->loops.rank; loop++)
        aligned &=
            loop == writer->stepped_loop ? index->stride[loop] == 1 : index->stride[loop] % 2 == 0;
    return aligned;
}

/* In an FFT stage the constant `step` is split off the index, so that a thread's points share one
 * base address and differ by immediate offsets. */
static const char *spell_element(struct writer *writer, int buffer, const struct index *index)
{
    const char *array = field_buffer(writer, buffer);
    int loop = writer->stepped_loop;
    if (!writer->stepped || !index->stride[loop] || index->term_count)
        return arena_format(writer->arena, "%s[%s]", array, spell_index(writer, index));
    struct index line = *index;
    line.stride[loop] = 0;
    return arena_format(writer->arena, "element_at<%" PRId64 ">(%s, %s, i[%d], step)",
                        index->stride[loop], array, spell_index(writer, &line), loop);
}

/* Whether a quotient's divisor goes with the length of the transform, which is compiled in. */
static bool divides_transform(const struct kernel *kernel, const struct instruction *quotient)
{
    for (int loop = 0; loop < kernel->loops.rank; loop++) {
        int64_t extent = kernel->loops.extent[loop];
        bool splits =
            !kernel->filter && quotient->index->stride[loop] && extent % quotient->bound == 0;
        if (kernel_transforms(kernel, loop) && (quotient->bound == extent || splits))
            return true;
    }
    return false;
}

static const char *spell_quotient(struct writer *writer, const struct instruction *instruction)
{
    const char *index = spell_index(writer, instruction->index);
    if (divides_transform(writer->kernel, instruction))
        return arena_format(writer->arena, "wrapping(%s) / %" PRId64, index, instruction->bound);
    const char *name = arena_format(writer->arena, "divisor%d", writer->launch->parameters.count);
    field_divisors(writer, name, &instruction->bound, 1);
    return arena_format(writer->arena, "%s->quotient(%s)", name, index);
}

/* ---- Instructions ---- */

static bool has_fast_path(const struct pointwise_form *form)
{
    return form->path == PATH_FAST || form->path == PATH_NATIVE;
}

static const char *spell_call(struct writer *writer, const struct instruction *instruction,
                              bool fast)
{
    const struct pointwise_form *form = instruction->form;
    struct text call = text_new(writer->arena);
    writer_include(writer, form->header);
    text_add(&call, "%s%s(", form->function, fast ? "_fast" : "");
    for (int i = 0; i < instruction->operand_count; i++)
        text_add(&call, "%sv%d", i ? ", " : "", instruction->operands[i]);
    text_add(&call, "%s)", fast ? ", &needs_slow" : "");
    return call.bytes;
}

static const char *spell_load(struct writer *writer, const struct instruction *load, int number,
                              bool packed)
{
    const char *dtype = dtypes[writer_buffer(writer, load->buffer)->dtype].name;
    if (packed)
        return arena_format(writer->arena, "c32_widen_%s(loads.v%d.lane[lane])", dtype, number);
    if (is_aligned_pair(writer, load->buffer, load->index))
        return arena_format(writer->arena, "c32_widen_%s(load_of_pair(&%s, step))", dtype,
                            spell_element(writer, load->buffer, load->index));
    bool hinted = writer->hinted_load.function && writer->hinted_load.buffer == load->buffer;
    const char *function = writer_has_written(writer, load->buffer) ? "load_written" : "load";
    return arena_format(writer->arena, "c32_widen_%s(%s(&%s))", dtype,
                        hinted ? writer->hinted_load.function : function,
                        spell_element(writer, load->buffer, load->index));
}

static const char *spell_bounded(struct writer *writer, const struct instruction *instruction)
{
    const char *index = spell_index(writer, instruction->index);
    return arena_format(writer->arena, "%s(%s, %s)",
                        instruction->opcode == OP_CLAMP ? "clamp" : "inside", index,
                        field_number(writer, NONE, instruction->bound));
}

static const char *spell_instruction(struct writer *writer, const struct stage *stage, int number,
                                     struct spelling spelling)
{
    struct arena *arena = writer->arena;
    const struct instruction *instruction = &stage->code.items[number];
    int operand = instruction->operands[0];
    switch (instruction->opcode) {
    case OP_CONSTANT:
        return field_constant(writer, instruction->type, instruction->constant);
    case OP_SCALAR:
        return field_scalar(writer, instruction->type, instruction->scalar);
    case OP_INDEX:
        return spell_index(writer, instruction->index);
    case OP_QUOTIENT:
        return spell_quotient(writer, instruction);
    case OP_CLAMP:
    case OP_INSIDE:
        return spell_bounded(writer, instruction);
    case OP_LOAD:
        return spell_load(writer, instruction, number, spelling.packed && spelling.packed[number]);
    case OP_POINTWISE:
        if (spelling.either && has_fast_path(instruction->form))
            return arena_format(arena, "FAST ? %s : %s", spell_call(writer, instruction, true),
                                spell_call(writer, instruction, false));
        return spell_call(writer, instruction, spelling.fast && has_fast_path(instruction->form));
    case OP_CONVERT:
        return arena_format(arena, "c32_convert_%s_%s(v%d)",
                            scalar_name(stage->code.items[operand].type),
                            scalar_name(instruction->type), operand);
    case OP_ROUND:
        return arena_format(
            arena, "c32_widen_%s(%s(v%d))", dtypes[instruction->dtype].name,
            spell_narrowing(writer, instruction->dtype, stage->code.items[operand].type), operand);
    case OP_TRANSFORMED:
        return "z";
    case OP_CARRIED:
        return arena_format(arena, "state.c%d", instruction->carry);
    case OP_WINDOW:
        return arena_format(arena, "reads.v%d(row, lane)", number);
    default:
        return arena_format(arena, "totals.r%d.result()", instruction->reduction);
    }
}

const char *instruction_c_type(const struct instruction *instruction)
{
    bool is_index = instruction->opcode == OP_QUOTIENT || instruction->opcode == OP_CLAMP;
    return is_index ? "index" : scalar_c_type(instruction->type);
}

void write_code(struct writer *writer, const struct stage *stage, struct spelling spelling)
{
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *instruction = &stage->code.items[i];
        if (spelling.only && !spelling.only[i])
            continue;
        const char *value =
            spelling.widths ? spell_narrow(writer, stage, i, spelling.widths) : NULL;
        if (!value) {
            value = spell_instruction(writer, stage, i, spelling);
            if (spelling.widths && spelling.widths[i])
                value = arena_format(writer->arena, "int(%s)", value);
        }
        text_add(&writer->members, "        %s v%d = %s;\n", instruction_c_type(instruction), i,
                 value);
    }
}

int stage_cost(const struct stage *stage)
{
    int cost = 0;
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *instruction = &stage->code.items[i];
        cost += instruction->opcode == OP_POINTWISE ? instruction->form->cost : 2;
    }
    return cost;
}

int stage_loads(const struct stage *stage)
{
    int count = 0;
    for (int i = 0; i < stage->code.count; i++)
        count += stage->code.items[i].opcode == OP_LOAD;
    return count;
}

bool stage_has_slow_path(const struct stage *stage)
{
    for (int i = 0; i < stage->code.count; i++)
        if (stage->code.items[i].opcode == OP_POINTWISE && has_fast_path(stage->code.items[i].form))
            return true;
    return false;
}

/* ---- Stores and their reports ---- */

void write_store(struct writer *writer, const struct stage *stage, const struct store *store)
{
    const char *element = spell_element(writer, store->buffer, &store->index);
    enum dtype dtype = writer_buffer(writer, store->buffer)->dtype;
    text_add(&writer->members, "        ");
    if (store->guard != NONE)
        text_add(&writer->members, "if (v%d) ", store->guard);
    const char *narrow = spell_narrowing(writer, dtype, stage->code.items[store->value].type);
    if (store->guard == NONE && is_aligned_pair(writer, store->buffer, &store->index))
        text_add(&writer->members,
                 "store_of_pair(&%s, step, %s(first_of_pair(values, step).v%d), %s(v%d));\n",
                 element, narrow, store->value, narrow, store->value);
    else if (writer->hinted_store.function && writer->hinted_store.buffer == store->buffer)
        text_add(&writer->members, "%s(&%s, %s(v%d));\n", writer->hinted_store.function, element,
                 narrow, store->value);
    else
        text_add(&writer->members, "%s = %s(v%d);\n", element, narrow, store->value);
}

void write_stores(struct writer *writer, const struct stage *stage)
{
    for (int i = 0; i < stage->stores.count; i++) {
        const struct store *store = &stage->stores.items[i];
        int report = writer_buffer(writer, store->buffer)->report;
        write_store(writer, stage, store);
        if (report == NONE)
            continue;
        text_add(&writer->members, "        ");
        if (store->guard != NONE)
            text_add(&writer->members, "if (v%d) ", store->guard);
        text_add(&writer->members, "reports.at%d.observe(v%d);\n", report, store->value);
    }
}

static const char *range_name(enum dtype dtype)
{
    if (dtype == DTYPE_BCOMPLEX32)
        return "BfloatRange";
    return dtype == DTYPE_COMPLEX32 || dtype == DTYPE_FLOAT16 ? "HalfRange" : "FloatRange";
}

void write_reports(struct writer *writer)
{
    struct text reports = text_new(writer->arena), flushes = reports, prefetches = reports;
    /* The pieces of a concatenation share a report. */
    bool *is_declared = arena_new(writer->arena, bool, writer->recipe->plan->report_words);
    for (int part = 0; part <= writer->kernel->transform_count + 1; part++) {
        const struct stage *stage = kernel_part(writer->kernel, part);
        for (int i = 0; i < stage->stores.count; i++) {
            const struct store *store = &stage->stores.items[i];
            const struct buffer *buffer = writer_buffer(writer, store->buffer);
            if (buffer->report == NONE || is_declared[buffer->report])
                continue;
            is_declared[buffer->report] = true;
            text_add(&reports, " Report<%s, %s> at%d;",
                     scalar_c_type(stage->code.items[store->value].type), range_name(buffer->dtype),
                     buffer->report);
            text_add(&prefetches, " reports.at%d.prefetch(report + %d);", buffer->report,
                     buffer->report);
            text_add(&flushes, " reports.at%d.flush(report + %d);", buffer->report, buffer->report);
        }
    }
    if (reports.length) {
        writer_include(writer, "kernels/loops/report.cuh");
        field_pointer(writer, "c32_int", "report", (struct address){.space = ADDRESS_REPORT});
    }
    text_add(&writer->members,
             "\n    struct Reports {%s };\n    DEVICE void prefetch(Reports &reports) const {%s }\n"
             "    DEVICE void flush(const Reports &reports) const {%s }\n",
             text_string(&reports), text_string(&prefetches), text_string(&flushes));
}

/* ---- Reductions ---- */

size_t totals_bytes(const struct kernel *kernel)
{
    return kernel->reductions.count * 2 * sizeof(double);
}

int reduced_instruction(const struct kernel *kernel, const struct reduction *reduction)
{
    const struct instruction *term = &kernel_last_stage(kernel)->code.items[reduction->value];
    bool stays_single =
        reduction->for_range && kernel->transform_count && term->opcode == OP_CONVERT;
    return stays_single ? term->operands[0] : reduction->value;
}

void write_reductions(struct writer *writer)
{
    static const char *const states[] = {
        "Fold<Plus, %s, WIDE>", "Fold<Times, %s, WIDE>",        "Extreme<false, %s>",
        "Extreme<true, %s>",    "ArgExtreme<false, %s, index>", "ArgExtreme<true, %s, index>"};
    const struct kernel *kernel = writer->kernel;
    struct text *members = &writer->members, merges = text_new(writer->arena);
    writer_include(writer, "kernels/loops/accumulators.cuh");
    field_pointer(writer, "unsigned", "counters", (struct address){.space = ADDRESS_COUNTERS});
    field_pointer(writer, "void", "partials", (struct address){.space = ADDRESS_PARTIALS});

    text_add(members, "\n    template <bool WIDE> struct Accumulator {\n");
    for (int i = 0; i < kernel->reductions.count; i++) {
        const struct reduction *reduction = &kernel->reductions.items[i];
        int term = reduced_instruction(kernel, reduction);
        const char *type = scalar_c_type(kernel_last_stage(kernel)->code.items[term].type);
        const char *state =
            term == reduction->value ? states[reduction->reducer] : "ScaledSum<%s, WIDE>";
        text_add(members, "        %s r%d;\n", arena_format(writer->arena, state, type), i);
        text_add(&merges, " r%d.merge(other.r%d);", i, i);
    }
    text_add(
        members,
        "        template <class T> DEVICE void merge(const T &other) {%s }\n"
        "    };\n"
        "    using Sums = Accumulator<false>;\n"
        "    using Totals = Accumulator<true>;\n\n"
        "    template <class T>\n"
        "    DEVICE void tail(const index (&i)[RANK], const T &totals, Reports &reports) const\n"
        "    {\n",
        text_string(&merges));
    write_code(writer, &kernel->tail, (struct spelling){0});
    write_stores(writer, &kernel->tail);
    text_add(members, "    }\n");
}

void write_additions(struct writer *writer, const char *prefix)
{
    for (int i = 0; i < writer->kernel->reductions.count; i++) {
        const struct reduction *reduction = &writer->kernel->reductions.items[i];
        text_add(&writer->members, "        ");
        if (reduction->guard != NONE)
            text_add(&writer->members, "if (%sv%d) ", prefix, reduction->guard);
        text_add(&writer->members, "sums.r%d.add(%sv%d", i, prefix,
                 reduced_instruction(writer->kernel, reduction));
        if (reduction->position != NONE)
            text_add(&writer->members, ", %sv%d", prefix, reduction->position);
        text_add(&writer->members, ");\n");
    }
}
