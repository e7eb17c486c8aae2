/* interpolate: a launch of kernels/routines/gridding/interpolate.cuh. */
#include "server/backend/cuda/codegen/routines/gridding/gridding.h"

/* The most transforms that share a point's weights and indices. In three dimensions, more windows
 * would not stay in the L1 cache from one point to the next. */
static int64_t largest_group(const struct gridding *gridding)
{
    return (gridding->rank == 3 ? 2 : 8) / (gridding->single ? 1 : 2);
}

void routine_write_interpolate(struct routine_writer *writer)
{
    struct gridding gridding = gridding_of(writer, routine_extents(writer, GRIDDING_DATA),
                                           writer->attributes->interpolate.number_bits);
    int64_t group = least(power_of_two(gridding.batch), largest_group(&gridding));
    /* A block's weights must fit in 48 KiB of shared memory. */
    int threads = gridding.rank == 3 && !gridding.single ? 64 : 128;
    int64_t blocks = divide_up(gridding.points, threads) * divide_up(gridding.batch, group);
    routine_launch(writer, &(struct kernel_call){
                               "gridding/interpolate", "interpolate",
                               arena_format(writer->arena, "%s, %d",
                                            gridding_type(writer, &gridding, group), threads),
                               blocks,
                               POINTERS(gridding_operand(writer, GRIDDING_DATA),
                                        gridding_operand(writer, GRIDDING_KEYS),
                                        gridding_operand(writer, GRIDDING_OFFSETS),
                                        gridding_operand(writer, GRIDDING_POLYNOMIALS),
                                        {routine_element_type(writer), routine_result(writer, 0)}),
                               GRID_LAYOUT(gridding), .threads = threads});
}
