/* Links let a node be computed in the loops of a kernel that was made for another, even though a
 * slice, a roll or a transpose lies between them. */
#pragma once

#include "server/compiler/plan/emit.h"

/* Where a node is, at the current point of a stage. */
struct site {
    const struct index *place;
    int guard; /* whether the point is one of the node's at all, or NONE if each is */
};

/* Axis a lies along loop a. */
struct link *links_straight(struct arena *arena, const struct shape *shape);

/* From a read in a draft, whose loops are the axes of the reader, to the links that put the
 * reader where the node that it reads is made. NULL if the read is not one to one. */
struct link *links_through(const struct emitter *draft, const struct read *read);

bool links_equal(const struct link *a, const struct link *b, int rank);
/* Whether the axis covers its loop, element for element. */
bool link_is_whole(const struct link *link, int64_t extent, const struct shape *loops);

struct site links_locate(struct emitter *emitter, const struct shape *shape,
                         const struct link *links);
