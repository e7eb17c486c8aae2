#include "client/cli/modules/mat/variables.h"

#include <stdarg.h>
#include <string.h>

const struct element elements[] = {
    {"double", MAT_C_DOUBLE, MAT_T_DOUBLE, C32_FLOAT64, C32_COMPLEX128},
    {"single", MAT_C_SINGLE, MAT_T_SINGLE, C32_FLOAT32, C32_COMPLEX64},
    {"int8", MAT_C_INT8, MAT_T_INT8, C32_INT8, C32_CI8},
    {"uint8", MAT_C_UINT8, MAT_T_UINT8, C32_UINT8, C32_COMPLEX64},
    {"int16", MAT_C_INT16, MAT_T_INT16, C32_INT16, C32_CI16},
    {"int32", MAT_C_INT32, MAT_T_INT32, C32_INT32, C32_COMPLEX128},
    {"int64", MAT_C_INT64, MAT_T_INT64, C32_INT64, C32_COMPLEX128},
    {"uint16", MAT_C_UINT16, MAT_T_UINT16, C32_UINT16, C32_COMPLEX64},
    {"uint32", MAT_C_UINT32, MAT_T_UINT32, C32_UINT32, C32_COMPLEX128},
    {"uint64", MAT_C_UINT64, MAT_T_UINT64, C32_UINT64, C32_COMPLEX128},
    {0},
};

const struct element *element_of(c32_dtype dtype)
{
    const struct element *element = elements;
    while (element->real != (dtype == C32_BOOL ? C32_UINT8 : dtype) && element->complex != dtype)
        element++;
    return element;
}

c32_type matlab_shape(const c32_type *type)
{
    return type->rank >= 2 ? *type : (c32_type){type->dtype, 2, {1, total_samples(type)}};
}

bool walk_enter(struct walk *walk, const char *format, ...)
{
    size_t length = strlen(walk->name);
    va_list arguments;
    va_start(arguments, format);
    length += vsnprintf(walk->name + length, sizeof walk->name - length, format, arguments);
    va_end(arguments);
    if (++walk->depth > DEEPEST_NESTING || length >= sizeof walk->name) {
        walk_list(walk, NULL);
        return false;
    }
    return !walk->wanted || (!walk->found && strncmp(walk->wanted, walk->name, length) == 0 &&
                             strchr(".({", walk->wanted[length]));
}

void walk_leave(struct walk *walk, size_t length)
{
    walk->name[length] = '\0';
    walk->depth--;
}

void walk_list(struct walk *walk, const c32_type *type)
{
    struct catalog *catalogs[] = {&walk->all, &walk->variables};
    for (int i = 0; !walk->wanted && i < (walk->depth == 1 ? 2 : 1); i++)
        if (type)
            catalog_add(catalogs[i], walk->name, type);
        else
            catalog_add_unreadable(catalogs[i], walk->name);
}

bool walk_arrives(struct walk *walk)
{
    return (walk->found = walk->wanted && strcmp(walk->wanted, walk->name) == 0);
}
