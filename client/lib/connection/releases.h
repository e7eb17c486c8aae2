/* Collects released handles, so that they go with the next request and cost no message of their
 * own. The connection owns the list. Any thread may call these, without conn->mutex. */
#pragma once

#include "client/lib/connection/conn.h"

/* Never waits for the server. */
void releases_add(c32_conn *conn, uint64_t handle);
/* Empties the list into *handles, which the caller frees, and returns their number. It takes none
 * for a request that could overtake an ordered one, which may still need them. `is_latest` means
 * that the request is ordered, and comes after all the others. */
size_t releases_take(c32_conn *conn, bool is_latest, uint64_t **handles);
