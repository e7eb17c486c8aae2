/* What the files of stream/ share: how a term relates to the stream, and the op that is being
 * lowered. It all lives in the lowering's arena. A flow never changes once a term has it. */
#pragma once

#include "server/compiler/stream/roles.h"
#include "server/compiler/stream/stream.h"

/* A flow's flags. A result has those of all its operands, except where noted. */
enum {
    FROM_SAMPLES = 1 << 0, /* it depends on the stream's samples, and this step has some */
    FROM_CARRY = 1 << 1,   /* on a value that the program carries from step to step */
    FROM_OFFSET = 1 << 2,  /* on the input `offset` */
    FROM_LENGTH = 1 << 3,  /* on the chunk's length. Only summaries and lengths keep this flag. */
    /* Its new elements are not those of this chunk's samples: some come in another step. */
    LAGS = 1 << 4,
    OWN_TAIL = 1 << 5, /* the program has joined a carried tail to the chunk */
    /* It needs samples that this step lacks, as the maximum of none does. Only its type is real. */
    PHANTOM = 1 << 6,
    /* A summary that is laid out for the chunk's length, as arange(len(x) // 4) is. */
    SIZED_TO_CHUNK = 1 << 7,
    HAS_HISTORY = 1 << 8,    /* some op on the way to it reads across chunks */
    FROM_ITERATION = 1 << 9, /* it depends on a counter of the steps other than `offset` */
    /* A summary of indices into this step's part of a mask, as flatnonzero(mask)[::2] may be. */
    CHUNK_INDICES = 1 << 10,
};

/* An array's sample rate relative to the source's: it has `elements` for every `samples` of that.
 * So x[::2] has {2, 1}. */
struct rate {
    int64_t samples, elements;
};

/* That of a selection, and of all that is made from one. */
#define IRREGULAR_RATE ((struct rate){0, 1})

struct flow {
    enum flow_kind {
        FLOW_SUMMARY,  /* it belongs to this chunk alone, and has no time axis */
        FLOW_SPECTRUM, /* a block whose time axis has been Fourier transformed */
        FLOW_LENGTH,   /* the length of some samples, plus a constant */
        FLOW_BLOCK,    /* it has a time axis, but c32 keeps no history for it */
        FLOW_SAMPLES,  /* the next elements of one long array */
    } kind;
    unsigned flags;

    /* All but a summary. */
    int axis;
    struct rate rate;
    int64_t count; /* how many elements along the axis are new in this step */

    /* How many of a block's elements at each end have edge effects, and the op that caused them. */
    int64_t head, tail;
    const char *cut_by;
    /* Why it must not be appended to an output, or NULL. A summary of it may be. */
    const char *obstacle;
    /* Of the indices that a selection gives, and of nothing that is made from them. Else NULL. */
    const struct found_indices *found;
};

/* A deep copy of some terms, with pointers to the items of their nested sequences. */
struct term_tree {
    struct term *roots;
    LIST(struct term *) leaves;
};

/* An op with its own copy of its arguments, which may be changed in place. */
struct stream_call {
    const struct signature *signature;
    struct term *arguments;
    LIST(struct term *) operands; /* the arguments that have a time axis, and their lengths */
    const struct flow *model;     /* of the operand that decides the lowering, or NULL */
    unsigned flags;
    bool varies; /* some argument has a flow */
    bool mixed_rates;
    bool takes_carry;                        /* some summary among the arguments is FROM_CARRY */
    bool takes_length;                       /* likewise FROM_LENGTH */
    const char *obstacle, *summary_obstacle; /* of any argument, and of any summary */
};

struct stream_lowering {
    op_lowering *lower;
    const struct node_role *roles;
    int chunk_input;
    bool first, last;
    bool is_flush; /* it is the last step, but not the first, and has no samples */
    bool keeps_state;

    bool *taken; /* by input: the state of the last step that this one has used */
    LIST(struct output) state;

    struct probe *probing;      /* while the op is lowered for a probe */
    const struct probe *probed; /* while it is lowered with its recurrences' state */
    int recurrences, states;    /* how many of each that lowering has met */
};

static inline bool is_op(const struct stream_call *call, const char *name)
{
    return strcmp(call->signature->op.name, name) == 0;
}

static inline bool is_elementwise(const struct family *family)
{
    return family == &pointwise_family || family == &composite_family;
}

/* Several families may share a heading, as those of SciPy's signal ops do. */
static inline bool is_under(const struct family *family, const struct family *heading)
{
    return strcmp(family->name, heading->name) == 0;
}

static inline bool is_transform(const struct family *family)
{
    return is_under(family, &fft_family) || family == &czt_family;
}

struct term_tree term_tree_copy(struct lowering *g, const struct term *terms, int count);
struct stream_call call_new(struct lowering *g, const struct signature *signature,
                            const struct term *arguments);
/* Lowers the call as it stands. */
struct term_tree call_lower(struct lowering *g, const struct stream_call *call);
/* The same, for a result that will not be computed: it leaves no checks and no warnings. False if
 * the op refuses its arguments. */
bool call_try(struct lowering *g, const struct stream_call *call, struct term_tree *results);
/* "node 3 (convolve)", for a message. */
const char *node_label(struct lowering *g);
/* The obstacle for the result of an op that counts, as arange does. */
const char *counter_obstacle(struct lowering *g, const struct stream_call *call);

void set_flow(struct lowering *g, struct term *x, struct flow flow);
/* A summary that is made by the call. */
struct flow summary_flow(const struct stream_call *call);
/* The rate after making `up` elements from every `down`. */
struct rate rate_resampled(struct lowering *g, struct rate rate, int64_t up, int64_t down);
