/* Which bytes of a new array have been written. Nobody may read it until all have, so old contents
 * of its memory are never seen. */
#pragma once

#include "server/sched/array.h"

/* Marks a piece as being written. Refuses one that overlaps another, or lies outside the array. */
bool coverage_reserve(struct array *array, size_t offset, size_t bytes, struct error *error);
/* Ends the writing of that piece. */
void coverage_settle(struct array *array, size_t offset, bool written);
/* Marks all of a new array as unwritten. False when there is no memory. */
bool coverage_start(struct array *array);
