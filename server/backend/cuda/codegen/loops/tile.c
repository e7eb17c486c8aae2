/* The launch of kernels/loops/tile.cuh. */
#include "server/backend/cuda/codegen/loops/loops.h"

enum {
    SHARED_BYTES = 48 << 10, /* what every GPU gives a block */
    /* With a shorter last loop, a warp of a plain kernel reads whole sectors anyway. */
    MIN_COLUMNS = 8,
    /* Dearer code is not bound by memory, and would be unrolled for each bundle of a thread. */
    MAX_POINT_COST = 600,
};

struct tiling {
    int row_loop; /* the loop along which turned loads are contiguous */
    int rows, columns;
};

static size_t size_of(const struct plan *plan, const struct instruction *load)
{
    return dtypes[plan->buffers.items[load->buffer].dtype].size;
}

/* Square, with sides of 256 bytes or more, unless a loop is shorter than that. */
static struct tiling choose_tiling(const struct shape *loops, int row_loop, int width, size_t size)
{
    int edge = width > 2 && size <= 4 ? 64 : 32, area = edge * edge;
    struct tiling tiling = {row_loop, edge, edge};
    if (loops->extent[row_loop] < edge)
        tiling.rows = power_of_two(loops->extent[row_loop]);
    else if (loops->extent[loops->rank - 1] < edge)
        tiling.rows =
            area / most(power_of_two(loops->extent[loops->rank - 1]), area / BLOCK_THREADS);
    tiling.columns = area / tiling.rows;
    return tiling;
}

static void mark_transposed_loads(const struct plan *plan, const struct kernel *kernel,
                                  struct tiling tiling, struct vectorization *vec)
{
    const struct stage *stage = &kernel->stages[0];
    size_t room = SHARED_BYTES;
    for (int i = 0; i < stage->code.count; i++) {
        if (transposed_load_loop(&stage->code.items[i], &kernel->loops) != tiling.row_loop)
            continue;
        size_t bytes =
            array_padded(tiling.rows * (tiling.columns + 1) * size_of(plan, &stage->code.items[i]));
        if (bytes <= room) {
            vec->packed[i] = vec->transposed[i] = true;
            room -= bytes;
        }
    }
}

static void write_tiles(struct writer *writer, struct tiling tiling, const bool *transposed)
{
    const struct stage *stage = &writer->kernel->stages[0];
    int last = writer->kernel->loops.rank - 1;
    struct text tiles = text_new(writer->arena), fills = tiles, takes = tiles;
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *load = &stage->code.items[i];
        if (!transposed[i])
            continue;
        const struct dtype_info *dtype = &dtypes[writer_buffer(writer, load->buffer)->dtype];
        int height = least(least(16 / dtype->size, tiling.rows),
                           tiling.rows * tiling.columns / BLOCK_THREADS);
        while (!index_is_packed(load->index, tiling.row_loop, height))
            height /= 2;
        const char *array = field_buffer(writer, load->buffer);
        const char *corner = spell_index(writer, load->index);
        text_add(&tiles, " Tile<c32_stored_%s, %d, %d> v%d;", dtype->name, tiling.rows,
                 tiling.columns, i);
        text_add(&fills, "        tiles.v%d.fill<%d, %d>(&%s[%s], %s, rows, columns);\n", i,
                 BLOCK_THREADS, height, array, corner,
                 field_number(writer, last, load->index->stride[last]));
        text_add(&takes, "        tiles.v%d.take(row, column, loads.v%d);\n", i, i);
    }
    text_add(
        &writer->members,
        "\n    struct Tiles {%s };\n"
        "    DEVICE void fill(Tiles &tiles, const index (&i)[RANK], int rows, int columns) const\n"
        "    {\n%s    }\n"
        "    DEVICE void take(const Tiles &tiles, int row, int column, Loads &loads) const\n"
        "    {\n%s    }\n",
        text_string(&tiles), text_string(&fills), text_string(&takes));
}

bool tile_write(struct arena *arena, struct recipe *recipe, const struct kernel *kernel)
{
    const struct instruction *load = first_transposed_load(kernel);
    int last = kernel->loops.rank - 1;
    struct vectorization vec = vectorization_choose(arena, recipe->plan, kernel);
    if (!load || kernel->loops.extent[last] < MIN_COLUMNS || vec.cost > MAX_POINT_COST)
        return false;
    struct tiling tiling = choose_tiling(&kernel->loops, transposed_load_loop(load, &kernel->loops),
                                         vec.width, size_of(recipe->plan, load));
    struct shape tiles = kernel->loops;
    tiles.extent[tiling.row_loop] = divide_up(tiles.extent[tiling.row_loop], tiling.rows);
    tiles.extent[last] = divide_up(tiles.extent[last], tiling.columns);
    /* Batches of tiny matrices would leave most of a tile empty, and stay in the cache anyway. */
    if (shape_count(&kernel->loops) / shape_count(&tiles) < tiling.rows * tiling.columns / 5)
        return false;
    mark_transposed_loads(recipe->plan, kernel, tiling, &vec);

    struct writer writer =
        source_start(arena, recipe, kernel, "c32_tile", "kernels/loops/tile.cuh");
    write_vectors(&writer, &vec);
    write_tiles(&writer, tiling, vec.transposed);
    field_divisors(&writer, "tiles", tiles.extent, tiles.rank);
    source_finish(&writer, BLOCK_THREADS, 1,
                  arena_format(arena, "tile<%d, %d, %d, %d>(k)", BLOCK_THREADS, tiling.row_loop,
                               tiling.rows, tiling.columns));
    launch_blocks(arena, writer.launch, shape_count(&tiles));
    return true;
}
