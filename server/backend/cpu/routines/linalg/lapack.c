#include "server/backend/cpu/routines/linalg/lapack.h"

#include <math.h>

void lapack_transpose(size_t size, void *to, int64_t to_stride, const void *from,
                      int64_t from_stride, int64_t rows, int64_t columns)
{
    strided_copy(&(struct extents){2, {columns, rows}},
                 &(struct strided_copy){size, to, (int64_t[]){to_stride, 1}, from,
                                        .from_stride = (int64_t[]){1, from_stride}});
}

void lapack_store(enum scalar type, void *array, int64_t at, c32_cdouble value)
{
    int parts = type == SCALAR_CFLOAT || type == SCALAR_CDOUBLE ? 2 : 1;
    for (int part = 0; part < parts; part++)
        if (part_size(type) == sizeof(float))
            ((float *)array)[parts * at + part] = (float)(part ? value.im : value.re);
        else
            ((double *)array)[parts * at + part] = part ? value.im : value.re;
}

void lapack_convert(enum scalar to_type, void *to, int64_t to_stride, enum scalar from_type,
                    const void *from, int64_t from_stride, int64_t rows, int64_t columns)
{
    if (to_type == from_type) {
        lapack_transpose(dtypes[scalar_dtype(to_type)].size, to, to_stride, from, from_stride, rows,
                         columns);
        return;
    }
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            lapack_store(to_type, to, column * to_stride + row,
                         lapack_load(from_type, from, row * from_stride + column));
}

bool lapack_has_nan(const struct routine_arguments *arguments, const void *matrix, int64_t n)
{
    size_t bytes = (size_t)(n * n) * arguments->size;
    int found = 0;
    if (part_size(arguments->type) == sizeof(float))
        for (size_t i = 0; i < bytes / sizeof(float); i++)
            found |= isnan(((const float *)matrix)[i]);
    else
        for (size_t i = 0; i < bytes / sizeof(double); i++)
            found |= isnan(((const double *)matrix)[i]);
    return found;
}

void lapack_finish(const struct routine_arguments *arguments, int64_t item, int64_t elements,
                   enum factor_status status)
{
    ((int32_t *)arguments->results[1])[item] = status == FAILED;
    if (status == FACTORED)
        return;
    enum scalar type = arguments->type;
    union number nan = part_size(type) == sizeof(float) ? (union number){.cf = {NAN, NAN}}
                                                        : (union number){.cd = {NAN, NAN}};
    size_t size = arguments->size;
    strided_copy(&(struct extents){1, {elements}},
                 &(struct strided_copy){size, arguments->results[0] + item * elements * size,
                                        (int64_t[]){1}, &nan, .from_stride = (int64_t[]){0}});
}
