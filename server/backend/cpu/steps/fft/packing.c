#include "server/backend/cpu/steps/fft/packing.h"

#include "server/compiler/plan/transforms/roots.h"

/* The weight of bin k is coarse[k / FINE_BINS] * fine[k % FINE_BINS], which keeps tables short. */
enum { FINE_BINS = 2048 };

struct packing {
    struct fft_batch batch;
    const struct mix_loops *loops;
    char *coarse, *fine;
};

const struct packing *packing_prepare(struct preparation *preparation,
                                      const struct fft_batch *batch)
{
    struct arena *arena = preparation->arena;
    int64_t length = batch->length, pairs = divide_up(length, 2);
    int64_t coarse_count = divide_up(pairs, FINE_BINS), fine_count = least(pairs, FINE_BINS);
    int size = fft_element_bytes(batch), sign = batch->inverse ? -1 : 1;
    struct packing *packing = arena_new(arena, struct packing, 1);
    *packing = (struct packing){*batch, &preparation->isa->mix[!batch->single],
                                fft_table_new(arena, batch, coarse_count),
                                fft_table_new(arena, batch, fine_count)};
    for (int64_t c = 0; c < coarse_count; c++) {
        struct root w = root_of_unity(c * FINE_BINS, 2 * length);
        root_store(packing->coarse, c, size, (struct root){w.re, sign * w.im});
    }
    for (int64_t k = 0; k < fine_count; k++) { /* -i / 2 times the root */
        struct root w = root_of_unity(k, 2 * length);
        root_store(packing->fine, k, size, (struct root){w.im / 2, -sign * w.re / 2});
    }
    return packing;
}

void packing_mix(const struct packing *packing, char *tile, const atomic_bool *cancelled)
{
    const struct fft_batch *batch = &packing->batch;
    int64_t length = batch->length, size = fft_element_bytes(batch), pairs = divide_up(length, 2);
    for (int64_t l = 0; l < batch->lines; l++) {
        char *line = tile + l * batch->pitch * size;
        packing->loops->unpaired(line, length, batch->inverse);
        for (int64_t start = 0; start < pairs && !is_cancelled(cancelled); start += FINE_BINS) {
            int64_t first = most(start, 1), end = least(start + FINE_BINS, pairs);
            packing->loops->pairs(line + first * size, line + (length - first) * size,
                                  packing->coarse + start / FINE_BINS * size,
                                  packing->fine + (first - start) * size, (int)(end - first));
        }
    }
}
