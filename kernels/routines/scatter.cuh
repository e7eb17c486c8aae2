/* Adds rows to other rows without atomics, so the result is the same at every run. Each added
 * row has an entry, with its target row in the high bits and its own number in the low ones,
 * and the entries come sorted. A thread then adds up one column for a span of entries. The last
 * target of a span may continue in the next, so its sum becomes an entry of a shorter list,
 * which the next launch reduces in the same way. The time does not depend on how many rows
 * share a target. */
#pragma once

#include "kernels/routines/element.cuh"

struct ScatterLayout {
    c32_int rows, columns; /* of the result */
    c32_int number_bits;   /* how many of an entry's low bits hold its number */
};

/* Starts the result as a copy of x. */
template <class Piece>
DEVICE void copy_pieces(const Piece *x, Piece *result, c32_int count)
{
    if (thread_in_grid() < count)
        result[thread_in_grid()] = x[thread_in_grid()];
}

/* `Value` is E for the first list, and its sum for the later ones. */
template <class E, class Value, class Entry>
DEVICE void add_spans(const Entry *entries, const Value *values, E *result, Entry *next_entries,
                      typename E::Sum *next_values, c32_int count, ScatterLayout layout)
{
    c32_int span = thread_in_grid() / layout.columns, column = thread_in_grid() % layout.columns;
    c32_int first = span * SCATTER_SPAN;
    if (first >= count)
        return;
    Entry targets[SCATTER_SPAN];
    Value terms[SCATTER_SPAN];
#pragma unroll
    for (int i = 0; i < SCATTER_SPAN; i++) {
        Entry entry = entries[min(first + i, count - 1)];
        c32_int number = entry & ((1ULL << layout.number_bits) - 1);
        targets[i] = entry >> layout.number_bits;
        terms[i] = first + i < count ? values[number * layout.columns + column] : Value{};
    }

    typename E::Sum sum = {};
#pragma unroll
    for (int i = 0; i < SCATTER_SPAN; i++) {
        sum = sum + terms[i];
        if (i + 1 < SCATTER_SPAN ? targets[i + 1] == targets[i] : count > SCATTER_SPAN)
            continue;
        if (targets[i] < layout.rows) {
            E &element = result[targets[i] * layout.columns + column];
            element = E::from(sum + element);
        }
        sum = {};
    }
    if (count > SCATTER_SPAN) {
        next_values[span * layout.columns + column] = sum;
        if (column == 0)
            next_entries[span] = targets[SCATTER_SPAN - 1] << layout.number_bits | (Entry)span;
    }
}
