#include "kernels/pointwise.h"

#include <string.h>

#include "kernels/math/all.h"

// clang-format off
#define SCALAR_OF(Type) _Generic((Type){0}, bool: SCALAR_BOOL, c32_int: SCALAR_INT, \
    float: SCALAR_FLOAT, double: SCALAR_DOUBLE, c32_cfloat: SCALAR_CFLOAT, c32_cdouble: SCALAR_CDOUBLE)
// clang-format on

/* EACHn(M, types...) is M(0, first type), M(1, second type)... */
#define EACH1(M, A) M(0, A)
#define EACH2(M, A, B) EACH1(M, A), M(1, B)
#define EACH3(M, A, B, C) EACH2(M, A, B), M(2, C)
#define EACH4(M, A, B, C, D) EACH3(M, A, B, C), M(3, D)
#define EACH5(M, A, B, C, D, E) EACH4(M, A, B, C, D), M(4, E)

static union number number_from(const void *value, size_t size)
{
    union number number = {.cd = {0, 0}};
    memcpy(&number, value, size);
    return number;
}

#define UNPACK(Type, number) (*(Type *)memcpy(&(Type){0}, &(number), sizeof(Type)))
#define PACK(Type, value) number_from((__typeof__(Type)[]){value}, sizeof(Type))

/* The table is read three times: for what its forms refer to, for their ids, and for itself. */

#define OPERAND(place, Type) UNPACK(Type, operands[place])
#define POINTWISE(name, aliases, parameters, summary, header, forms)                               \
    static const char header_of_##name[] = "kernels/math/" #header ".h";                           \
    forms
#define FORM(name, function, path, cost, arity, Result, ...)                                       \
    static union number evaluate_##function(const union number *operands)                          \
    {                                                                                              \
        return PACK(Result, function(EACH##arity(OPERAND, __VA_ARGS__)));                          \
    }
#include "kernels/pointwise.def"

enum {
#define POINTWISE(name, aliases, parameters, summary, header, forms) forms
#define FORM(name, function, ...) ID_##function,
#include "kernels/pointwise.def"
};

#define OPERAND_SCALAR(place, Type) SCALAR_OF(Type)
#define FORMS(...)                                                                                 \
    sizeof(const struct pointwise_form[]){__VA_ARGS__} / sizeof(struct pointwise_form),            \
        (const struct pointwise_form[])                                                            \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

const struct pointwise pointwise_table[] = {
#define POINTWISE(name, aliases, parameters, summary, header, forms)                               \
    {#name, aliases, parameters, summary, FORMS(forms)},
#define FORM(name, function, path, cost, arity, Result, ...)                                       \
    {#name,                                                                                        \
     #function,                                                                                    \
     PATH_##path,                                                                                  \
     header_of_##name,                                                                             \
     ID_##function,                                                                                \
     cost,                                                                                         \
     arity,                                                                                        \
     SCALAR_OF(Result),                                                                            \
     {EACH##arity(OPERAND_SCALAR, __VA_ARGS__)},                                                   \
     evaluate_##function},
#include "kernels/pointwise.def"
};

const int pointwise_count = sizeof pointwise_table / sizeof *pointwise_table;

const struct pointwise *pointwise_find(const char *name)
{
    for (int i = 0; i < pointwise_count; i++)
        if (strcmp(pointwise_table[i].name, name) == 0)
            return &pointwise_table[i];
    return NULL;
}

const struct pointwise_form *pointwise_form_for(const char *name, enum scalar type)
{
    const struct pointwise_form *form = pointwise_find(name)->forms;
    while (form->operands[0] != type)
        form++;
    return form;
}

#define CONVERT_FROM(from, From)                                                                   \
    return (union number[]){                                                                       \
        PACK(bool, c32_convert_##from##_bool(UNPACK(From, value))),                                \
        PACK(c32_int, c32_convert_##from##_int(UNPACK(From, value))),                              \
        PACK(float, c32_convert_##from##_float(UNPACK(From, value))),                              \
        PACK(double, c32_convert_##from##_double(UNPACK(From, value))),                            \
        PACK(c32_cfloat, c32_convert_##from##_cfloat(UNPACK(From, value))),                        \
        PACK(c32_cdouble, c32_convert_##from##_cdouble(UNPACK(From, value))),                      \
    }[to]

union number number_convert(union number value, enum scalar from, enum scalar to)
{
    switch (from) {
    case SCALAR_BOOL:
        CONVERT_FROM(bool, bool);
    case SCALAR_INT:
        CONVERT_FROM(int, c32_int);
    case SCALAR_FLOAT:
        CONVERT_FROM(float, float);
    case SCALAR_DOUBLE:
        CONVERT_FROM(double, double);
    case SCALAR_CFLOAT:
        CONVERT_FROM(cfloat, c32_cfloat);
    default:
        CONVERT_FROM(cdouble, c32_cdouble);
    }
}
