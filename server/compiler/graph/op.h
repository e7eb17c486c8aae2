/* The op table. A family's file in ops/ holds both its rows and the functions that lower them. The
 * rows of kernels/pointwise.def are ops too, and need nothing here. The table is built once, at its
 * first use, and any thread may read it. */
#pragma once

#include "server/compiler/graph/graph.h"
#include "server/compiler/graph/term.h"

/* Gives the timings (timing.h) of an op's result from its arguments, which the op has accepted. */
typedef const struct timing *timing_rule(struct lowering *g, const struct term *arguments,
                                         struct array result);

struct op {
    /* A name such as "linalg.diagonal" is for an op that differs from the top level's. */
    const char *name;
    /* As in Python. A default is None, True, False, a number, a 'string' or a (tuple,of,integers).
     * One parameter may be `*starred`, and gets a tuple of the remaining positional arguments.
     * `x|a` is a parameter x that also answers to the keyword a; only the first name is shown to
     * users. */
    const char *parameters;
    /* There is one argument for each parameter. */
    struct term (*lower)(struct lowering *g, const struct term *arguments);
    /* A row without a summary overrides how the pointwise function of its name is lowered, and
     * takes that function's summary and aliases. */
    const char *summary;
    const char *aliases;
    /* The modules that also have the op under its name, split by spaces: "fft linalg". */
    const char *namespaces;
    int variant;         /* tells apart the ops that share a function */
    timing_rule *timing; /* if not its family's */
    bool floating;       /* it computes in floats, even from integers */
};

/* ROW(name, parameters, lower, summary), and then any designated fields. */
#define ROW(op, signature, function, ...)                                                          \
    {                                                                                              \
        .name = op, .parameters = signature, .lower = function, .summary = __VA_ARGS__             \
    }

struct family {
    const char *name;
    const struct op *ops; /* ends with a row that has no name */
    timing_rule *timing;  /* may be NULL */
};

/* A line for each folder of ops/, and then its own files. op.c lists them in the manual's order. */
extern const struct family creation_family, grid_family, random_family, window_family;
extern const struct family pointwise_family, composite_family, reinterpret_family;
extern const struct family ndimage_family, convolve2d_family, spline_family;
extern const struct family index_family, assignment_family, put_family, choice_family, mask_family;
extern const struct family matmul_family, product_family, norm_family, factorisation_family,
    spectral_family;
extern const struct family shape_family, join_family, insert_family, pad_family;
extern const struct family fft_family, nufft_family, signal_family;
extern const struct family dct_family, fftconvolve_family, resample_family, spectra_family,
    czt_family, baseline_family, peak_family;
extern const struct family reduction_family, quantile_family, cumulative_family, difference_family,
    bin_family, sorting_family, set_family;
extern const struct family iir_family, iir_design_family;
extern const struct family loop_family, gradient_family;
extern const struct family launch_family, syntax_family;

/* Lowers another op, which has no *starred parameter, with these leading arguments and its
 * defaults for the rest. */
struct term call_op_with(struct lowering *g, const char *name, const struct term *arguments,
                         int count);
#define call_op(g, name, ...)                                                                      \
    call_op_with(g, name, (struct term[]){__VA_ARGS__},                                            \
                 sizeof((struct term[]){__VA_ARGS__}) / sizeof(struct term))

/* Lowers any row of the pointwise table. */
struct term lower_pointwise(struct lowering *g, const struct term *arguments);

enum { MAX_PARAMETERS = 12, MAX_WORD = 32 };

struct parameter {
    char name[MAX_WORD];
    char synonyms[MAX_WORD]; /* other keywords, each after a '|' */
    bool required;
    struct term fallback;
    char fallback_text[MAX_WORD];
};

/* A row with its parameters parsed. */
struct signature {
    struct op op;
    const struct family *family;
    int count;
    int starred; /* the index of the *starred parameter, or `count` if there is none */
    struct parameter parameters[MAX_PARAMETERS];
    char shown[256]; /* the parameters without their synonyms; op.parameters points here */
};

/* Whether the keyword is the parameter's name or one of its synonyms. */
bool parameter_is_named(const struct parameter *parameter, const char *keyword);

/* By the index that graph_op_find gives. */
const struct signature *op_signature(int index);
