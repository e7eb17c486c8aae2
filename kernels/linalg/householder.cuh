/* Householder QR of one (K::ROWS, K::COLUMNS) matrix in a thread group's registers (group.cuh).
 *
 * K::PARTS neighbouring threads share a column, and thread p holds its rows p, p + PARTS and so on,
 * each in a *slot*. Registers cannot be indexed at run time. So after a *turn* of PARTS steps, the
 * rows in slot 0 are stored to R and all slots move down, which keeps the diagonal in slot 0.
 *
 * In step j, the threads of column j write its reflector I - f v v^H to the group's memory, from
 * where the others apply it. Each part has K::PITCH elements there: its slots of v, and then f. For
 * Q, all reflectors are kept, and applied to the identity in reverse order. */
#pragma once

#include "kernels/linalg/group.cuh"

namespace linalg
{

/* The power of two that takes a size to about 1, and its inverse. */
C32_INLINE void balance(float size, float &down, float &up)
{
    int exponent = min(max(int(c32_bits_f(size) >> 23) - 127, -126), 126);
    down = c32_power_of_two_f(-exponent), up = c32_power_of_two_f(exponent);
}
C32_INLINE void balance(double size, double &down, double &up)
{
    int exponent = min(max(int(c32_bits_d(size) >> 52) - 1023, -1022), 1022);
    down = c32_power_of_two_d(-exponent), up = c32_power_of_two_d(exponent);
}

template <class K>
struct Householder {
    using T = typename K::Value;
    using Real = RealOf<T>;
    static constexpr int PARTS = K::PARTS, SLOTS = (K::ROWS + PARTS - 1) / PARTS;
    static constexpr int STEPS = K::ROWS < K::COLUMNS ? K::ROWS : K::COLUMNS;
    static constexpr int TURNS = (STEPS + PARTS - 1) / PARTS;
    static constexpr int VECTOR = 16 / sizeof(T), RUN = 8;
    using Vector = Pack<T, VECTOR>;

    T *memory;
    int part, column;
    T a[SLOTS];

    DEVICE T *reflector(int step) const
    {
        return memory + ((K::Q_COLUMNS ? step : step % 2) * PARTS + part) * K::PITCH;
    }

    /* Calls visit(slot, v[slot]), but skips runs of slots that hold no rows in this turn. */
    template <class Visit>
    C32_INLINE void each_slot(const T *v, int turn, Visit visit)
    {
#pragma unroll
        for (int first = 0; first < SLOTS; first += VECTOR) {
            if (first % RUN == 0 && first > SLOTS - TURNS && first >= SLOTS - turn)
                break;
            Vector loaded = *(const Vector *)(v + first);
#pragma unroll
            for (int i = 0; i < VECTOR; i++)
                if (first + i < SLOTS)
                    visit(first + i, loaded.lane[i]);
        }
    }

    /* As LAPACK's larfg, but v keeps the column's size, near enough, instead of starting with 1.
     * The column is scaled by a power of two, so that its squares neither overflow nor vanish.
     * The whole warp runs this, for the sake of its shuffles. */
    DEVICE void make_reflector(int step, int diagonal)
    {
        T alpha = from_lane<PARTS>(a[0], diagonal), head = part > diagonal ? a[0] : T{};
        Real below = 0, down, up, squares[2] = {};
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++) {
            T x = slot ? a[slot] : head;
            below = fmax(below, fmax(fabs(real_part(x)), fabs(imaginary_part(x))));
        }
#pragma unroll
        for (int lanes = PARTS / 2; lanes > 0; lanes /= 2)
            below = fmax(below, __shfl_xor_sync(ALL_LANES, below, lanes));
        balance(fmax(below, fmax(fabs(real_part(alpha)), fabs(imaginary_part(alpha)))), down, up);

        T *v = reflector(step);
#pragma unroll
        for (int first = 0; first < SLOTS; first += VECTOR) {
            Vector scaled = {};
#pragma unroll
            for (int i = 0; i < VECTOR && first + i < SLOTS; i++) {
                T x = scaled.lane[i] =
                    scale(first + i > 0 || part >= diagonal ? a[first + i] : T{}, down);
                squares[0] = fma(real_part(x), real_part(x), squares[0]);
                if constexpr (is_complex<T>)
                    squares[1] = fma(x.im, x.im, squares[1]);
            }
            if (column == step)
                *(Vector *)(v + first) = scaled;
        }
        Real norm = sqrt(sum_over_lanes<PARTS>(squares[0] + squares[1]));
        if (column != step)
            return;
        if (below == 0 && imaginary_part(alpha) == 0 && norm == norm) {
            v[SLOTS] = T{};
            return;
        }
        Real beta = -copysign(norm, real_part(alpha));
        T lead = add(scale(alpha, down), from_parts<T>(-beta));
        v[SLOTS] = scale(lead, -1 / (beta * real_part(times(lead, conjugate(lead)))));
        if (part == diagonal) {
            v[0] = lead;
            a[0] = from_parts<T>(beta * up);
        }
    }

    /* Applies a reflector or its adjoint, to the columns that are `wanted`. */
    template <bool ADJOINT>
    DEVICE void reflect(int step, int turn, bool wanted)
    {
        if (K::GROUP > 32 && !__any_sync(ALL_LANES, wanted))
            return;
        const T *v = reflector(step);
        T sums[2] = {};
        each_slot(v, turn, [&](int slot, T x) {
            sums[slot % 2] = add_product(sums[slot % 2], conjugate(x), a[slot]);
        });
        T weight =
            times(conjugate<ADJOINT>(v[SLOTS]), sum_over_lanes<PARTS>(add(sums[0], sums[1])));
        __syncwarp(); /* makes the compiler load v again, rather than keep it and spill */
        if (wanted)
            each_slot(v, turn,
                      [&](int slot, T x) { a[slot] = subtract_product(a[slot], x, weight); });
    }

    /* Calls store(row, value) with this thread's elements of R. */
    template <class Store>
    DEVICE void factor(Store store)
    {
#pragma unroll 1
        for (int turn = 0; turn < TURNS; turn++) {
#pragma unroll 1
            for (int step = turn * PARTS; step < min((turn + 1) * PARTS, STEPS); step++) {
                if (K::GROUP <= 32 || __any_sync(ALL_LANES, column == step))
                    make_reflector(step, step - turn * PARTS);
                Group<T, K>::sync();
                if (step + 1 < K::COLUMNS)
                    reflect<true>(step, turn, column > step && column < K::COLUMNS);
            }
            int row = turn * PARTS + part;
            if (row < STEPS && column < K::COLUMNS)
                store(row, row <= column ? a[0] : T{});
#pragma unroll
            for (int slot = 0; slot < SLOTS; slot++)
                a[slot] = slot + 1 < SLOTS ? a[slot + 1] : T{};
        }
    }

    DEVICE T identity(int slot) const
    {
        return from_parts<T>(Real(slot * PARTS + part == column));
    }

    /* Leaves Q in the slots. */
    DEVICE void form_q()
    {
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++)
            a[slot] = identity(TURNS + slot);
#pragma unroll 1
        for (int turn = TURNS - 1; turn >= 0; turn--) {
#pragma unroll
            for (int slot = SLOTS - 1; slot > 0; slot--)
                a[slot] = a[slot - 1];
            a[0] = identity(turn);
#pragma unroll 1
            for (int step = min((turn + 1) * PARTS, STEPS) - 1; step >= turn * PARTS; step--)
                reflect<false>(step, turn, column >= step && column < K::Q_COLUMNS);
        }
    }
};

template <class K>
C32_INLINE void qr(const K &k)
{
    using T = typename K::Value;
    using H = Householder<K>;
    for_each_item<T>(k, [&](const Group<T, K> &group) {
        H h = {group.memory(), group.rank() % H::PARTS, group.rank() / H::PARTS};
        auto matrix = group.item();
#pragma unroll
        for (int slot = 0; slot < H::SLOTS; slot++) {
            int row = slot * H::PARTS + h.part;
            bool inside = (slot + 1) * H::PARTS <= K::ROWS || row < K::ROWS;
            T entry = k.operand0(matrix, inside ? row : 0, min(h.column, K::COLUMNS - 1));
            h.a[slot] = inside ? entry : T{};
        }
        h.factor([&](int row, T value) {
            if (group.live())
                k.result0[(matrix * H::STEPS + row) * K::COLUMNS + h.column] = value;
        });
        if constexpr (K::Q_COLUMNS > 0) {
            h.form_q();
            T *q = k.result1 + (matrix * K::ROWS + h.part) * K::Q_COLUMNS + h.column;
#pragma unroll
            for (int slot = 0; slot < H::SLOTS; slot++)
                if (group.live() && h.column < K::Q_COLUMNS && slot * H::PARTS + h.part < K::ROWS)
                    q[slot * H::PARTS * K::Q_COLUMNS] = h.a[slot];
        }
    });
}

} // namespace linalg
