/* How a stencil kernel (stencil.cuh) reads its tiles: one element at a shift, or the elements of a
 * window combined.
 *
 * A thread computes a *patch* of neighbouring points, whose reads overlap. Each read loads the
 * aligned pack that holds its element, and all offsets are constants, so the compiler merges the
 * loads of one pack and the elements are reused from registers. */
#pragma once

#include "kernels/filter/terms.cuh"
#include "kernels/loops/memory.cuh"

extern __shared__ c32_cdouble stencil_shared[];

namespace stencil
{

/* A position in a block's box or in a tile. Both have the same origin. */
struct Place {
    int z, y, x;
};

/* ROWS by WIDTH points of one plane. The first column is a multiple of WIDTH. */
template <int ROWS, int WIDTH>
struct Patch : Place {
    static constexpr int rows = ROWS, width = WIDTH;
};

template <class Tile>
DEVICE typename Tile::Value *tile_at(Place place)
{
    return reinterpret_cast<typename Tile::Value *>(reinterpret_cast<char *>(stencil_shared) +
                                                    Tile::shared_offset) +
           (place.z * Tile::rows + place.y) * Tile::columns + place.x;
}

/* The element at (z, y, x) from `corner`, which is aligned for a pack. */
template <class Tile, int WIDTH>
DEVICE typename Tile::Value element(const typename Tile::Value *corner, int z, int y, int x)
{
    using Elements = Pack<typename Tile::Value, WIDTH>;
    const void *at = corner + (z * Tile::rows + y) * Tile::columns + x / WIDTH * WIDTH;
    /* The compiler would split a copy of the struct into loads of its members. */
    if constexpr (sizeof(Elements) == 16)
        return same_bits<Elements>(*static_cast<const uint4 *>(at)).lane[x % WIDTH];
    else if constexpr (sizeof(Elements) == 8)
        return same_bits<Elements>(*static_cast<const uint2 *>(at)).lane[x % WIDTH];
    else
        return static_cast<const Elements *>(at)->lane[x % WIDTH];
}

template <class Patch, class Tile, int Z, int Y, int X>
struct Shifted {
    const typename Tile::Value *corner;

    DEVICE Shifted(const Patch &patch) : corner(tile_at<Tile>(patch)) {}

    DEVICE typename Tile::Value operator()(int row, int lane) const
    {
        return element<Tile, Patch::width>(corner, Z, Y + row, X + lane);
    }
};

/* ---- The ways to combine a window ---- */

struct NoWeight {
};

template <class T>
constexpr bool is_weight = true;
template <>
constexpr bool is_weight<NoWeight> = false;

template <class T>
constexpr bool is_floating = true;
template <>
constexpr bool is_floating<c32_int> = false;
template <>
constexpr bool is_floating<bool> = false;

struct Sum {
    static constexpr bool rounds = true;

    template <class T>
    static DEVICE T neutral()
    {
        return {};
    }

    template <class T, class Weight, class Sample>
    static DEVICE void add(T &sum, Weight weight, Sample x)
    {
        if constexpr (!is_floating<T> && is_weight<Weight>)
            sum = wrapping(sum) + wrapping(weight) * wrapping(x);
        else if constexpr (!is_floating<T>)
            sum = wrapping(sum) + wrapping(x);
        else if constexpr (is_weight<Weight>)
            filter::multiply_add(sum, weight, x);
        else if constexpr (is_complex<T>)
            sum = {sum.re + x.re, sum.im + x.im};
        else
            sum += x;
    }
};

/* A minimum or maximum, which is NaN if any element is. */
template <bool GREATEST>
struct Bound {
    static constexpr bool rounds = false;

    template <class T>
    static DEVICE T neutral()
    {
        if constexpr (is_floating<T>)
            return same_bits<float>(GREATEST ? 0xff800000 : 0x7f800000);
        else if constexpr (sizeof(T) == 1)
            return !GREATEST;
        else
            return (~0ull >> 1) + GREATEST;
    }

    template <class T, class Weight>
    static DEVICE void add(T &bound, Weight, T x)
    {
#if __CUDA_ARCH__ >= 800
        if constexpr (sizeof(T) == 4 && GREATEST)
            asm("max.NaN.f32 %0, %0, %1;" : "+f"(bound) : "f"(x));
        else if constexpr (sizeof(T) == 4)
            asm("min.NaN.f32 %0, %0, %1;" : "+f"(bound) : "f"(x));
        else
#endif
            bound = (GREATEST ? x > bound : x < bound) || x != x ? x : bound;
    }
};

/* ---- Windows without weights ---- */

template <class Combine, class T>
DEVICE void join(T &total, T x)
{
    Combine::add(total, NoWeight(), x);
}

template <class Combine, class T, int WIDTH>
DEVICE void join(Pack<T, WIDTH> &total, Pack<T, WIDTH> x)
{
#pragma unroll
    for (int lane = 0; lane < WIDTH; lane++)
        join<Combine>(total.lane[lane], x.lane[lane]);
}

/* Combines the terms from base + FIRST up to base + END. */
template <class Combine, int FIRST, int END, class Term>
DEVICE auto join_range(const Term &term, int base = 0)
{
    auto total = term(base, FIRST);
#pragma unroll
    for (int k = FIRST + 1; k < END; k++)
        join<Combine>(total, term(base, k));
    return total;
}

/* Sets totals[n] to the SIZE terms from n on, combined. The middle that these windows share is
 * combined once. Nothing is subtracted, so no term touches a window that it is not in.
 * term(base, k) gives term base + k, where k is a constant and `base` a multiple of 16. */
template <class Combine, int SIZE, class T, int COUNT, class Term>
DEVICE void slide(T (&totals)[COUNT], const Term &term)
{
    if constexpr (SIZE < COUNT) {
#pragma unroll
        for (int n = 0; n < COUNT; n++)
            totals[n] = join_range<Combine, 0, SIZE>([&](int, int k) { return term(0, n + k); });
    } else {
        constexpr int CHUNK = 16, LOOPED = SIZE > 2 * CHUNK ? (SIZE - COUNT) / CHUNK * CHUNK : 0;
        T middle = join_range<Combine, COUNT - 1 + LOOPED, SIZE>(term);
        if constexpr (LOOPED > 0)
#pragma unroll 1
            for (int base = 0; base < LOOPED; base += CHUNK)
                join<Combine>(middle,
                              join_range<Combine, COUNT - 1, COUNT - 1 + CHUNK>(term, base));
        totals[COUNT - 1] = middle;
#pragma unroll
        for (int n = COUNT - 2; n >= 0; n--) {
            join<Combine>(middle, term(0, n));
            totals[n] = middle;
        }
        T tail;
#pragma unroll
        for (int n = 1; n < COUNT; n++) {
            if (n == 1)
                tail = term(0, SIZE);
            else
                join<Combine>(tail, term(0, SIZE + n - 1));
            join<Combine>(totals[n], tail);
        }
    }
}

/* The results of a window without weights at each point of a patch. W is as for Weighted. */
template <class Patch, class W>
struct Unweighted {
    using Tile = typename W::Tile;
    using Combine = typename W::Combine;
    using Row = Pack<typename W::Result, Patch::width>;

    Row results[Patch::rows];

    DEVICE Unweighted(const Patch &patch)
    {
        combine_plane(results, tile_at<Tile>(patch));
#pragma unroll 1
        for (int z = 1; z < W::extent.z; z++) {
            Row plane[Patch::rows];
            combine_plane(plane, tile_at<Tile>(patch) + z * Tile::rows * Tile::columns);
#pragma unroll
            for (int row = 0; row < Patch::rows; row++)
                join<Combine>(results[row], plane[row]);
        }
    }

    DEVICE auto operator()(int row, int lane) const
    {
        return results[row].lane[lane];
    }

    static DEVICE void combine_plane(Row (&rows)[Patch::rows], const typename Tile::Value *corner)
    {
        slide<Combine, W::extent.y>(rows, [&](int down, int y) {
            Row row;
            slide<Combine, W::extent.x>(row.lane, [&](int across, int x) {
                return element<Tile, Patch::width>(corner + down * Tile::columns + across,
                                                   W::start.z, W::start.y + y, W::start.x + x);
            });
            return row;
        });
    }
};

/* ---- Windows with weights ---- */

/* The results of a window at each point of a patch. The generated W has:
 *
 *     Tile, Result, Weight, Combine    Combine is Sum or a Bound
 *     start, extent                    of the window in the tile, as Places
 *     chunk                            the part of one plane of it that is unrolled
 *     weight_offset, weight_stride     where the weight of each of its elements is
 *     skips_zeros                      elements with a weight of zero are left out */
template <class Patch, class W>
struct Weighted {
    using Tile = typename W::Tile;
    using Result = typename W::Result;
    using Weight = typename W::Weight;
    using Combine = typename W::Combine;
    using Results = Result[Patch::rows][Patch::width];
    static constexpr int TERMS = W::extent.z * W::extent.y * W::extent.x;
    /* A long sum is added up chunk by chunk, which keeps its rounding error small. */
    static constexpr bool TWO_LEVELS = Combine::rounds && is_floating<Result> && TERMS > 128;

    Results results;

    DEVICE Weighted(const Patch &patch, const Weight *weights)
    {
        const auto *corner = tile_at<Tile>(patch);
        constexpr bool tests_weights = W::skips_zeros && !Combine::rounds;
        combine<W::chunk.y, W::chunk.x, tests_weights>(corner, weights);
        /* A weight of zero changes a sum only where it meets an infinity or a NaN. */
        if constexpr (W::skips_zeros && Combine::rounds && is_floating<Result>)
            if (!all_finite())
                combine<1, Patch::width, true>(corner, weights);
    }

    DEVICE Result operator()(int row, int lane) const { return results[row][lane]; }

    DEVICE bool all_finite() const
    {
        Result total = {};
#pragma unroll
        for (int n = 0; n < Patch::rows * Patch::width; n++)
            Sum::add(total, NoWeight(), results[n / Patch::width][n % Patch::width]);
        return filter::is_finite(total);
    }

    static DEVICE void clear(Results &results)
    {
#pragma unroll
        for (int n = 0; n < Patch::rows * Patch::width; n++)
            results[n / Patch::width][n % Patch::width] = Combine::template neutral<Result>();
    }

    template <int ROWS, int COLUMNS, bool TESTS>
    DEVICE void combine(const typename Tile::Value *corner, const Weight *weights)
    {
        constexpr int WHOLE = W::extent.y / ROWS * ROWS;
        clear(results);
#pragma unroll 1
        for (int z = 0; z < W::extent.z; z++) {
#pragma unroll 1
            for (int y = 0; y < WHOLE; y += ROWS)
                add_rows<ROWS, COLUMNS, TESTS>(corner, weights, z, y);
            if constexpr (WHOLE < W::extent.y)
                add_rows<W::extent.y - WHOLE, COLUMNS, TESTS>(corner, weights, z, WHOLE);
        }
    }

    template <int ROWS, int COLUMNS, bool TESTS>
    DEVICE void add_rows(const typename Tile::Value *corner, const Weight *weights, int z, int y)
    {
        constexpr int WHOLE = W::extent.x / COLUMNS * COLUMNS;
#pragma unroll 1
        for (int x = 0; x < WHOLE; x += COLUMNS)
            add_chunk<ROWS, COLUMNS, TESTS>(corner, weights, {z, y, x});
        if constexpr (WHOLE < W::extent.x)
            add_chunk<ROWS, W::extent.x - WHOLE, TESTS>(corner, weights, {z, y, WHOLE});
    }

    template <int ROWS, int COLUMNS>
    static DEVICE Weight weight_at(const Weight *weights, Place chunk, int y, int x)
    {
        constexpr int PACK = 16 / sizeof(Weight);
        int n = W::weight_offset + y * W::weight_stride.y + x * W::weight_stride.x;
        if constexpr (ROWS * COLUMNS == TERMS) /* then the pack and the lane are constants */
            return load_pack<PACK>(weights + n / PACK * PACK).lane[n % PACK];
        else
            return load(weights +
                        (chunk.z * W::weight_stride.z + chunk.y * W::weight_stride.y +
                         chunk.x * W::weight_stride.x) +
                        n);
    }

    /* Takes the samples row by row, and adds each row to all the results that it is part of. */
    template <int ROWS, int COLUMNS, bool TESTS>
    DEVICE void add_chunk(const typename Tile::Value *corner, const Weight *weights, Place chunk)
    {
        Results partial;
        Results &sums = TWO_LEVELS ? partial : results;
        clear(partial);
        corner += (chunk.z * Tile::rows + chunk.y) * Tile::columns + chunk.x;
        Weight taps[ROWS][COLUMNS];
#pragma unroll
        for (int n = 0; n < ROWS * COLUMNS; n++)
            taps[n / COLUMNS][n % COLUMNS] =
                weight_at<ROWS, COLUMNS>(weights, chunk, n / COLUMNS, n % COLUMNS);
#pragma unroll
        for (int y = 0; y < Patch::rows + ROWS - 1; y++) {
            typename Tile::Value samples[Patch::width + COLUMNS - 1];
#pragma unroll
            for (int x = 0; x < Patch::width + COLUMNS - 1; x++)
                samples[x] =
                    element<Tile, Patch::width>(corner, W::start.z, W::start.y + y, W::start.x + x);
#pragma unroll
            for (int row = 0; row < Patch::rows; row++) {
                if (y < row || y >= row + ROWS)
                    continue;
#pragma unroll
                for (int x = 0; x < COLUMNS; x++) {
                    Weight weight = taps[y - row][x];
                    if constexpr (TESTS)
                        if (filter::is_zero(weight))
                            continue;
#pragma unroll
                    for (int lane = 0; lane < Patch::width; lane++)
                        Combine::add(sums[row][lane], weight, samples[lane + x]);
                }
            }
        }
        if constexpr (TWO_LEVELS)
#pragma unroll
            for (int n = 0; n < Patch::rows * Patch::width; n++)
                Sum::add(results[n / Patch::width][n % Patch::width], NoWeight(),
                         partial[n / Patch::width][n % Patch::width]);
    }
};

} // namespace stencil
