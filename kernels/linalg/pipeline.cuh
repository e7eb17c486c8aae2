/* The main loop's software pipeline, for products on tensor cores: it streams the operands of one
 * output tile through a ring of shared-memory stages with cp.async, and stores the tile.
 *
 * The generated Config gives
 *
 *     Output       a dtype
 *     A, B         an OperandTile for each operand
 *     batch_rank
 *     warps        4 or 8
 *     stages       of shared memory, at least 3
 *     symmetric    whether b is a or its conjugate. Only the result's upper triangle is then
 *                  computed, and it is stored twice. */
#pragma once

#include "kernels/linalg/element.cuh"
#include "kernels/loops/dependent_launch.cuh"

namespace linalg
{

/* The 128-byte swizzle: tensor cores expect the 16-byte pieces of a row to be permuted by the row's
 * number. That also avoids bank conflicts among eight rows. */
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

/* Keeps a value in a register, where the compiler would rather recompute it inside a loop. */
template <class T>
C32_INLINE T in_register(T value)
{
    asm volatile("" : "+r"(value));
    return value;
}

/* How an operand is copied: along k or along its rows, and 16 bytes or one value at a time. All but
 * ROWS_WIDE leave it in shared memory as swizzled rows. */
enum Copy { K_WIDE, K_SINGLE, ROWS_WIDE, ROWS_SINGLE };

/* Copies ROWS of an operand into shared memory, one stage at a time, and reads them back. */
template <class Dtype, int ROWS, Copy COPY>
struct OperandTile {
    using Stored = typename Dtype::Stored;
    static constexpr int SIZE = sizeof(Stored),
                         WIDTH = COPY == K_WIDE || COPY == ROWS_WIDE ? 16 / SIZE : 1;
    static constexpr int rows = ROWS, k = STAGE_ROW_BYTES / SIZE;
    static constexpr int bytes = (ROWS + (COPY == ROWS_WIDE) * STAGE_PADDING) * STAGE_ROW_BYTES;

    struct Coordinate {
        int row, k;
    };

    /* Where a stage's nth copy goes. Each bit of n becomes one bit of the coordinate, so the
     * coordinates of numbers with no bits in common can be added. */
    C32_INLINE Coordinate coordinate(unsigned n)
    {
        constexpr unsigned K_COPIES = k / WIDTH, ROW_COPIES = ROWS / WIDTH;
        if constexpr (COPY == ROWS_WIDE)
            return {int(n % ROW_COPIES * WIDTH), int(n / ROW_COPIES)};
        else if constexpr (COPY == ROWS_SINGLE)
            return {int(n % 8 + n / (8 * K_COPIES) * 8), int(n / 8 % K_COPIES)};
        else
            return {int(n / K_COPIES), int(n % K_COPIES * WIDTH)};
    }

    C32_INLINE int offset(Coordinate at)
    {
        return COPY == ROWS_WIDE ? (at.k * ROWS + at.row) * SIZE + at.k * 4 * STAGE_PADDING
                                 : swizzled(at.row, at.k * SIZE);
    }

    /* The offset of the sum of two coordinates with no bits in common. It is cheap if `step` is a
     * constant. */
    C32_INLINE int offset(int start, Coordinate step)
    {
        int inside = COPY == ROWS_WIDE ? 0 : offset(step) % STAGE_ROW_BYTES;
        return (start ^ inside) + (offset(step) - inside);
    }

    /* This lane's value of the fragment at `step`. A warp's fragment is eight rows by four values
     * along k. */
    DEVICE Stored read(const char *operand_tile, Coordinate step) const
    {
        return *(const Stored *)(operand_tile + offset(read_start, step));
    }

    const linalg_operand &operand;
    const Stored *next; /* this thread's first source for the next stage */
    int rows_left, write_start, read_start;

    DEVICE OperandTile(const linalg_operand &operand, const Stored *matrix, c32_int row,
                       c32_int first, int warp_row)
        : operand(operand), rows_left(in_register(int(min(operand.rows - row, c32_int(ROWS))))),
          write_start(in_register(offset(coordinate(threadIdx.x)))),
          read_start(
              in_register(offset({warp_row + int(threadIdx.x % 32 / 4), int(threadIdx.x % 4)})))
    {
        Coordinate own = coordinate(threadIdx.x);
        next = matrix + (row + own.row) * operand.row_stride + (first + own.k) * operand.k_stride;
    }

    /* Rows past the end are left as they are: they only reach results that are dropped. */
    template <int THREADS, bool WHOLE>
    DEVICE void copy(char *operand_tile, int k_left)
    {
        static_assert(COPY != ROWS_WIDE || ROWS * k / WIDTH % THREADS == 0);
        c32_int row_stride = COPY == ROWS_WIDE ? 1 : operand.row_stride;
        c32_int k_stride = COPY == K_WIDE ? 1 : operand.k_stride;
        Coordinate own = coordinate(threadIdx.x);
        const Stored *source = next;
#pragma unroll
        for (int n = 0; n < ROWS * k / WIDTH; n += THREADS) {
            Coordinate step = coordinate(n), at = {own.row + step.row, own.k + step.k};
            int wanted = WHOLE            ? WIDTH
                         : at.k >= k_left ? 0
                         : COPY == K_WIDE ? min(k_left - at.k, WIDTH)
                                          : WIDTH;
            if ((WHOLE && ROWS * k / WIDTH >= THREADS) || at.row < rows_left)
                copy_start<WIDTH * SIZE>(operand_tile + offset(write_start, step), source,
                                         wanted * SIZE);
            Coordinate later = coordinate(n + THREADS);
            source += (later.row - step.row) * row_stride + (later.k - step.k) * k_stride;
        }
        next += k * k_stride;
    }

    template <int THREADS>
    DEVICE void fetch(char *operand_tile, int k_left)
    {
        if (k_left >= k && rows_left == ROWS)
            copy<THREADS, true>(operand_tile, k_left);
        else if (k_left > 0)
            copy<THREADS, false>(operand_tile, k_left);
    }
};

/* Which part of a product a block works on. */
struct TileOrigin {
    c32_int a_row, b_row, k;
    unsigned matrix;
    c32_int corner; /* in the output */

    /* Blocks that run together cover a band of the output, so that they share operands in the L2
     * cache. */
    DEVICE TileOrigin(const product_arguments &p, int tile_m, int tile_n)
    {
        constexpr unsigned BAND = 12;
        unsigned a_tiles = (p.a.rows + tile_m - 1) / tile_m,
                 b_tiles = (p.b.rows + tile_n - 1) / tile_n;
        unsigned number = blockIdx.x, tile = take_digit(number, a_tiles * b_tiles);
        unsigned band = tile / a_tiles / BAND * BAND;
        tile -= band * a_tiles;
        b_row = c32_int(band + take_digit(tile, min(b_tiles - band, BAND))) * tile_n;
        a_row = c32_int(tile) * tile_m;
        corner =
            number * p.a.rows * p.b.rows + a_row * p.a.output_stride + b_row * p.b.output_stride;
        matrix = take_digit(number, p.batch.count);
        k = number * p.k_per_split;
    }
};

/* Takes a product's results in place of a Rounder, and runs the element-wise work that follows the
 * product on them. The product's `output` is null, so a result's address is its offset. */
template <class K>
struct Epilogue {
    const K &k;
    typename K::Reports reports = {};

    DEVICE void flush(c32_int *) const { k.flush(reports); }
};

template <class Output, class Value>
C32_INLINE void deliver(Rounder<Output> &round, typename Output::Stored *to, Value value)
{
    *to = round(value);
}

template <class K, class Value>
C32_INLINE void deliver(Epilogue<K> &epilogue, Value *to, Value value)
{
    epilogue.k.epilogue({typename K::index(c32_uint(to) / sizeof(Value))}, value, epilogue.reports);
}

/* A stage holds b's tile and then a's. IN_USE stages are being multiplied while the others fill. */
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
    int k_left;                /* to fetch */
    int stages;                /* in all */
    int filling = 0, full = 0; /* the offsets of the next stage to fetch and to multiply */

    template <class Operand>
    C32_INLINE Operand operand_tile(const product_arguments &p, const linalg_operand &operand,
                                    const TileOrigin &tile, c32_int row, int warp_row)
    {
        return {
            operand,
            matrix_at<Config::batch_rank, typename Operand::Stored>(operand, p.batch, tile.matrix),
            row, tile.k, warp_row};
    }

    /* This warp will read a's tile from row a_first on, and b's from b_first. */
    DEVICE Pipeline(const product_arguments &p, int a_first, int b_first)
        : Pipeline(p, {p, A::rows, B::rows}, a_first, b_first)
    {
    }

    DEVICE Pipeline(const product_arguments &p, const TileOrigin &tile, int a_first, int b_first)
        : a(operand_tile<A>(p, p.a, tile, tile.a_row, a_first)),
          b(operand_tile<B>(p, p.b, tile, tile.b_row, b_first)),
          corner((typename Output::Stored *)p.output + tile.corner),
          diagonal(tile.b_row - tile.a_row), k_left(int(min(p.k_per_split, p.k - tile.k))),
          stages((k_left + A::k - 1) / A::k)
    {
        if (Config::symmetric && diagonal + B::rows <= 0)
            stages = k_left = 0;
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
        if (IN_USE > 1) /* wgmma reads the stage through the async proxy */
            asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
        __syncthreads();
        return take_stage(full);
    }

    DEVICE void fetch_b()
    {
        b.template fetch<THREADS>(stage_at(filling), k_left);
    }

    DEVICE void fetch_a()
    {
        a.template fetch<THREADS>(take_stage(filling) + B::bytes, k_left);
        k_left -= A::k;
        copy_commit();
    }

    /* The epilogue. Stores the results of eight rows of a, from the tensor cores' fragment layout:
     * result(i) is for the row of b at first + 8 (i / 2) + 2 (lane % 4) + i % 2. */
    template <int COUNT, class Sink, class Result>
    DEVICE void store(int a_row, int first, Sink &sink, Result result) const
    {
        a_row += threadIdx.x % 32 / 4;
        first += threadIdx.x % 4 * 2;
        c32_int stride = b.operand.output_stride;
        auto *row = corner + a_row * a.operand.output_stride + first * stride;
        int left = a_row < a.rows_left ? b.rows_left - first : 0;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            int column = i / 2 * 8 + i % 2;
            c32_int above = Config::symmetric ? diagonal + first + column - a_row : 0;
            if (column >= left || above < 0)
                continue;
            auto value = result(i);
            deliver(sink, row + column * stride, value);
            if (above > 0)
                deliver(sink, row + (column * stride + above * (a.operand.output_stride - stride)),
                        a.operand.conjugate == b.operand.conjugate ? value : conjugate(value));
        }
    }
};

} // namespace linalg
