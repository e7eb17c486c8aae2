/* Tracks which bytes of a new array have been written. It cannot be read until all have been, so
 * a client never sees the old contents of its memory. The array owns the record, as `unwritten`.
 * Only on the loop's thread. */
#pragma once

#include "server/runtime/array.h"

/* Reserves a range for a write. Fails if it overlaps another or lies outside the array. */
bool coverage_begin_write(struct device_array *array, size_t offset, size_t bytes,
                          struct error *error);
/* Marks the range at that offset as written, or releases it if the write failed. */
void coverage_end_write(struct device_array *array, size_t offset, bool written);
/* Marks all of a new array as unwritten. False when there is no memory. */
bool coverage_init(struct device_array *array);
