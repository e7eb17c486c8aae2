/* Prints an array that is on the server, and downloads only the values that it prints. The
 * caller keeps the array. Used on the main thread, or on a stream's writer thread. */
#pragma once

#include <jansson.h>

#include "client/cli/base/transfer.h"

/* As NumPy's print does, shortened in the same way. */
void print_array(c32_conn *conn, const struct remote_array *remote);

/* All the values, as nested lists that the caller owns. A complex value is [real, imag], and a
 * non-finite one is "nan", "inf" or "-inf". */
json_t *json_of_values(c32_conn *conn, const struct remote_array *remote);
