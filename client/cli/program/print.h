/* Shows an array's values, and fetches only those that it shows. */
#pragma once

#include <jansson.h>

#include "client/cli/base/transfer.h"

/* As NumPy's print does, shortened in the same way. */
void print_array(c32_conn *conn, const struct remote_array *remote);

/* All of them, as nested lists. A complex value is [real, imag], and one that JSON has no number
 * for is "nan", "inf" or "-inf". */
json_t *json_of_values(c32_conn *conn, const struct remote_array *remote);
