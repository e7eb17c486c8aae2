/* Chooses how a filter's work is shared among threads and blocks, and writes its launch. */
#include "server/backend/cuda/codegen/filter/filter.h"

#include <inttypes.h>

#include "server/backend/cuda/codegen/fft/fft.h"
#include "server/backend/cuda/codegen/fft/stages.h"

enum {
    WARP = 32,
    REGISTERS = 65536,     /* of a multiprocessor */
    TILE_THREADS = 128,    /* small blocks wait less at their barriers */
    MAX_THREADS = 256,     /* unless `up` is larger */
    MIN_GROUPS = 16,       /* with fewer, a tile is mostly halo */
    MAX_RESIDUES = 64,     /* of a long decimation, in one chunk */
    MAX_BRANCH_TAPS = 256, /* taps that are summed in single precision */
    HALO_BYTES = 32 << 10, /* of a tile, in the samples that precede its own */
    COLUMN_BYTES = 128,    /* of neighbouring columns, which a block takes side by side */
    RADIX = 16,            /* the samples that each thread of an FFT block holds */
};

static int bytes_of(enum scalar type)
{
    return (int)dtypes[scalar_dtype(type)].size;
}

/* Opens K::Shape, and writes what kernels/filter/stages.cuh reads. */
static struct writer start_filter(struct arena *arena, struct recipe *recipe,
                                  const struct kernel *kernel, const char *function,
                                  const char *header)
{
    const struct planned_filter *planned = kernel->filter;
    struct writer writer = source_start(arena, recipe, kernel, function, header);
    field_divisors(&writer, "extent", kernel->loops.extent, kernel->loops.rank);
    field_index(&writer, "samples", planned->samples);
    field_pointer(&writer, scalar_c_type(planned->tap_type), "taps",
                  plan_address(planned->operands[FILTER_TAPS]));
    text_add(&writer.members,
             "\n    struct Shape {\n"
             "        using Sample = %s;\n        using Tap = %s;\n        using Result = %s;\n"
             "        static constexpr int loop = %d;\n"
             "        static constexpr index taps = %" PRId64 ";\n",
             scalar_c_type(planned->sample_type), scalar_c_type(planned->tap_type),
             scalar_c_type(planned->result_type), kernel->transform_loop, planned->taps);
    return writer;
}

/* `registers` is what each thread needs. */
static void finish_filter(struct writer *writer, const struct target *target, int threads,
                          int registers, int64_t shared_bytes, const char *call)
{
    int64_t room = (int64_t)target->shared_bytes + BLOCK_OVERHEAD_BYTES;
    int64_t taken = shared_bytes + BLOCK_OVERHEAD_BYTES;
    /* Each quarter of a multiprocessor has its own registers, and takes whole warps. */
    int64_t warps = REGISTERS / 4 / WARP / registers * 4;
    int64_t resident = least(least(warps / divide_up(threads, WARP), 16), room * 7 / 8 / taken);
    resident = most(resident, 1);
    text_add(&writer->members, "    };\n");
    int loop = writer->kernel->transform_loop;
    fft_write_stages(writer, (int[]){loop, loop});
    source_finish(writer, threads, (int)resident, call);
    writer->launch->dependent_launch = true;
    writer->launch->shared_bytes = (uint32_t)shared_bytes;
    writer->launch->shared_percent = (int)least(100, divide_up(100 * resident * taken, room));
}

/* ---- Direct sums. kernels/filter/direct.cuh explains the terms. ---- */

struct tile_shape {
    int run, groups, slices, lines;
    int residues, branch_taps;
    bool columns, chunked;
    int64_t tiles; /* along a line */
    int threads;
    int64_t shared_bytes;
};

/* The largest power of two that is at most n, or else 1. */
static int64_t power_of_two_within(int64_t n)
{
    return most(power_of_two(n + 1) / 2, 1);
}

static struct tile_shape shape_with_run(const struct kernel *kernel, int run)
{
    const struct planned_filter *planned = kernel->filter;
    int64_t up = planned->filter.up, down = planned->filter.down;
    int sample_bytes = bytes_of(planned->sample_type);
    struct tile_shape shape = {.run = run,
                               .columns = kernel->transform_loop != kernel->loops.rank - 1};
    shape.residues = (int)(up > 1 ? down : divide_up(down, divide_up(down, MAX_RESIDUES)));
    shape.slices = (int)most(shape.residues / up, 1);

    int64_t per_group = up * shape.slices;
    int64_t threads = shape.columns ? MAX_THREADS : most(TILE_THREADS, MIN_GROUPS * per_group);
    int64_t room = most(least(threads, MAX_THREADS) / per_group, 1); /* in groups */
    int64_t columns = least(power_of_two(planned->lines), COLUMN_BYTES / sample_bytes);
    int64_t block_columns = shape.columns ? least(columns, power_of_two_within(room)) : 1;
    int64_t runs = divide_up(planned->outputs, up * run);
    int64_t groups = power_of_two_within(room / block_columns);
    shape.tiles = divide_up(runs, groups);
    shape.groups = (int)(shape.tiles == 1 ? runs : groups);
    shape.lines =
        (int)least(planned->lines, shape.tiles == 1 && !shape.columns ? most(room / shape.groups, 1)
                                                                      : block_columns);
    shape.threads = (int)(shape.lines * shape.groups * per_group);

    int64_t branch_taps = divide_up(planned->taps, up * down);
    int64_t max_branch_taps = HALO_BYTES / (shape.lines * shape.residues * sample_bytes);
    shape.branch_taps = (int)divide_up(
        branch_taps, divide_up(branch_taps, most(least(max_branch_taps, MAX_BRANCH_TAPS), 1)));
    shape.chunked = shape.branch_taps < branch_taps || shape.residues < down;

    int64_t periods = shape.groups * run, rows = periods + shape.branch_taps - (up == 1);
    int64_t in = ((rows | 1) * shape.residues | 1) * sample_bytes;
    int64_t out = ((periods | 1) * per_group | 1) * bytes_of(planned->result_type);
    shape.shared_bytes = shape.lines * most(in, out);
    return shape;
}

static int direct_registers(const struct planned_filter *planned, const struct tile_shape *shape)
{
    int result = bytes_of(planned->result_type), sample = bytes_of(planned->sample_type);
    int totals = shape->chunked ? result * (scalar_is_single(planned->result_type) ? 2 : 1) : 0;
    int data = shape->run * (sample + result + totals) / 4;
    return (int)most(divide_up(data + 20 + 16 * shape->chunked, 8) * 8, 64);
}

/* Long filters take the longest run that fits, since each sample that is read serves `run` sums.
 * Short filters are memory-bound and gain from more threads instead, as do small inputs. Runs are
 * odd, to avoid bank conflicts in shared memory. */
static struct tile_shape choose_tile(const struct target *target, const struct kernel *kernel)
{
    const struct planned_filter *planned = kernel->filter;
    bool is_long = planned->taps > 40 * planned->filter.up * planned->filter.down;
    for (int run = is_long ? 15 : 11;; run -= 2) {
        struct tile_shape shape = shape_with_run(kernel, run);
        int64_t blocks = shape.tiles * divide_up(planned->lines, shape.lines);
        bool fits = direct_registers(planned, &shape) <= least(96, REGISTERS / shape.threads) &&
                    shape.shared_bytes <= (int64_t)target->shared_bytes / 3;
        if (run == 1 || (fits && (run <= 3 || blocks >= target->multiprocessors)))
            return shape;
    }
}

static void write_direct(struct arena *arena, struct recipe *recipe, const struct target *target,
                         const struct kernel *kernel)
{
    const struct planned_filter *planned = kernel->filter;
    const struct filter *filter = &planned->filter;
    struct tile_shape shape = choose_tile(target, kernel);
    int64_t line_groups = divide_up(planned->lines, shape.lines);
    /* This origin puts the newest sample of the first period at the end of the second row. */
    int64_t origin =
        (filter->first + (filter->up - 1) * filter->down) / filter->up - (2 * filter->down - 1);

    struct writer writer =
        start_filter(arena, recipe, kernel, "fir_direct", "kernels/filter/direct.cuh");
    field_index(&writer, "origin", origin);
    field_index(&writer, "lines", planned->lines);
    field_divisors(&writer, "neighbours", shape.columns ? &line_groups : &shape.tiles, 1);
    if (filter->method == FILTER_MASKED)
        field_pointer(&writer, "bool", "mask", plan_address(planned->operands[FILTER_MASK]));
    text_add(&writer.members,
             "        static constexpr int up = %" PRId64 ", down = %" PRId64 ", lead = %" PRId64
             ";\n"
             "        static constexpr int run = %d, groups = %d, slices = %d, lines = %d;\n"
             "        static constexpr int residues = %d, branch_taps = %d;\n"
             "        static constexpr bool columns = %d, chunked = %d, masked = %d;\n",
             filter->up, filter->down, filter->first - filter->up * origin, shape.run, shape.groups,
             shape.slices, shape.lines, shape.residues, shape.branch_taps, shape.columns,
             shape.chunked, filter->method == FILTER_MASKED);
    finish_filter(&writer, target, shape.threads, direct_registers(planned, &shape),
                  shape.shared_bytes, "filter::direct(k)");
    launch_blocks(arena, writer.launch, shape.tiles * line_groups);
}

/* ---- Overlap-save ---- */

int64_t filter_block_bytes(size_t shared_bytes)
{
    return least(64 << 10, power_of_two_within((int64_t)shared_bytes * 7 / 8));
}

static struct fft_shape block_shape(int length, int value_bytes)
{
    struct fft_shape shape = {.length = length,
                              .value_bytes = value_bytes,
                              .transforms = 2,
                              .passes = 1,
                              .radix = {RADIX},
                              .mirrored = NONE,
                              .lines = 1,
                              .threads = length / RADIX,
                              .interleave_in = 1,
                              .interleave_out = 1};
    /* The other passes share the remaining bits as evenly as they can. */
    int bits = __builtin_ctz(length / RADIX);
    for (int64_t left = divide_up(bits, __builtin_ctz(RADIX)); left > 0; left--) {
        int taken = (int)divide_up(bits, left);
        shape.radix[shape.passes++] = 1 << taken;
        bits -= taken;
    }
    fft_shape_pad(&shape, fft_padded_length(length));
    shape.shared_bytes = shape.line_stride * value_bytes;
    return shape;
}

static void write_overlap_save(struct arena *arena, struct recipe *recipe,
                               const struct target *target, const struct kernel *kernel)
{
    const struct planned_filter *planned = kernel->filter;
    const int *operands = planned->operands;
    const struct buffer *spectra = &recipe->plan->buffers.items[operands[FILTER_SPECTRA]];
    int length = (int)shape_count(&spectra->shape) / 2;
    struct fft_shape shape = block_shape(length, (int)dtypes[spectra->dtype].size);
    int64_t overlap = filter_overlap(planned->taps);
    int64_t blocks = divide_up(planned->outputs, length - overlap);
    const char *real = scalar_is_single(planned->tap_type) ? "float" : "double";

    struct writer writer =
        start_filter(arena, recipe, kernel, arena_format(arena, "fir_%d", length),
                     "kernels/filter/overlap_save.cuh");
    field_index(&writer, "origin", planned->filter.first - overlap);
    field_divisors(&writer, "blocks", &blocks, 1);
    field_pointer(&writer, scalar_c_type(dtype_scalar(spectra->dtype)), "spectra",
                  plan_address(operands[FILTER_SPECTRA]));
    field_pointer(&writer, real, "tap_sums", plan_address(operands[FILTER_TAP_SUMS]));
    field_pointer(&writer, real, "threshold", plan_address(operands[FILTER_THRESHOLD]));
    text_add(&writer.members, "        static constexpr int overlap = %" PRId64 ";\n", overlap);
    fft_write_passes(&writer, &shape);
    /* The error bounds follow the block in shared memory: a real for each segment and warp. */
    int64_t bound_bytes = (length / FILTER_SEGMENT + shape.threads / WARP) * shape.value_bytes / 2;
    /* Fewer registers spill a little, which is worth it to fit a second block. */
    int64_t registers = least(80, REGISTERS / 2 / shape.threads) * shape.value_bytes / 8;
    finish_filter(&writer, target, shape.threads, (int)registers, shape.shared_bytes + bound_bytes,
                  "filter::overlap_save(k)");
    launch_blocks(arena, writer.launch, blocks * planned->lines);
}

void filter_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                  const struct kernel *kernel)
{
    if (kernel->filter->filter.method == FILTER_OVERLAP_SAVE)
        write_overlap_save(arena, recipe, target, kernel);
    else
        write_direct(arena, recipe, target, kernel);
}
