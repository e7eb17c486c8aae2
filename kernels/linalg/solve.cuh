/* The kernels that solve small systems, and that give small determinants and Cholesky factors.
 * They load their operands, call elimination.cuh, and store the results.
 *
 * An item of a solve is a matrix with K::SIDES of its k.sides right-hand sides. So a matrix that
 * has more is factored by several groups: k.chunks of them. A kernel that is not CAREFUL marks
 * k.suspects, and one that is, with T in double precision, does those again (pivots.h). */
#pragma once

#include "kernels/linalg/elimination.cuh"

namespace linalg
{

enum Triangle { BOTH_TRIANGLES, ONLY_LOWER, ONLY_UPPER };

/* In place of the other triangle it loads the diagonal again, which is in the cache. */
template <Triangle WANTED, class T, class K>
C32_INLINE void load_matrices(const K &k, const Group<T, K> &group)
{
    group.template each_element<K::ORDER, K::ORDER>([&](typename K::index item, bool, T *a, int row,
                                                        int column) {
        int source = WANTED == ONLY_LOWER   ? min(row, column)
                     : WANTED == ONLY_UPPER ? max(row, column)
                                            : column;
        a[row * K::PITCH + column] = convert<T>(k.operand0(k.chunks->quotient(item), row, source));
    });
    if constexpr (K::SIDES > 0)
        group.template each_element<K::ORDER, K::SIDES>(
            [&](typename K::index item, bool, T *a, int row, int column) {
                auto matrix = k.chunks->quotient(item),
                     side = (item - matrix * k.chunks->value) * K::SIDES + column;
                a[row * K::PITCH + K::ORDER + column] =
                    convert<T>(k.operand1(matrix, row, min(side, k.sides - 1)));
            });
    group.sync();
}

template <bool CAREFUL, class T, class K>
C32_INLINE void store_solutions(const K &k, const Group<T, K> &group)
{
    using Value = typename K::Value;
    group.template each_element<K::ORDER, K::SIDES>(
        [&](typename K::index item, bool live, T *a, int row, int column) {
            auto matrix = k.chunks->quotient(item),
                 side = (item - matrix * k.chunks->value) * K::SIDES + column;
            Value x = convert<Value>(a[row * K::PITCH + K::ORDER + column]);
            if constexpr (CAREFUL) {
                live &= k.suspects[matrix];
                x = norm1(a[0]) == 0 ? not_a_number<Value>() : x;
            }
            if (live && side < k.sides)
                k.result0[(matrix * K::ORDER + row) * k.sides + side] = x;
        });
}

template <class T, class K>
C32_INLINE bool team_has_suspect(const K &k, const Group<T, K> &group)
{
    return __any_sync(ALL_LANES, k.suspects[k.chunks->quotient(group.item())]);
}

template <class T, bool CAREFUL, class K>
C32_INLINE void solve(const K &k)
{
    for_each_item<T>(k, [&](const Group<T, K> &group) {
        if (CAREFUL && !team_has_suspect(k, group))
            return;
        load_matrices<BOTH_TRIANGLES>(k, group);
        Elimination<T, K, CAREFUL> lu = {group.memory()};
        lu.factor();
        bool doubt = CAREFUL ? lu.has_zero_pivot() : lu.is_suspect();
        lu.substitute_back();

        auto matrix = k.chunks->quotient(group.item());
        if (group.rank() == 0 && group.live() && group.item() == matrix * k.chunks->value) {
            k.result1[matrix] = CAREFUL && doubt && k.suspects[matrix];
            if (!CAREFUL)
                k.suspects[matrix] = doubt;
        }
        if constexpr (CAREFUL) {
            if (doubt && group.rank() == 0)
                lu.at(0, 0) = T{}; /* tells the whole team to store NaN */
            group.sync();
        }
        store_solutions<CAREFUL>(k, group);
    });
}

template <class K>
C32_INLINE void solve_upper(const K &k)
{
    using T = typename K::Value;
    for_each_item<T>(k, [&](const Group<T, K> &group) {
        load_matrices<ONLY_UPPER>(k, group);
        Elimination<T, K>{group.memory()}.substitute_back();
        store_solutions<false>(k, group);
    });
}

template <class T, bool CAREFUL, class K>
C32_INLINE void find_determinant(const K &k)
{
    for_each_item<T>(k, [&](const Group<T, K> &group) {
        if (CAREFUL && !team_has_suspect(k, group))
            return;
        load_matrices<BOTH_TRIANGLES>(k, group);
        Elimination<T, K, CAREFUL> lu = {group.memory()};
        bool odd = lu.factor(), suspect = !CAREFUL && lu.is_suspect();
        if (group.rank() > 0 || !group.live() || (CAREFUL && !k.suspects[group.item()]))
            return;
        determinant product = {{odd ? -1. : 1., 0}, 0};
#pragma unroll 2
        for (int j = 0; j < K::ORDER; j++)
            determinant_multiply(&product, convert<c32_cdouble>(lu.at(j, j)));
        k.result0[group.item()] = convert<typename K::Value>(product.significand);
        k.result1[group.item()] = product.exponent;
        if (!CAREFUL)
            k.suspects[group.item()] = suspect;
    });
}

template <class K>
C32_INLINE void cholesky(const K &k)
{
    using T = typename K::Value;
    for_each_item<T>(k, [&](const Group<T, K> &group) {
        load_matrices<ONLY_LOWER>(k, group);
        Elimination<T, K> matrix = {group.memory()};
        bool failed = matrix.cholesky();
        if (group.rank() == 0 && failed)
            matrix.at(0, 0) = T{}; /* tells the whole team to store NaN */
        if (group.rank() == 0 && group.live())
            k.result1[group.item()] = failed;
        group.sync();
        group.template each_element<K::ORDER, K::ORDER>(
            [&](typename K::index item, bool live, T *a, int row, int column) {
                T entry = column <= row ? a[row * K::PITCH + column] : T{};
                if (live)
                    k.result0[(item * K::ORDER + row) * K::ORDER + column] =
                        real_part(a[0]) == 0 ? not_a_number<T>() : entry;
            });
    });
}

} // namespace linalg
