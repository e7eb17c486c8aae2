/* A cascade of recursive filters in transposed direct form II, as a recurrence for scan.cuh.
 *
 * With no input, one sample takes the state s to A s. So a state is carried across n samples by the
 * matrix A^n, and a small launch first finds those powers by repeated squaring. K has:
 *
 *     SECTIONS, ORDER             the filters in the cascade, and the delays in each
 *     PARTS, COEFFICIENT_PARTS    1 if real and 2 if complex
 *     WIDE                        whether states are carried as pairs of doubles
 *     STATEFUL                    whether it has operand2 and result1, the first and last states
 *     tables                      the workspace that `prepare` fills, with LEVELS powers
 *     SHARES_TABLES               whether a block copies that to the end of its shared memory */
#pragma once

#include "kernels/scan/numbers.cuh"
#include "kernels/scan/scan.cuh"

namespace scan
{

/* Entry `row` of the state before a line. */
template <class K>
DEVICE Number<K::PARTS> load_state(const K &k, const Line<K> &line, typename K::index row)
{
    if constexpr (K::STATEFUL)
        return to_number<K::PARTS>(k.operand2(line.outer, row, line.inner));
    else
        return {};
}

/* The same, after the line, in a state of `width` entries. */
template <class K>
DEVICE void store_state(const K &k, const Line<K> &line, typename K::index width,
                        typename K::index row, const Number<K::PARTS> &entry)
{
    if constexpr (K::STATEFUL)
        reinterpret_cast<Number<K::PARTS> *>(k.result1)[line.flat(k, width, row)] = entry;
}

template <bool WIDE, int PARTS>
struct Carried {
    using Type = Number<PARTS>;
    static DEVICE Type from(const WideNumber<PARTS> &x) { return rounded(x); }
};

template <int PARTS>
struct Carried<true, PARTS> {
    using Type = WideNumber<PARTS>;
    static DEVICE Type from(const Type &x) { return x; }
};

template <class K>
struct Cascade {
    static constexpr int SECTIONS = K::SECTIONS, ORDER = K::ORDER, WIDTH = SECTIONS * ORDER;
    using Sample = Number<K::PARTS>;
    using Coefficient = Number<K::COEFFICIENT_PARTS>;
    using Entry = typename Carried<K::WIDE, K::PARTS>::Type;
    using Weight = typename Carried<K::WIDE, K::COEFFICIENT_PARTS>::Type;

    struct alignas(16) Section {
        Coefficient b[ORDER + 1], a[ORDER + 1];
    };

    /* A row of a power of A, in registers and in memory. */
    template <class W>
    struct Row {
        W weight[WIDTH];
        const W *stored;
    };
    using Weights = Row<Weight>;

    struct Tables {
        Section sections[SECTIONS];
        Weight powers[K::LEVELS][WIDTH][WIDTH]; /* by columns */
    };

    static DEVICE Tables &shared_tables()
    {
        return *reinterpret_cast<Tables *>(scan_shared + K::SHARED_BYTES / 16);
    }

    static DEVICE const Tables &tables(const K &k)
    {
        return K::SHARES_TABLES ? shared_tables() : *static_cast<const Tables *>(k.tables);
    }

    /* The samples drive the tables out of the L1 cache, and each level of a tree would wait for
     * its weights. */
    static DEVICE void start(const K &k)
    {
        constexpr int THREADS = K::LINES * K::RUNS, COUNT = sizeof(Tables) / sizeof(uint4);
        if constexpr (K::SHARES_TABLES) {
#pragma unroll
            for (int first = 0; first < COUNT; first += THREADS) {
                int at = min(first + int(threadIdx.x), COUNT - 1);
                uint4 words = load(static_cast<const uint4 *>(k.tables) + at);
                if (first + threadIdx.x < COUNT)
                    reinterpret_cast<uint4 *>(&shared_tables())[at] = words;
            }
        }
    }

    static DEVICE Entry identity()
    {
        return {};
    }

    static DEVICE Entry first_entry(const K &k, const Line<K> &line, int row)
    {
        return Entry::from(load_state(k, line, row));
    }

    static DEVICE Weights weights(const K &k, int level, int row)
    {
        Weights weights;
        weights.stored = &tables(k).powers[level][0][row];
#pragma unroll
        for (int column = 0; column < WIDTH; column++)
            weights.weight[column] = weights.stored[column * WIDTH];
        return weights;
    }

    /* `later` plus the product of this row with the state `earlier`. */
    template <class W, class E>
    static DEVICE E combine(const Row<W> &weights, int row, const E *earlier, const E &later)
    {
        E sum = later;
#pragma unroll
        for (int column = 0; column < WIDTH; column++)
            sum = add_product(sum, weights.weight[column], earlier[column]);
        sum = normalised(sum);
        if (is_finite(rounded(sum)))
            return sum;
        /* Pairs turn an infinity into NaN, so it is done again without them. Terms that a
         * sequential filter lacks are left out: the powers of an unstable filter overflow even when
         * its state is zero, and a NaN must not reach an earlier section. */
        auto plain = rounded(later);
#pragma unroll 1
        for (int column = 0; column < (row / ORDER + 1) * ORDER; column++)
            if (auto entry = rounded(earlier[column]); !is_zero(entry))
                plain = add_product(plain, rounded(weights.stored[column * WIDTH]), entry);
        return E::from(plain);
    }

    struct Stepper {
        Section sections[SECTIONS];
        Sample z[WIDTH];

        DEVICE Stepper(const K &k, const Entry *state)
        {
#pragma unroll
            for (int s = 0; s < SECTIONS; s++)
                sections[s] = tables(k).sections[s];
#pragma unroll
            for (int row = 0; row < WIDTH; row++)
                z[row] = rounded(state[row]);
        }

        DEVICE typename K::Value step(typename K::Value value)
        {
            Sample x = to_number<K::PARTS>(value);
#pragma unroll
            for (int s = 0; s < SECTIONS; s++) {
                Sample *delays = z + s * ORDER, y = add_product(delays[0], sections[s].b[0], x);
#pragma unroll
                for (int j = 1; j <= ORDER; j++) {
                    Sample fed = add_product(j < ORDER ? delays[j] : Sample{}, sections[s].b[j], x);
                    delays[j - 1] = subtract_product(fed, sections[s].a[j], y);
                }
                x = y;
            }
            return to_value<typename K::Value>(x);
        }

        DEVICE void save(Entry *state) const
        {
#pragma unroll
            for (int row = 0; row < WIDTH; row++)
                state[row] = Entry::from(z[row]);
        }

        DEVICE void finish(const K &k, const Line<K> &line) const
        {
#pragma unroll
            for (int row = 0; row < WIDTH; row++)
                store_state(k, line, WIDTH, row, z[row]);
        }
    };

    /* ---- The powers of A ---- */

    using Wide = WideNumber<K::COEFFICIENT_PARTS>;

    /* Entry `row` of A times a state. */
    static DEVICE Wide advanced(const Section *sections, const Wide *state, int row)
    {
        int section = row / ORDER, j = row % ORDER + 1;
        Wide x = {}, y = state[0];
        for (int s = 1; s <= section; s++) {
            x = y;
            y = normalised(add_product(state[s * ORDER], Wide::from(sections[s].b[0]), x));
        }
        Wide fed = j < ORDER ? state[row + 1] : Wide{};
        fed = add_product(fed, Wide::from(sections[section].b[j]), x);
        return normalised(subtract_product(fed, Wide::from(sections[section].a[j]), y));
    }

    /* Stores the coefficients, and A^(RUN * 2^level) for each level. It has one block, with a
     * thread for each row of one column of each section.
     *
     * A shifts a section's delays, so each of its columns in a power is A times the next. Only the
     * last is found by squaring. The rounding errors then commute with A. Those of a plain matrix
     * product would be amplified once more by every ill-conditioned filter. */
    static DEVICE void prepare(const K &k)
    {
        __shared__ Section sections[SECTIONS];
        __shared__ Wide power[WIDTH][WIDTH]; /* by columns */
        Tables &stored = *static_cast<Tables *>(k.tables);
        int row = threadIdx.x % WIDTH, last = threadIdx.x / WIDTH * ORDER + ORDER - 1;
        for (int at = threadIdx.x; at < SECTIONS * 2 * (ORDER + 1); at += SECTIONS * WIDTH) {
            int j = at % (ORDER + 1), which = at / (ORDER + 1);
            reinterpret_cast<Coefficient *>(sections)[at] =
                reinterpret_cast<Coefficient *>(stored.sections)[at] =
                    to_number<K::COEFFICIENT_PARTS>(k.operand1(which / 2, which % 2, j));
        }
        power[last][row] = Wide::from(Coefficient{{double(row == last)}});
        __syncthreads();
        Wide entry = advanced(sections, power[last], row);
        for (int level = -K::SAMPLE_LEVELS; level < K::LEVELS; level++) {
            __syncthreads();
            for (int column = last; column > last - ORDER; column--) {
                if (column < last)
                    entry = advanced(sections, power[column + 1], row);
                power[column][row] = entry;
                if (level >= 0)
                    stored.powers[level][column][row] =
                        Carried<K::WIDE, K::COEFFICIENT_PARTS>::from(entry);
                __syncthreads();
            }
            Row<Wide> weights;
            weights.stored = &power[0][row];
#pragma unroll
            for (int column = 0; column < WIDTH; column++)
                weights.weight[column] = power[column][row];
            entry = combine(weights, row, power[last], Wide{});
        }
    }
};

} // namespace scan
