/* Finds where a program keeps a stream's state itself, in carried values or with `offset`. There it
 * must not get that state a second time. This reads only the graph, since an op has to be lowered
 * before the later ones that show its role. Pure; the result lives in the lowering's arena. */
#pragma once

#include "server/compiler/program/builder.h"

struct node_role {
    bool needed;     /* by some output */
    bool is_carried; /* it is the next value of a carried input */
    /* Part of it becomes a carried value, as the overhang does in overlap-add. */
    bool feeds_carry;
    /* A carried value makes up for what it lacks, as in concatenate([last, x[:-1]]). */
    bool is_patched;
    bool feeds_fft; /* as in fft(pad(x, (0, 1024))) */
    /* If it counts, as arange does, it must start again in each chunk: the program adds the
     * chunk's position, as in offset + arange(len(x)), or combines it with the chunk's length, or
     * makes it an index. */
    bool restarts;
    bool is_index; /* into the chunk */
    /* It restarts, but is also used as if it counted the whole signal, or to index samples that may
     * lie in another chunk, as in x[flatnonzero(m) - 1]. */
    bool misleads;
    /* It is x[flatnonzero(mask)]. That is lowered as x[mask], so it does not set its index's
     * is_index. */
    bool takes_found;
    bool has_counter; /* an arange is among its indices. If not, they index the whole signal */
    /* If it is a running total, it must start again in each chunk, as in total + cumsum(x). */
    bool restarts_total;
};

/* One for each node. */
const struct node_role *find_roles(struct lowering *g);
