#include "server/backend/cuda/codegen/routines/gridding/gridding.h"

static const char *real_type(const struct routine_writer *writer)
{
    return writer->dtype == DTYPE_COMPLEX64 ? "float" : "double";
}

struct gridding gridding_of(const struct routine_writer *writer, const int64_t *grid,
                            int64_t number_bits)
{
    struct gridding gridding = {.points = routine_extents(writer, GRIDDING_KEYS)[0],
                                .batch = grid[0],
                                .number_bits = number_bits,
                                .all_bins = routine_extents(writer, GRIDDING_STARTS)[0] - 1,
                                .rank = (int)routine_extents(writer, GRIDDING_POLYNOMIALS)[0],
                                .width = (int)routine_extents(writer, GRIDDING_POLYNOMIALS)[2],
                                .single = writer->dtype == DTYPE_COMPLEX64};
    const int64_t *extents = grid + 1 + GRID_MAX_RANK - gridding.rank;
    for (int axis = 0; axis < gridding.rank; axis++)
        gridding.bins[axis] = extents[axis] >> BIN_EDGE_BITS(gridding.rank);
    return gridding;
}

const char *gridding_type(const struct routine_writer *writer, const struct gridding *gridding,
                          int64_t group)
{
    return arena_format(writer->arena, "Gridding<%s, %d, %d, %d>", real_type(writer),
                        gridding->rank, gridding->width, (int)group);
}

struct pointer_argument gridding_operand(const struct routine_writer *writer, int which)
{
    const char *types[] = {[GRIDDING_DATA] = routine_element_type(writer),
                           [GRIDDING_KEYS] = "c32_uint",
                           [GRIDDING_OFFSETS] = real_type(writer),
                           [GRIDDING_STARTS] = "c32_int",
                           [GRIDDING_POLYNOMIALS] = real_type(writer)};
    return (struct pointer_argument){types[which], routine_operand(writer, which)};
}
