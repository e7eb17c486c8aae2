/* A median filter, with a thread for each output and no memory of its own. Neighbouring threads
 * read neighbouring samples, from the L1 cache.
 *
 * It is Torben Mogensen's method: count the samples up to a guess, and move one bound of the median
 * to the nearest sample on the guess's other side. Guesses halve the range of the keys, so there
 * are about log2 of the window's size passes, and never more than a key has bits. */
#pragma once

#include "kernels/routines/order.cuh"

template <class Order, class Key, class Visit>
DEVICE void visit_window(const Key *corner, const c32_int *offsets, int rows, int width,
                         Visit visit)
{
    for (int row = 0; row < rows; row++) {
        const Key *samples = corner + offsets[row];
#pragma unroll 4
        for (int column = 0; column < width; column++)
            visit(Order::key(samples[column]));
    }
}

/* Keys above LAST_NUMBER are NaNs. */
template <class Order, class Key, Key LAST_NUMBER>
DEVICE void sliding_median(const Key *x, const c32_int *starts, const c32_int *offsets,
                           Key *medians, c32_int count, c32_int length, int rows, int width)
{
    c32_int i = thread_in_grid();
    if (i >= count)
        return;
    const Key *corner = x + starts[i / length] + i % length;
    Key low = ~(Key)0, high = 0;
    visit_window<Order>(corner, offsets, rows, width, [&](Key key) {
        low = min(low, key);
        high = max(high, key);
    });
    low = high > LAST_NUMBER ? high : low;
    while (low < high) {
        Key guess = low + (high - low) / 2, below = low, above = high;
        int up_to_guess = 0;
        visit_window<Order>(corner, offsets, rows, width, [&](Key key) {
            up_to_guess += key <= guess;
            below = key <= guess ? max(below, key) : below;
            above = key <= guess ? above : min(above, key);
        });
        bool is_lower = up_to_guess > rows * width / 2;
        low = is_lower ? low : above;
        high = is_lower ? below : high;
    }
    medians[i] = Order::bits(low);
}
