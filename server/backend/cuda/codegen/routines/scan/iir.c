/* Recursive filters: the scan of kernels/scan/iir.cuh, or for a high order iir_sequential.cuh. */
#include <assert.h>

#include "server/backend/cuda/codegen/routines/scan/scan.h"

enum { MAX_SEQUENTIAL_THREADS = 1024, MAX_REGISTERS = 255 };

struct cascade {
    int64_t sections, order;
    int parts, coefficient_parts;
    bool stateful;
};

static void write_cascade(struct writer *writer, const struct cascade *cascade)
{
    fused_constant(writer, "PARTS", cascade->parts);
    fused_constant(writer, "COEFFICIENT_PARTS", cascade->coefficient_parts);
    fused_constant(writer, "STATEFUL", cascade->stateful);
}

static void write_sequential(struct routine_writer *routine, const struct cascade *cascade)
{
    assert(cascade->sections == 1);
    const int64_t *extent = routine_extents(routine, 0);
    int64_t lines = extent[0] * extent[2], entry_bytes = cascade->parts * (int64_t)sizeof(double);
    int64_t ring_bytes = (cascade->order + 1) * entry_bytes;
    int64_t threads = least(power_of_two(cascade->order), MAX_SEQUENTIAL_THREADS);
    bool shared = ring_bytes + threads * entry_bytes <= (int64_t)routine->target->shared_bytes;

    struct writer writer =
        scan_start_lines(routine, "iir_sequential", "kernels/scan/iir_sequential.cuh");
    write_cascade(&writer, cascade);
    fused_constant(&writer, "THREADS", threads);
    fused_constant(&writer, "SHARED", shared);
    field_index(&writer, "order", cascade->order);
    field_pointer(&writer, "void", "delays",
                  routine_workspace(routine, shared ? 1 : lines * ring_bytes, 1));
    source_finish(&writer, (int)threads, 1, "scan::filter_sequentially(k)");
    writer.launch->shared_bytes = shared ? (uint32_t)ring_bytes : 0;
    launch_blocks(routine->arena, writer.launch, lines);
}

/* What the two launches of a scan share. */
struct tables {
    bool wide;
    int levels;
    struct address address;
};

static void write_tables(struct writer *writer, const struct cascade *cascade,
                         const struct tables *tables)
{
    write_cascade(writer, cascade);
    fused_constant(writer, "SECTIONS", cascade->sections);
    fused_constant(writer, "ORDER", cascade->order);
    fused_constant(writer, "WIDE", tables->wide);
    fused_constant(writer, "LEVELS", tables->levels);
    field_pointer(writer, "void", "tables", tables->address);
}

/* Writes nothing, and returns false, if the states do not fit in shared memory. */
static bool write_parallel(struct routine_writer *routine, const struct cascade *cascade)
{
    /* Carrying a state amplifies its rounding error more than filtering does, the more so the
     * higher the order. Plain doubles have digits to spare only in these cases. */
    bool single = dtype_of_parts(routine->dtype) == DTYPE_FLOAT32;
    struct tables tables = {.wide = cascade->order > (single ? 2 : 1)};
    int width = (int)(cascade->sections * cascade->order);
    int part_bytes = (int)sizeof(double) << tables.wide;
    int64_t coefficients =
        cascade->sections * 2 * (cascade->order + 1) * cascade->coefficient_parts;
    int64_t registers = 2 * (coefficients + (int64_t)width * cascade->parts) + 48;
    struct scan_shape shape =
        scan_choose_shape(routine, (struct scan_needs){width, cascade->parts * part_bytes,
                                                       (int)least(registers, MAX_REGISTERS)});
    if (shape.shared_bytes > (int64_t)routine->target->shared_bytes)
        return false;

    /* A tile that publishes its state carries one across itself, even in a window of 1. */
    int64_t span = shape.window ? most(shape.window, 2) : 1;
    tables.levels = (int)most(__builtin_ctzll((uint64_t)(shape.runs * span)), 1);
    int64_t power_bytes = (int64_t)width * width * cascade->coefficient_parts * part_bytes;
    int64_t table_words = divide_up(
        coefficients * (int64_t)sizeof(double) + tables.levels * power_bytes, SCAN_WORD_BYTES);
    tables.address = routine_workspace(routine, table_words, SCAN_WORD_BYTES);
    bool shares_tables = scan_add_shared(&shape, routine->target, table_words);

    struct writer writer = scan_start_lines(routine, "iir_prepare", "kernels/scan/iir.cuh");
    write_tables(&writer, cascade, &tables);
    fused_constant(&writer, "SAMPLE_LEVELS", __builtin_ctz(shape.run));
    source_finish(&writer, (int)cascade->sections * width, 1, "scan::Cascade<K>::prepare(k)");

    writer = scan_start(routine, &shape, "iir_scan", "kernels/scan/iir.cuh");
    write_tables(&writer, cascade, &tables);
    fused_constant(&writer, "SHARES_TABLES", shares_tables);
    scan_finish(&writer, routine->target, &shape, "scan::Cascade<K>");
    return true;
}

void routine_write_iir(struct routine_writer *writer)
{
    const int64_t *extent = routine_extents(writer, 1);
    struct cascade cascade = {.sections = extent[0],
                              .order = extent[2] - 1,
                              .parts = dtypes[writer->dtype].kind == 'c' ? 2 : 1,
                              .coefficient_parts =
                                  writer->call->call->operand_dtypes[1] == DTYPE_COMPLEX128 ? 2 : 1,
                              .stateful = writer->attributes->iir.stateful};
    if (cascade.sections * cascade.order > IIR_MAX_SCANNED_DELAYS ||
        !write_parallel(writer, &cascade))
        write_sequential(writer, &cascade);
}
