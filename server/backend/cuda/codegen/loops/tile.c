/* Writes an element-wise kernel with transposed loads, which runs kernels/loops/tile.cuh. */
#include "server/backend/cuda/codegen/loops/loops.h"

enum {
    SHARED_BYTES = 48 << 10, /* what every GPU gives a block */
    /* With a shorter last loop, a warp of a plain kernel reads whole sectors anyway. */
    MIN_COLUMNS = 8,
    /* More expensive code is not memory-bound, and would be unrolled for each vector of a
     * thread. */
    MAX_POINT_COST = 600,
};

struct transpose_tile {
    int row_loop; /* the loop along which the transposed loads are contiguous */
    int rows, columns;
};

static size_t size_of(const struct plan *plan, const struct instruction *load)
{
    return dtypes[plan->buffers.items[load->buffer].dtype].size;
}

/* Square, with sides of 256 bytes or more, unless a loop is shorter than that. */
static struct transpose_tile choose_tiling(const struct shape *loops, int row_loop, int width,
                                           size_t size)
{
    int edge = width > 2 && size <= 4 ? 64 : 32, area = edge * edge;
    struct transpose_tile tile = {row_loop, edge, edge};
    if (loops->extent[row_loop] < edge)
        tile.rows = power_of_two(loops->extent[row_loop]);
    else if (loops->extent[loops->rank - 1] < edge)
        tile.rows = area / most(power_of_two(loops->extent[loops->rank - 1]), area / BLOCK_THREADS);
    tile.columns = area / tile.rows;
    return tile;
}

static void mark_transposed_loads(const struct plan *plan, const struct kernel *kernel,
                                  struct transpose_tile tile, struct vectorization *vec)
{
    const struct stage *stage = &kernel->stages[0];
    size_t room = SHARED_BYTES;
    for (int i = 0; i < stage->code.count; i++) {
        if (transposed_load_loop(&stage->code.items[i], &kernel->loops) != tile.row_loop)
            continue;
        size_t bytes =
            array_padded(tile.rows * (tile.columns + 1) * size_of(plan, &stage->code.items[i]));
        if (bytes <= room) {
            vec->packed[i] = vec->transposed[i] = true;
            room -= bytes;
        }
    }
}

static void write_tiles(struct writer *writer, struct transpose_tile tile, const bool *transposed)
{
    const struct stage *stage = &writer->kernel->stages[0];
    int last = writer->kernel->loops.rank - 1;
    struct text tiles = text_new(writer->arena), fills = tiles, takes = tiles;
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *load = &stage->code.items[i];
        if (!transposed[i])
            continue;
        const struct dtype_info *dtype = &dtypes[writer_buffer(writer, load->buffer)->dtype];
        int height =
            least(least(16 / dtype->size, tile.rows), tile.rows * tile.columns / BLOCK_THREADS);
        while (!index_is_packed(load->index, tile.row_loop, height))
            height /= 2;
        const char *array = field_buffer(writer, load->buffer);
        const char *corner = spell_index(writer, load->index);
        text_add(&tiles, " Tile<c32_stored_%s, %d, %d> v%d;", dtype->name, tile.rows, tile.columns,
                 i);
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
    struct transpose_tile tile =
        choose_tiling(&kernel->loops, transposed_load_loop(load, &kernel->loops), vec.width,
                      size_of(recipe->plan, load));
    struct shape tiles = kernel->loops;
    tiles.extent[tile.row_loop] = divide_up(tiles.extent[tile.row_loop], tile.rows);
    tiles.extent[last] = divide_up(tiles.extent[last], tile.columns);
    /* Batches of tiny matrices would leave most of a tile empty, and stay in the cache anyway. */
    if (shape_count(&kernel->loops) / shape_count(&tiles) < tile.rows * tile.columns / 5)
        return false;
    mark_transposed_loads(recipe->plan, kernel, tile, &vec);

    struct writer writer =
        source_start(arena, recipe, kernel, "c32_tile", "kernels/loops/tile.cuh");
    write_vectors(&writer, &vec);
    write_tiles(&writer, tile, vec.transposed);
    field_divisors(&writer, "tiles", tiles.extent, tiles.rank);
    source_finish(&writer, BLOCK_THREADS, 1,
                  arena_format(arena, "tile<%d, %d, %d, %d>(k)", BLOCK_THREADS, tile.row_loop,
                               tile.rows, tile.columns));
    launch_blocks(arena, writer.launch, shape_count(&tiles));
    return true;
}
