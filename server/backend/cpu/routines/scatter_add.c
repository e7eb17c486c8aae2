/* Adds rows to other rows, in the order that they are given. An item is a strip of columns, so
 * no two threads write the same element. Floats are added up in double. */
#include "server/backend/cpu/routines/routine.h"

enum { STRIP = 64 }; /* its width in real numbers; a complex element is two */

enum { ROWS_AHEAD = 32 };

struct strip {
    int64_t rows, added, row_parts; /* of x; of the values; real numbers in a row */
    int64_t first, width;
};

#define ADD_ROWS(name, Part, Sum)                                                                  \
    static void name(const struct routine_arguments *arguments, struct strip strip, void *memory)  \
    {                                                                                              \
        const Part *x = (const Part *)arguments->operands[0] + strip.first;                        \
        const Part *v = (const Part *)arguments->operands[2] + strip.first;                        \
        const int64_t *indices = (const int64_t *)arguments->operands[1];                          \
        FOR_UNTIL_CANCELLED (i, 0, strip.rows, arguments->cancelled)                               \
            for (int64_t p = 0; p < strip.width; p++)                                              \
                ((Sum *)memory)[i * strip.width + p] = x[i * strip.row_parts + p];                 \
        int64_t bits = arguments->attributes->scatter_add.number_bits;                             \
        FOR_UNTIL_CANCELLED (j, 0, strip.added, arguments->cancelled) {                            \
            int64_t row = indices[j] >> bits, number = indices[j] - (row << bits);                 \
            int64_t ahead =                                                                        \
                least(indices[least(j + ROWS_AHEAD, strip.added - 1)] >> bits, strip.rows);        \
            __builtin_prefetch((Sum *)memory + ahead * strip.width, 1);                            \
            for (int64_t p = 0; row < strip.rows && p < strip.width; p++)                          \
                ((Sum *)memory)[row * strip.width + p] += v[number * strip.row_parts + p];         \
        }                                                                                          \
        FOR_UNTIL_CANCELLED (i, 0, strip.rows, arguments->cancelled)                               \
            for (int64_t p = 0; p < strip.width; p++)                                              \
                ((Part *)arguments->results[0])[strip.first + i * strip.row_parts + p] =           \
                    (Part)((Sum *)memory)[i * strip.width + p];                                    \
    }

ADD_ROWS(add_int, uint64_t, uint64_t)
ADD_ROWS(add_float, float, double)
ADD_ROWS(add_double, double, double)

static struct strip strip_of(const struct routine_arguments *arguments, int64_t number)
{
    int64_t parts = arguments->shapes[0]->extent[1] * part_count(arguments->type);
    return (struct strip){arguments->shapes[0]->extent[0], arguments->shapes[1]->extent[0], parts,
                          number * STRIP, least(STRIP, parts - number * STRIP)};
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    struct strip strip = strip_of(arguments, 0);
    return (struct phase_size){.items = divide_up(strip.row_parts, STRIP),
                               .item_work =
                                   (double)(strip.rows + strip.added) * (double)strip.width,
                               .thread_bytes = (size_t)(strip.rows * strip.width) * sizeof(double)};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    static void (*const adders[])(const struct routine_arguments *, struct strip, void *) = {
        [SCALAR_INT] = add_int, add_float, add_double, add_float, add_double};
    for (int64_t number = first; number < end; number++)
        adders[arguments->type](arguments, strip_of(arguments, number), memory);
}

CPU_ROUTINE(scatter_add, {measure, run});
