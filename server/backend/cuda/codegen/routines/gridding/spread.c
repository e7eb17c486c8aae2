/* spread: launches of kernels/routines/gridding/spread.cuh. */
#include "server/backend/cuda/codegen/routines/gridding/gridding.h"

enum {
    PIECE_BYTES = 16,     /* the size of a Piece */
    SHORTEST_PIECE = 256, /* in candidates. A shorter one spends too long storing its sums. */
    SLOTS_PER_MULTIPROCESSOR = 128,
    SMALL_WORKSPACE_BYTES = 4 << 20,
};

/* The transforms that a warp takes at a time: as many as fit in its registers, in equal groups. */
static int64_t group_size(const struct gridding *gridding)
{
    int64_t largest = (gridding->rank == 3 ? 2 : 8) / (gridding->single ? 1 : 2);
    return divide_up(gridding->batch, divide_up(gridding->batch, largest));
}

/* Over all bins. A point is a candidate of every bin that a window can reach from its own. */
static int64_t candidate_count(const struct gridding *gridding)
{
    int64_t count = gridding->points;
    for (int axis = 0; axis < gridding->rank; axis++)
        count *= 1 + divide_up(gridding->width - 1, 1 << BIN_EDGE_BITS(gridding->rank));
    return count;
}

/* The most candidates for one warp. However the points lie, the pieces fill the GPU several times
 * over, unless their sums would then take more memory than half of the grid or of the values. */
static int64_t piece_length(const struct routine_writer *writer, const struct gridding *gridding)
{
    int bin_bits = gridding->rank * BIN_EDGE_BITS(gridding->rank);
    int64_t slot_bytes = (gridding->batch << bin_bits) * (int64_t)dtypes[writer->dtype].size;
    int64_t room = most(most(gridding->all_bins, gridding->points >> bin_bits) / 2,
                        SMALL_WORKSPACE_BYTES / slot_bytes);
    int64_t slots =
        least(room, (int64_t)SLOTS_PER_MULTIPROCESSOR * writer->target->multiprocessors);
    int64_t length = most(divide_up(candidate_count(gridding), most(slots, 1)), SHORTEST_PIECE);
    return divide_up(length, 32) * 32;
}

void routine_write_spread(struct routine_writer *writer)
{
    const union routine_attributes *attributes = writer->attributes;
    int64_t extents[] = {routine_extents(writer, GRIDDING_DATA)[1], attributes->spread.planes,
                         attributes->spread.rows, attributes->spread.columns};
    struct gridding gridding = gridding_of(writer, extents, attributes->spread.number_bits);
    int64_t group = group_size(&gridding), length = piece_length(writer, &gridding);
    int64_t slot_count = (candidate_count(&gridding) - 1) / length;
    int64_t sum_count = slot_count * gridding.batch << gridding.rank * BIN_EDGE_BITS(gridding.rank);
    const char *header = "gridding/spread", *type = gridding_type(writer, &gridding, group);

    struct pointer_argument starts = gridding_operand(writer, GRIDDING_STARTS);
    struct pointer_argument grid = {routine_element_type(writer), routine_result(writer, 0)};
    struct pointer_argument used = {"c32_uint", routine_workspace(writer, 1, sizeof(uint64_t))};
    struct pointer_argument slots = {"Piece", routine_workspace(writer, slot_count, PIECE_BYTES)};
    struct pointer_argument sums = {
        grid.type, routine_workspace(writer, sum_count, dtypes[writer->dtype].size)};
    if (slot_count > 0) {
        routine_clear(writer, used.address, 1);
        routine_launch(writer, &(struct kernel_call){header, "list_pieces", type,
                                                     divide_up(gridding.all_bins, ROUTINE_THREADS),
                                                     POINTERS(starts, slots, used),
                                                     INTEGERS(length), GRID_LAYOUT(gridding)});
    }
    int64_t blocks =
        divide_up(slot_count + gridding.all_bins, SPREAD_WARPS) * divide_up(gridding.batch, group);
    routine_launch(
        writer, &(struct kernel_call){header, "spread", type, blocks,
                                      POINTERS(gridding_operand(writer, GRIDDING_DATA),
                                               gridding_operand(writer, GRIDDING_KEYS),
                                               gridding_operand(writer, GRIDDING_OFFSETS), starts,
                                               gridding_operand(writer, GRIDDING_POLYNOMIALS),
                                               slots, used, grid, sums),
                                      INTEGERS(length, slot_count), GRID_LAYOUT(gridding),
                                      .threads = 32 * SPREAD_WARPS});
    if (slot_count > 0)
        routine_launch(writer, &(struct kernel_call){header, "add_pieces", type,
                                                     divide_up(sum_count, ROUTINE_THREADS),
                                                     POINTERS(slots, used, sums, grid),
                                                     GRID_LAYOUT(gridding)});
}
