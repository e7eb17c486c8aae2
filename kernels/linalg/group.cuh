/* Thread groups that each work on one item, such as a small matrix, with memory of their own.
 *
 * A group is a part of a warp, a warp, or a whole block. K gives
 *
 *     THREADS, GROUP    the threads in a block and in a group
 *     GROUP_BYTES       a group's memory
 *     IN_SHARED         whether that is shared memory. If not, it is in k.workspace.
 *     items
 *
 * All groups of a warp must take the same branches around barriers and shuffles. So a group past
 * the last item repeats that item, and is not *live*. */
#pragma once

#include "kernels/linalg/arithmetic.cuh"

namespace linalg
{

template <class T, class K>
struct Group {
    using index = typename K::index;
    /* A team is the threads that sync() waits for: the warp, or the block if a group is larger. */
    static constexpr int SIZE = K::GROUP, TEAM = SIZE < 32 ? 32 : SIZE, PER_TEAM = TEAM / SIZE;
    static constexpr int ELEMENTS = K::GROUP_BYTES / sizeof(T);

    index team_first, last; /* items */
    T *team_memory;

    C32_INLINE int rank() { return threadIdx.x % SIZE; }
    C32_INLINE int in_team() { return threadIdx.x % TEAM / SIZE; }
    DEVICE index item() const { return min(team_first + in_team(), last); }
    DEVICE bool live() const { return team_first + in_team() <= last; }
    DEVICE T *memory() const { return team_memory + in_team() * ELEMENTS; }

    C32_INLINE void sync()
    {
        if constexpr (SIZE <= 32)
            __syncwarp();
        else
            __syncthreads();
    }

    C32_INLINE bool any(bool vote)
    {
        if constexpr (SIZE <= 32)
            return __ballot_sync(ALL_LANES, vote) >> in_team() * SIZE << (32 - SIZE);
        else
            return __syncthreads_or(vote);
    }

    /* Calls visit(item, live, memory, row, column) for the elements of all of the team's items. The
     * team shares them out in C order, so that its accesses coalesce. Those that are not live
     * repeat others. */
    template <int ROWS, int COLUMNS, class Visit>
    DEVICE void each_element(Visit visit) const
    {
        constexpr unsigned COUNT = PER_TEAM * ROWS * COLUMNS;
#pragma unroll 8
        for (unsigned first = 0; first < COUNT; first += TEAM) {
            unsigned wanted = first + threadIdx.x % TEAM;
            unsigned at = COUNT % TEAM ? min(wanted, COUNT - 1) : wanted;
            int group = PER_TEAM > 1 ? at / (ROWS * COLUMNS) : 0;
            visit(min(team_first + group, last), at == wanted && team_first + group <= last,
                  team_memory + group * ELEMENTS, int(at / COLUMNS - group * ROWS),
                  int(at % COLUMNS));
        }
    }
};

/* Calls work(group) until all items are done. */
template <class T, class K, class Work>
C32_INLINE void for_each_item(const K &k, Work work)
{
    using G = Group<T, K>;
    using index = typename K::index;
    constexpr int GROUPS = K::THREADS / K::GROUP;
    int before = threadIdx.x / G::TEAM * G::PER_TEAM;
    index first = index(blockIdx.x) * GROUPS + before;
    if constexpr (K::IN_SHARED) {
        extern __shared__ __align__(16) char group_memory[];
        if (first < k.items)
            work(G{first, k.items - 1, (T *)group_memory + before * G::ELEMENTS});
    } else {
        T *memory = (T *)k.workspace + c32_int(first) * G::ELEMENTS;
        for (; first < k.items; first += index(gridDim.x) * GROUPS) {
            work(G{first, k.items - 1, memory});
            G::sync();
        }
    }
}

} // namespace linalg
