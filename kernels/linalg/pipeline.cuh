/* Streams the factors of one tile of a product through shared memory, stage by stage.
 *
 * A Config gives
 *   Output           a dtype
 *   A, B             a Panel for each factor
 *   batch_rank
 *   warps            4 or 8
 *   stages           of shared memory, at least 3
 *   mirrored         whether b is a or its conjugate. Only the result's upper triangle is then
 *                    computed, and it is stored twice. */
#pragma once

#include "kernels/linalg/element.cuh"
#include "kernels/loops/dependent_launch.cuh"

namespace linalg
{

/* Tensor cores expect the 16-byte pieces of a row to be permuted by the row's number. That also
 * keeps eight rows in different banks. */
C32_INLINE int swizzled(int row, int byte)
{
    return row * STAGE_ROW_BYTES + (byte ^ (row & 7) * 16);
}

/* Starts to fill BYTES of shared memory: `wanted` of them from the source, the rest with zeros. */
template <int BYTES>
C32_INLINE void copy_start(char *shared, const void *source, int wanted)
{
#if __CUDA_ARCH__ >= 800
    unsigned to = __cvta_generic_to_shared(shared);
    if constexpr (BYTES == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(source),
                     "r"(wanted));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(source),
                     "n"(BYTES), "r"(wanted));
#else
    Pack<unsigned, BYTES / 4> words = {};
    if (wanted)
        words = *(const decltype(words) *)source;
#pragma unroll
    for (int i = 0; i < BYTES / 4; i++)
        words.lane[i] = 4 * i < wanted ? words.lane[i] : 0;
    *(decltype(words) *)shared = words;
#endif
}

/* Makes a group of the copies that this thread has started. */
C32_INLINE void copy_commit()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits for all but the last PENDING groups. */
template <int PENDING>
C32_INLINE void copy_wait()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

/* Keeps a value in its register, where the compiler would rather work it out again in a loop. */
template <class T>
C32_INLINE T kept(T value)
{
    asm volatile("" : "+r"(value));
    return value;
}

/* How a factor is copied: along its depth or its rows, 16 bytes or one value at a time. Only
 * ROWS_WIDE leaves it in another order than swizzled rows. */
enum Copy { DEPTH_WIDE, DEPTH_SINGLE, ROWS_WIDE, ROWS_SINGLE };

/* ROWS of a factor on their way through shared memory. */
template <class Dtype, int ROWS, Copy COPY>
struct Panel {
    using Stored = typename Dtype::Stored;
    static constexpr int SIZE = sizeof(Stored),
                         WIDTH = COPY == DEPTH_WIDE || COPY == ROWS_WIDE ? 16 / SIZE : 1;
    static constexpr int rows = ROWS, depth = STAGE_ROW_BYTES / SIZE;
    static constexpr int bytes = (ROWS + (COPY == ROWS_WIDE) * STAGE_PADDING) * STAGE_ROW_BYTES;

    struct Place {
        int row, depth;
    };

    /* The place of a stage's nth copy. Bits of n go to bits of the place, so places add up. */
    C32_INLINE Place place(unsigned n)
    {
        constexpr unsigned ALONG = depth / WIDTH, ACROSS = ROWS / WIDTH;
        if constexpr (COPY == ROWS_WIDE)
            return {int(n % ACROSS * WIDTH), int(n / ACROSS)};
        else if constexpr (COPY == ROWS_SINGLE)
            return {int(n % 8 + n / (8 * ALONG) * 8), int(n / 8 % ALONG)};
        else
            return {int(n / ALONG), int(n % ALONG * WIDTH)};
    }

    C32_INLINE int offset(Place at)
    {
        return COPY == ROWS_WIDE ? (at.depth * ROWS + at.row) * SIZE + at.depth * 4 * STAGE_PADDING
                                 : swizzled(at.row, at.depth * SIZE);
    }

    /* The offset of the sum of two places with no bits in common, cheaply if `step` is constant. */
    C32_INLINE int offset(int start, Place step)
    {
        int inside = COPY == ROWS_WIDE ? 0 : offset(step) % STAGE_ROW_BYTES;
        return (start ^ inside) + (offset(step) - inside);
    }

    /* Tensor cores deal out eight rows by four depths to a warp, from each multiple of that. */
    DEVICE Stored read(const char *panel, Place step) const
    {
        return *(const Stored *)(panel + offset(read_start, step));
    }

    const linalg_factor &factor;
    const Stored *next; /* this thread's first source for the next stage */
    int rows_left, write_start, read_start;

    DEVICE Panel(const linalg_factor &factor, const Stored *matrix, c32_int row, c32_int first,
                 int warp_row)
        : factor(factor), rows_left(kept(int(min(factor.rows - row, c32_int(ROWS))))),
          write_start(kept(offset(place(threadIdx.x)))),
          read_start(kept(offset({warp_row + int(threadIdx.x % 32 / 4), int(threadIdx.x % 4)})))
    {
        Place own = place(threadIdx.x);
        next = matrix + (row + own.row) * factor.row_stride +
               (first + own.depth) * factor.depth_stride;
    }

    /* Rows past the end are left as they are: they only reach results that are dropped. */
    template <int THREADS, bool WHOLE>
    DEVICE void copy(char *panel, int depth_left)
    {
        static_assert(COPY != ROWS_WIDE || ROWS * depth / WIDTH % THREADS == 0);
        c32_int row_stride = COPY == ROWS_WIDE ? 1 : factor.row_stride;
        c32_int depth_stride = COPY == DEPTH_WIDE ? 1 : factor.depth_stride;
        Place own = place(threadIdx.x);
        const Stored *source = next;
#pragma unroll
        for (int n = 0; n < ROWS * depth / WIDTH; n += THREADS) {
            Place step = place(n), at = {own.row + step.row, own.depth + step.depth};
            int wanted = WHOLE                    ? WIDTH
                         : at.depth >= depth_left ? 0
                         : COPY == DEPTH_WIDE     ? min(depth_left - at.depth, WIDTH)
                                                  : WIDTH;
            if ((WHOLE && ROWS * depth / WIDTH >= THREADS) || at.row < rows_left)
                copy_start<WIDTH * SIZE>(panel + offset(write_start, step), source, wanted * SIZE);
            Place later = place(n + THREADS);
            source +=
                (later.row - step.row) * row_stride + (later.depth - step.depth) * depth_stride;
        }
        next += depth * depth_stride;
    }

    template <int THREADS>
    DEVICE void fetch(char *panel, int depth_left)
    {
        if (depth_left >= depth && rows_left == ROWS)
            copy<THREADS, true>(panel, depth_left);
        else if (depth_left > 0)
            copy<THREADS, false>(panel, depth_left);
    }
};

/* Which part of a product a block works on. */
struct TilePlace {
    c32_int a_row, b_row, depth;
    unsigned matrix;
    c32_int corner; /* in the output */

    /* Blocks that run together cover a band of the output, and so share factors in the cache. */
    DEVICE TilePlace(const product_arguments &p, int a_rows, int b_rows)
    {
        constexpr unsigned BAND = 12;
        unsigned a_tiles = (p.a.rows + a_rows - 1) / a_rows,
                 b_tiles = (p.b.rows + b_rows - 1) / b_rows;
        unsigned number = blockIdx.x, tile = take_digit(number, a_tiles * b_tiles);
        unsigned band = tile / a_tiles / BAND * BAND;
        tile -= band * a_tiles;
        b_row = c32_int(band + take_digit(tile, min(b_tiles - band, BAND))) * b_rows;
        a_row = c32_int(tile) * a_rows;
        corner =
            number * p.a.rows * p.b.rows + a_row * p.a.output_stride + b_row * p.b.output_stride;
        matrix = take_digit(number, p.batch.count);
        depth = number * p.slice_depth;
    }
};

/* A stage is b's panel and then a's. IN_USE of them are being multiplied while others fill. */
template <class Config, int IN_USE>
struct Pipeline {
    using A = typename Config::A;
    using B = typename Config::B;
    using Output = typename Config::Output;
    static constexpr int THREADS = 32 * Config::warps, AHEAD = Config::stages - IN_USE;
    static constexpr int STAGE_BYTES = A::bytes + B::bytes;

    A a;
    B b;
    typename Output::Stored *corner;
    c32_int diagonal;          /* how far the corner lies right of the result's diagonal */
    int depth_left;            /* to fetch */
    int stages;                /* in all */
    int filling = 0, full = 0; /* the offsets of the next stage to fetch and to multiply */

    template <class Side>
    C32_INLINE Side panel(const product_arguments &p, const linalg_factor &factor,
                          const TilePlace &tile, c32_int row, int warp_row)
    {
        return {factor,
                matrix_at<Config::batch_rank, typename Side::Stored>(factor, p.batch, tile.matrix),
                row, tile.depth, warp_row};
    }

    /* This warp will read each panel from the given row on. */
    DEVICE Pipeline(const product_arguments &p, int a_first, int b_first)
        : Pipeline(p, {p, A::rows, B::rows}, a_first, b_first)
    {
    }

    DEVICE Pipeline(const product_arguments &p, const TilePlace &tile, int a_first, int b_first)
        : a(panel<A>(p, p.a, tile, tile.a_row, a_first)),
          b(panel<B>(p, p.b, tile, tile.b_row, b_first)),
          corner((typename Output::Stored *)p.output + tile.corner),
          diagonal(tile.b_row - tile.a_row),
          depth_left(int(min(p.slice_depth, p.depth - tile.depth))),
          stages((depth_left + A::depth - 1) / A::depth)
    {
        if (Config::mirrored && diagonal + B::rows <= 0)
            stages = depth_left = 0;
#pragma unroll 1
        for (int i = 0; i < AHEAD; i++) {
            fetch_b();
            fetch_a();
        }
    }

    C32_INLINE char *stage_at(int offset)
    {
        extern __shared__ __align__(1024) char shared_stages[];
        return shared_stages + offset;
    }

    C32_INLINE char *after_stages()
    {
        return stage_at(Config::stages * STAGE_BYTES);
    }

    C32_INLINE char *take_stage(int &offset)
    {
        char *stage = stage_at(offset);
        offset = offset == (Config::stages - 1) * STAGE_BYTES ? 0 : offset + STAGE_BYTES;
        return stage;
    }

    /* After each next_stage call fetch_b and then fetch_a, with multiplications between. */
    DEVICE const char *next_stage()
    {
        copy_wait<AHEAD - 1>();
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
        if (IN_USE > 1) /* tensor cores read the stage on their own, by another path */
            asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
        __syncthreads();
        return take_stage(full);
    }

    DEVICE void fetch_b()
    {
        b.template fetch<THREADS>(stage_at(filling), depth_left);
    }

    DEVICE void fetch_a()
    {
        a.template fetch<THREADS>(take_stage(filling) + B::bytes, depth_left);
        depth_left -= A::depth;
        copy_commit();
    }

    /* Stores the results of eight rows of a in the tile, as tensor cores deal them out: result(i)
     * is for the row of b at first + 8 (i / 2) + 2 (lane % 4) + i % 2. */
    template <int COUNT, class Result>
    DEVICE void store(int a_row, int first, Rounder<Output> &round, Result result) const
    {
        a_row += threadIdx.x % 32 / 4;
        first += threadIdx.x % 4 * 2;
        c32_int stride = b.factor.output_stride;
        auto *row = corner + a_row * a.factor.output_stride + first * stride;
        int left = a_row < a.rows_left ? b.rows_left - first : 0;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            int column = i / 2 * 8 + i % 2;
            c32_int above = Config::mirrored ? diagonal + first + column - a_row : 0;
            if (column >= left || above < 0)
                continue;
            auto value = result(i);
            row[column * stride] = round(value);
            if (above > 0)
                row[column * stride + above * (a.factor.output_stride - stride)] =
                    round(a.factor.conjugate == b.factor.conjugate ? value : conjugate(value));
        }
    }
};

} // namespace linalg
