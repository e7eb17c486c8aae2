/* Each instruction set's loops give what the functions give for one value. */
#include <math.h>
#include <stdio.h>

#include "server/backend/cpu/interpreter/interpret.h"
#include "tests/cpu/support.h"

enum { COUNT = 2048, REGISTERS = POINTWISE_MAX_OPERANDS + 2 };

static char *registers;

static struct vreg vreg_at(int number)
{
    return register_at(registers, register_bytes(COUNT), number);
}

/* Mostly ordinary, but of every size and special value too. */
static double any_real(int largest_exponent)
{
    static const double special[] = {0, -0.0, 1, -1, 0.5, 65504, 65520, INFINITY, -INFINITY, NAN};
    switch (random_bits() % 8) {
    case 0:
        return special[random_bits() % (sizeof special / sizeof *special)];
    case 1:
        return ldexp(random_real(), (int)(random_real() * largest_exponent));
    case 2:
        return ldexp(random_real(), (int)(random_real() * 30));
    default:
        return 4 * random_real();
    }
}

static union number any_number(enum scalar type)
{
    if (type == SCALAR_BOOL)
        return number_convert((union number){.i = random_bits() % 2}, SCALAR_INT, type);
    if (type == SCALAR_INT)
        return (union number){.i = (int64_t)random_bits() >> random_bits() % 64};
    int range = part_size(type) == sizeof(float) ? 150 : 1075;
    return number_convert((union number){.cd = {any_real(range), any_real(range)}}, SCALAR_CDOUBLE,
                          type);
}

static struct vreg any_vreg(int number, enum scalar type)
{
    struct vreg reg = vreg_at(number);
    for (int lane = 0; lane < COUNT; lane++)
        vreg_fill(&reg, type, lane, lane + 1, any_number(type));
    return reg;
}

/* The same bits, but any NaN will do for another. */
static bool same(union number a, union number b, enum scalar type)
{
    if (type <= SCALAR_INT)
        return type == SCALAR_BOOL ? a.b == b.b : a.i == b.i;
    a = number_convert(a, type, SCALAR_CDOUBLE);
    b = number_convert(b, type, SCALAR_CDOUBLE);
    for (int p = 0; p < 2; p++)
        if (isnan(a.cd[p]) ? !isnan(b.cd[p])
                           : a.cd[p] != b.cd[p] || !signbit(a.cd[p]) != !signbit(b.cd[p]))
            return false;
    return true;
}

static struct text {
    char text[64];
} text_of(union number number, enum scalar type)
{
    struct text text;
    number = number_convert(number, type, SCALAR_CDOUBLE);
    snprintf(text.text, sizeof text.text, "%a%+aj", number.cd[0], number.cd[1]);
    return text;
}

/* `uniform` has a bit for each operand that is. */
static void check_form(const struct isa *isa, const struct pointwise_form *form, unsigned uniform)
{
    struct vreg operands[POINTWISE_MAX_OPERANDS], result = vreg_at(REGISTERS - 1);
    for (int o = 0; o < form->arity; o++) {
        operands[o] = any_vreg(o, form->operands[o]);
        if (uniform >> o & 1)
            vreg_set_uniform(&operands[o], form->operands[o], any_number(form->operands[o]));
    }
    struct vm vm = {.isa = isa, .flags = (int32_t *)vreg_at(REGISTERS - 2).lanes};
    interpret_form(
        &vm, form, &result,
        (const struct vreg *[]){operands, operands + 1, operands + 2, operands + 3, operands + 4},
        COUNT - 3);
    for (int lane = 0; lane < COUNT - 3; lane++) {
        union number numbers[POINTWISE_MAX_OPERANDS];
        for (int o = 0; o < form->arity; o++)
            numbers[o] = vreg_get(&operands[o], form->operands[o], lane);
        union number got = vreg_get(&result, form->result, lane), wanted = form->evaluate(numbers);
        if (!same(got, wanted, form->result))
            fail_msg("%s(%s, ...) is %s, not %s", form->function,
                     text_of(numbers[0], form->operands[0]).text, text_of(got, form->result).text,
                     text_of(wanted, form->result).text);
    }
}

static void forms_match_their_functions(void **state)
{
    for (int f = 0; f < pointwise_count; f++) {
        for (int i = 0; i < pointwise_table[f].form_count; i++) {
            check_form(*state, &pointwise_table[f].forms[i], 0);
            check_form(*state, &pointwise_table[f].forms[i], 1);
        }
    }
}

static void conversions_match_casts(void **state)
{
    const struct isa *isa = *state;
    for (enum scalar from = 0; from < SCALAR_COUNT; from++) {
        for (enum scalar to = 0; to < SCALAR_COUNT; to++) {
            struct vreg operand = any_vreg(0, from), result = vreg_at(1);
            isa->convert[from][to](&result, (const struct vreg *[]){&operand}, COUNT, NULL);
            for (int lane = 0; lane < COUNT; lane++)
                assert_true(same(vreg_get(&result, to, lane),
                                 number_convert(vreg_get(&operand, from, lane), from, to), to));
        }
    }
}

/* The last set uses kernels/storage.h for everything, which has tests of its own. */
static void assert_decoded_alike(const struct isa *isa, enum dtype dtype, const void *elements,
                                 const struct isa *plain, const void *plain_elements)
{
    struct vreg got = vreg_at(1), wanted = vreg_at(2);
    enum scalar type = dtype_scalar(dtype);
    isa->decode[dtype](&got, elements, COUNT, 0);
    plain->decode[dtype](&wanted, plain_elements, COUNT, 0);
    for (int lane = 0; lane < COUNT; lane++)
        if (!same(vreg_get(&got, type, lane), vreg_get(&wanted, type, lane), type))
            fail_msg("%s differs in lane %d", dtypes[dtype].name, lane);
}

static void elements_match_the_baseline(void **state)
{
    const struct isa *isa = *state, *plain = isa;
    for (int rank = 0; isa_supported(rank); rank++)
        plain = isa_supported(rank);
    char *elements = vreg_at(3).lanes, *plain_elements = vreg_at(4).lanes;
    for (enum dtype dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++) {
        for (size_t i = 0; i < COUNT * dtypes[dtype].size; i++)
            elements[i] = (char)random_bits();
        assert_decoded_alike(isa, dtype, elements, plain, elements);
        for (enum scalar from = 0; from < SCALAR_COUNT; from++) {
            if (!isa->encode[dtype][from])
                continue;
            struct vreg value = any_vreg(0, from);
            isa->encode[dtype][from](elements, &value, COUNT);
            plain->encode[dtype][from](plain_elements, &value, COUNT);
            assert_decoded_alike(plain, dtype, elements, plain, plain_elements);
        }
    }
}

static void quotients_are_exact(void **state)
{
    const struct isa *isa = *state;
    for (int trial = 0; trial < 4096; trial++) {
        int64_t largest = trial % 2 ? INT32_MAX : INT64_MAX;
        int64_t divisor = 1 + (int64_t)(random_bits() % largest >> random_bits() % 31);
        int64_t values[VECTOR_LANES], wanted[VECTOR_LANES];
        for (int lane = 0; lane < VECTOR_LANES; lane++) {
            values[lane] = most(0, largest / divisor * divisor - lane);
            wanted[lane] = values[lane] / divisor;
        }
        isa->divide(values, divisor, largest, VECTOR_LANES);
        assert_memory_equal(values, wanted, sizeof values);
    }
}

static void short_divisions_are_exact(void **state)
{
    const struct isa *isa = *state;
    const char *names[] = {"floor_divide", "remainder"};
    for (int trial = 0; trial < 64; trial++) {
        const struct pointwise_form *form = pointwise_find(names[trial % 2])->forms;
        assert_int_equal(form->result, SCALAR_INT);
        struct vreg x = vreg_at(0), y = vreg_at(1), result = vreg_at(2);
        int64_t *dividends = (int64_t *)x.lanes, *divisors = (int64_t *)y.lanes;
        for (int lane = 0; lane < COUNT; lane++) {
            divisors[lane] = 1 + (int64_t)(random_bits() >> (34 + random_bits() % 30));
            int64_t multiple = (int32_t)random_bits() / divisors[lane] * divisors[lane];
            dividends[lane] = lane < 2 ? INT32_MAX - lane * (int64_t)UINT32_MAX
                                       : most(multiple - lane % 2, INT32_MIN);
        }
        isa->forms[form->id].run(&result, (const struct vreg *[]){&x, &y}, COUNT, NULL);
        for (int lane = 0; lane < COUNT; lane++)
            assert_int_equal(
                vreg_get(&result, SCALAR_INT, lane).i,
                form->evaluate((union number[]){{.i = dividends[lane]}, {.i = divisors[lane]}}).i);
    }
}

int main(void)
{
    registers = poisoned(REGISTERS * register_bytes(COUNT));
    int failures = 0;
    for (int rank = 0; isa_supported(rank); rank++) {
        void *isa = (void *)isa_supported(rank);
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate(forms_match_their_functions, isa),
            cmocka_unit_test_prestate(conversions_match_casts, isa),
            cmocka_unit_test_prestate(elements_match_the_baseline, isa),
            cmocka_unit_test_prestate(quotients_are_exact, isa),
            cmocka_unit_test_prestate(short_divisions_are_exact, isa),
        };
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    free(registers);
    return failures != 0;
}
