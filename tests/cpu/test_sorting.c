/* Each instruction set sorts and selects as qsort does, whatever the keys are like. */
#include "server/backend/cpu/routines/sorting/key_sort.h"
#include "tests/cpu/support.h"

enum { LONGEST = 300100, KINDS = 6 };

static uint64_t key_of_kind(int kind, int64_t i)
{
    switch (kind) {
    case 0:
        return random_bits();
    case 1:
        return random_bits() % 3;
    case 2:
        return random_bits() % 50 ? UINT64_MAX : random_bits();
    case 3:
        return (uint64_t)-i;
    case 4:
        return (uint64_t)i % 97;
    default:
        return UINT64_C(1) << random_bits() % 64;
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Keys are little-endian, so a narrow one is the start of a wide one. */
static void check(struct key_sort sort, int kind, int64_t count)
{
    size_t size = part_size(sort.type);
    uint64_t *wanted = poisoned(count * sizeof *wanted);
    sort.keys = poisoned(count * size);
    sort.spare = poisoned(count * size);
    for (int64_t i = 0; i < count; i++) {
        wanted[i] = key_of_kind(kind, i) & UINT64_MAX >> (64 - 8 * size);
        memcpy(sort.keys + i * size, &wanted[i], size);
    }
    qsort(wanted, count, sizeof *wanted, compare);
    key_sort(&sort, count);
    for (int64_t i = 0; i < (sort.ranks ? sort.rank_count : count); i++) {
        int64_t at = sort.ranks ? sort.ranks[i] : i;
        assert_memory_equal(sort.keys + at * size, &wanted[at], size);
    }
    assert_int_equal(sort.keys[count * size], (char)0xff);
    assert_int_equal(sort.spare[count * size], (char)0xff);
    free(wanted);
    free(sort.keys);
    free(sort.spare);
}

static void keys_are_sorted_and_selected(void **state)
{
    for (int64_t count = 1; count <= LONGEST;
         count = count < 300 ? count + 1 : count * 10 + (count == 300)) {
        int64_t ranks[] = {count / 2, 0, count - 1, count / 3};
        for (int kind = 0; kind < KINDS; kind++) {
            for (enum scalar type = SCALAR_FLOAT; type <= SCALAR_DOUBLE; type++) {
                check((struct key_sort){.isa = *state, .type = type}, kind, count);
                check((struct key_sort){*state, type, .ranks = ranks, .rank_count = 1 + count % 4},
                      kind, count);
            }
        }
    }
}

int main(void)
{
    int failures = 0;
    for (int rank = 0; isa_supported(rank); rank++) {
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate(keys_are_sorted_and_selected, (void *)isa_supported(rank))};
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures != 0;
}
