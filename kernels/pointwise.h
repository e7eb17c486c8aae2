/* The table of pointwise functions (pointwise.def), as the host sees it. The table is static and
 * constant, so any thread may read it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The types that values are computed in. In kernels/ they are bool, c32_int, float, double,
 * c32_cfloat and c32_cdouble; the last two are structs of re and im. */
enum scalar {
    SCALAR_BOOL,
    SCALAR_INT,
    SCALAR_FLOAT,
    SCALAR_DOUBLE,
    SCALAR_CFLOAT,
    SCALAR_CDOUBLE,
    SCALAR_COUNT
};

/* One value of any scalar type. Unused bytes are zero, so two can be compared as bytes. */
union number {
    double cd[2];
    float cf[2];
    double d;
    float f;
    int64_t i;
    bool b;
};

enum { POINTWISE_MAX_OPERANDS = 5 };

/* A function at one combination of types. */
struct pointwise_form {
    const char *name;     /* of the op, such as "multiply" */
    const char *function; /* in kernels/, such as "c32_multiply_cr_f"; takes operands by value */
    enum {
        PATH_PLAIN,
        PATH_NATIVE,
        PATH_FAST,
        PATH_HOST,
        PATH_SCALAR
    } path;             /* see pointwise.def */
    const char *header; /* the file that device code includes to get it */
    int id;             /* dense over all forms, for tables that a back end keeps beside this */
    int cost;           /* roughly the instructions on its fast path */
    int arity;
    enum scalar result;
    enum scalar operands[POINTWISE_MAX_OPERANDS];
    union number (*evaluate)(const union number *operands);
};

struct pointwise {
    const char *name;
    const char *aliases;    /* other names, split by spaces */
    const char *parameters; /* as in Python: "x, y" */
    const char *summary;    /* NULL for a function that only lowerings use */
    int form_count;
    const struct pointwise_form *forms; /* narrowest operands first */
};

extern const struct pointwise pointwise_table[];
extern const int pointwise_count;

/* By its main name. NULL if there is none. */
const struct pointwise *pointwise_find(const char *name);

/* The form whose first operand has that type. The function must have one. */
const struct pointwise_form *pointwise_form_for(const char *name, enum scalar type);

/* As a cast does: integers saturate, NaN gives 0, complex to real takes the real part, and
 * anything but zero is true. */
union number number_convert(union number value, enum scalar from, enum scalar to);
