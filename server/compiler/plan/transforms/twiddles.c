/* The twiddle factors of the four-step method. A table of them all would be as long as the line, so
 * large ones are products of smaller tables. */
#include <math.h>

#include "server/compiler/plan/transforms/rewriter.h"

enum { LONGEST_TABLE = 1 << 16 };

/* exp(-2 pi i parameters[0] row column / parameters[1]) */
static void write_twiddles(const struct root_table *table)
{
    const int64_t *extent = table->shape->extent, *parameters = table->parameters;
    for (int64_t row = 0, at = 0; row < extent[0]; row++)
        for (int64_t column = 0; column < extent[1]; column++)
            table_set(table, at++, root_of_unity(parameters[0] * row * column, parameters[1]));
}

/* A divisor near the square root. */
static int64_t middle_divisor(int64_t number)
{
    int64_t divisor = (int64_t)sqrt((double)number);
    while (number % divisor)
        divisor++;
    return divisor;
}

/* Lengthens an axis of the table to that extent: by tiling it if `fine`, and otherwise by repeating
 * each element. */
static struct value *expand_axis(struct rewriter *r, struct value *table, int axis, bool fine,
                                 int64_t extent)
{
    struct shape shape = table->shape;
    int64_t others = extent / shape.extent[axis];
    struct view view = {.shape.rank = 3};
    view.shape.extent[axis + !fine] = others;
    for (int from = 0; from < 2; from++) {
        int own = from == axis ? axis + fine : 2 * from;
        view.shape.extent[own] = shape.extent[from];
        view.axes[from].step[own] = 1;
    }
    shape.extent[axis] = extent;
    return build_reshape(&r->g, build_view(&r->g, table, &view), &shape);
}

/* exp(-2 pi i step row column / length). A table that is too large to keep in the plan is made at
 * each run, as a product of two in double precision. */
static struct value *twiddle_table(struct rewriter *r, enum scalar type, int64_t rows,
                                   int64_t columns, int64_t step, int64_t length)
{
    if (rows * columns <= LONGEST_TABLE)
        return new_table(r, type, SHAPE(rows, columns), write_twiddles, (int64_t[]){step, length});
    int64_t fine = middle_divisor(columns);
    struct value *parts[] = {
        twiddle_table(r, SCALAR_CDOUBLE, rows, columns / fine, step * fine, length),
        twiddle_table(r, SCALAR_CDOUBLE, rows, fine, step, length)};
    return new_stored(r, type,
                      POINTWISE_OF(r, "multiply", expand_axis(r, parts[0], 1, false, columns),
                                   expand_axis(r, parts[1], 1, true, columns)));
}

/* If they are many, each is the product of one for the coarse part of its row number, and one for
 * the fine part. */
struct value *new_twiddled(struct rewriter *r, struct value *matrix, int axis, bool inverse)
{
    int64_t n1 = matrix->shape.extent[axis], n2 = matrix->shape.extent[axis + 1];
    int64_t fine_rows = n1 * n2 <= LONGEST_TABLE ? n1 : middle_divisor(n1);
    for (int fine = fine_rows == n1; fine < 2; fine++) {
        struct value *table = twiddle_table(r, matrix->type, fine ? fine_rows : n1 / fine_rows, n2,
                                            fine ? 1 : fine_rows, n1 * n2);
        matrix = new_product(r, matrix, expand_axis(r, table, 0, fine, n1), axis, inverse);
    }
    return matrix;
}
