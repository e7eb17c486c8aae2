/* Accounts for the host memory that is held for clients, which --host-memory limits. The total
 * is service->metrics.host_bytes. Only on the loop's thread. */
#pragma once

#include "server/service/state.h"

/* Fails if that many more bytes would pass the limit. It does not charge them. */
bool budget_allows(const struct service *service, size_t bytes, struct error *error);
/* The same for a request or a reply, which must also fit the connection's share of the limit. */
bool budget_allows_in_flight(const struct service *service, const struct peer *peer, size_t bytes,
                             struct error *error);
/* Sets the bytes that are charged for an exchange, replacing its earlier charge. */
void budget_charge(struct service *service, struct exchange *exchange, size_t bytes);
