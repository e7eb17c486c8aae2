/* The host memory that is held for clients, which --host-memory caps. */
#pragma once

#include "server/service/state.h"

/* Whether that many more bytes may be promised. */
bool budget_allows(const struct service *service, size_t bytes, struct error *error);
/* The same for a request or a reply, of which one connection may have only its share. */
bool budget_allows_in_flight(const struct service *service, const struct peer *peer, size_t bytes,
                             struct error *error);
/* Sets what an exchange counts for, in place of what it did. */
void budget_charge(struct service *service, struct exchange *exchange, size_t bytes);
