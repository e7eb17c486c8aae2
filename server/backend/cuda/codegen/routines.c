#include "server/backend/cuda/codegen/routines.h"

#include "kernels/routines/sizes.h"
#include "server/backend/cuda/codegen/launch.h"
#include "server/compiler/plan/text.h"

enum {
    SCAN_BLOCKS = 8, /* for each multiprocessor */
    SORT_TILE = SORT_MOST_KEYS * ROUTINE_THREADS,
    SUM_BYTES = 16, /* the most that a sum takes */
};

struct routine_writer {
    struct arena *arena;
    struct recipe *recipe;
    const struct target *target;
    const int *operands;
    struct address result;
    enum dtype dtype;
    int64_t rows, columns;  /* of the first operand */
    size_t workspace_bytes; /* that this call has taken */
};

struct pointer_argument {
    const char *type; /* that it points to */
    struct address address;
};

/* A kernel takes pointers, then integers, and then maybe a struct of more integers. */
struct kernel_call {
    const char *header, *name, *template_arguments;
    int64_t blocks;
    const struct pointer_argument *pointers;
    int pointer_count;
    const int64_t *integers;
    int integer_count;
    const char *layout_type;
    const int64_t *layout;
    int layout_count;
};

#define ARRAY(field, count, Type, ...)                                                             \
    .field = (const Type[]){__VA_ARGS__}, .count = sizeof(const Type[]){__VA_ARGS__} / sizeof(Type)
#define POINTERS(...) ARRAY(pointers, pointer_count, struct pointer_argument, __VA_ARGS__)
#define INTEGERS(...) ARRAY(integers, integer_count, int64_t, __VA_ARGS__)
#define LAYOUT(type, ...) .layout_type = (type), ARRAY(layout, layout_count, int64_t, __VA_ARGS__)

static void launch_kernel(const struct routine_writer *writer, const struct kernel_call *call)
{
    struct arena *arena = writer->arena;
    struct launch *launch =
        launch_add(arena, writer->recipe, arena_format(arena, "launch_%s", call->name));
    launch_blocks(arena, launch, call->blocks);
    launch->block[0] = ROUTINE_THREADS;

    struct text parameters = text_new(arena), arguments = text_new(arena);
    for (int i = 0; i < call->pointer_count + call->integer_count; i++) {
        bool pointer = i < call->pointer_count;
        text_add(&parameters, "%s%s %sa%d", i ? ", " : "",
                 pointer ? call->pointers[i].type : "c32_int", pointer ? "*" : "", i);
        text_add(&arguments, "%sa%d", i ? ", " : "", i);
        if (pointer)
            launch_pointer(arena, launch, call->pointers[i].address);
    }
    if (call->layout) {
        text_add(&parameters, ", %s layout", call->layout_type);
        text_add(&arguments, ", layout");
    }
    launch_value(arena, launch, call->integers, call->integer_count * sizeof(int64_t), 1);
    launch_value(arena, launch, call->layout, call->layout_count * sizeof(int64_t), 1);
    launch->source =
        arena_format(arena,
                     "#include \"kernels/routines/%s.cuh\"\n\n"
                     "extern \"C\" __global__ void __launch_bounds__(ROUTINE_THREADS)\n"
                     "%s(%s)\n{\n    %s<%s>(%s);\n}\n",
                     call->header, launch->function, text_string(&parameters), call->name,
                     call->template_arguments, text_string(&arguments));
}

static struct address take_workspace(struct routine_writer *writer, int64_t count, size_t size)
{
    return recipe_workspace(writer->recipe, &writer->workspace_bytes, (size_t)count * size);
}

static const char *element_type(enum dtype dtype)
{
    return (const char *[]){[SCALAR_INT] = "Element<c32_uint, 1>",
                            "Element<float, 1>",
                            "Element<double, 1>",
                            "Element<float, 2>",
                            "Element<double, 2>"}[dtype_scalar(dtype)];
}

static const char *sum_type(const struct routine_writer *writer)
{
    return arena_format(writer->arena, "%s::Sum", element_type(writer->dtype));
}

static const char *unsigned_type(size_t size)
{
    return size == sizeof(uint32_t) ? "unsigned" : "c32_uint";
}

static void write_cumsum(struct routine_writer *writer)
{
    int64_t rows = writer->rows, length = writer->columns;
    int64_t tile = SCAN_THREAD_BYTES / (int64_t)dtypes[writer->dtype].size * ROUTINE_THREADS;
    /* Cutting rows up reads them twice, so it is only for rows too few to fill the device. */
    int64_t pieces = 1, span = most(tile / length, 1) * length;
    if (rows < 2 * writer->target->multiprocessors && length > 2 * tile) {
        int64_t wanted = SCAN_BLOCKS * writer->target->multiprocessors / rows;
        span = divide_up(length, wanted * tile) * tile;
        pieces = divide_up(length, span);
    }
    const char *element = element_type(writer->dtype);
    struct pointer_argument from = {element, buffer_address(writer->operands[0])};
    struct pointer_argument totals = {
        sum_type(writer), take_workspace(writer, pieces > 1 ? rows * pieces : 1, SUM_BYTES)};
    struct kernel_call call = {"scan",
                               "total_pieces",
                               element,
                               pieces > 1 ? rows * pieces : divide_up(rows * length, span),
                               POINTERS(from, totals, {element, writer->result}),
                               LAYOUT("ScanLayout", rows * length, length, span, pieces)};
    if (pieces > 1) {
        struct kernel_call first = call;
        first.pointer_count--;
        launch_kernel(writer, &first);
    }
    call.name = "scan_spans";
    launch_kernel(writer, &call);
}

struct sorting {
    const char *order;
    size_t key_bytes;
    int64_t rows, length;
    struct address from, to; /* which may be the same */
};

static void write_sorting(struct routine_writer *writer, const struct sorting *job)
{
    int64_t team = least(power_of_two(divide_up(job->length, SORT_MOST_KEYS)), ROUTINE_THREADS);
    int64_t keys = least(divide_up(job->length, team) | 1, SORT_MOST_KEYS);
    int64_t tiles = divide_up(job->length, SORT_TILE);
    int merges = __builtin_ctzll((uint64_t)power_of_two(tiles));
    const char *key = unsigned_type(job->key_bytes);
    /* With so many merges to go, the keys are in sides[merges % 2]. */
    struct pointer_argument sides[] = {
        {key, job->to},
        {key, take_workspace(writer, merges ? job->rows * job->length : 0, job->key_bytes)}};
    launch_kernel(writer,
                  &(struct kernel_call){
                      "sort", "sort_runs",
                      arena_format(writer->arena, "%s, %d, %d", job->order, (int)keys, (int)team),
                      divide_up(job->rows, ROUTINE_THREADS / team) * tiles,
                      POINTERS({key, job->from}, sides[merges % 2]),
                      INTEGERS(job->rows, job->length, tiles)});
    for (int64_t run = SORT_TILE; merges > 0; run *= 2, merges--)
        launch_kernel(writer,
                      &(struct kernel_call){"sort", "merge_runs", job->order, job->rows * tiles,
                                            POINTERS(sides[merges % 2], sides[(merges - 1) % 2]),
                                            INTEGERS(job->length, run, tiles)});
}

static void write_sort(struct routine_writer *writer)
{
    const char *orders[] = {[SCALAR_INT] = "Signed", "Floats", "Doubles"};
    write_sorting(writer,
                  &(struct sorting){orders[dtype_scalar(writer->dtype)], dtypes[writer->dtype].size,
                                    writer->rows, writer->columns,
                                    buffer_address(writer->operands[0]), writer->result});
}

static int bit_count(int64_t n)
{
    return 64 - __builtin_clzll((uint64_t)n);
}

static void write_additions(struct routine_writer *writer, struct pointer_argument entries,
                            int64_t count, int number_bits)
{
    const char *element = element_type(writer->dtype);
    struct pointer_argument values = {element, buffer_address(writer->operands[2])};
    do {
        int64_t spans = divide_up(count, SCATTER_SPAN);
        struct pointer_argument next_entries = {entries.type,
                                                take_workspace(writer, spans, sizeof(uint64_t))};
        struct pointer_argument next_values = {
            sum_type(writer), take_workspace(writer, spans * writer->columns, SUM_BYTES)};
        launch_kernel(
            writer,
            &(struct kernel_call){
                "scatter", "add_spans", element,
                divide_up(spans * writer->columns, ROUTINE_THREADS),
                POINTERS(entries, values, {element, writer->result}, next_entries, next_values),
                INTEGERS(count),
                LAYOUT("ScatterLayout", writer->rows, writer->columns, number_bits)});
        entries = next_entries;
        values = next_values;
        count = spans;
    } while (count > 1);
}

static void write_scatter_add(struct routine_writer *writer, int64_t count)
{
    int number_bits = bit_count(count), bits = number_bits + bit_count(writer->rows);
    if (bits > 64)
        arena_fail(writer->arena, STATUS_LIMIT,
                   "scatter_add on a GPU needs the number of indices times the length of the axis "
                   "to be under 2**63");
    size_t size = bits <= 32 ? sizeof(uint32_t) : sizeof(uint64_t);
    struct pointer_argument entries = {unsigned_type(size), take_workspace(writer, count, size)};
    int64_t pieces =
        divide_up(writer->rows * writer->columns * (int64_t)dtypes[writer->dtype].size, 16);
    launch_kernel(writer, &(struct kernel_call){
                              "scatter", "list_entries", entries.type,
                              divide_up(most(pieces, count), ROUTINE_THREADS),
                              POINTERS({"uint4", buffer_address(writer->operands[0])},
                                       {"uint4", writer->result},
                                       {"c32_int", buffer_address(writer->operands[1])}, entries),
                              INTEGERS(pieces, count),
                              LAYOUT("ScatterLayout", writer->rows, writer->columns, number_bits)});
    write_sorting(writer,
                  &(struct sorting){arena_format(writer->arena, "Unsigned<%s>", entries.type), size,
                                    1, count, entries.address, entries.address});
    write_additions(writer, entries, count, number_bits);
}

void routines_write_call(struct arena *arena, struct recipe *recipe, const struct target *target,
                         const struct routine_call *call)
{
    const struct buffer *buffers = recipe->plan->buffers.items;
    struct routine_writer writer = {.arena = arena,
                                    .recipe = recipe,
                                    .target = target,
                                    .operands = call->operands.items,
                                    .result = buffer_address(call->results.items[0]),
                                    .dtype = buffers[call->operands.items[0]].dtype,
                                    .rows = call->shapes.items[0]->extent[0],
                                    .columns = call->shapes.items[0]->extent[1]};
    if (call->call->routine == ROUTINE_CUMSUM)
        write_cumsum(&writer);
    else if (call->call->routine == ROUTINE_SORT)
        write_sort(&writer);
    else
        write_scatter_add(&writer, call->shapes.items[1]->extent[0]);
}
