/* Host memory that is shared with another process, as a Linux memfd. Touching a mapping past the
 * end of its file, or a huge page that has been punched out, raises SIGBUS. So only a memfd of
 * ordinary pages that is sealed against shrinking is safe to map. Any thread may call these. */
#pragma once

#include <stddef.h>

#include "proto/error.h"

/* Checks that a descriptor is safe to map, and gives its size. */
bool memfd_size(int fd, size_t *bytes, struct error *error);

/* Maps the start of a memfd that memfd_size accepted. The caller unmaps it. NULL on failure. */
void *memfd_map(int fd, size_t bytes, bool writable, struct error *error);
