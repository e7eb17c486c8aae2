#include "server/service/clients/budget.h"

enum {
    /* One connection may use 1/PEER_SHARE of the limit, but at least a few whole frames. */
    PEER_SHARE = 4,
    PEER_LEAST_BYTES = 8 * FRAME_MAX_BYTES,
    /* Requests this small always pass, so that a client can always free and cancel. */
    SMALL_BYTES = 1024,
};

bool budget_allows(const struct service *service, size_t bytes, struct error *error)
{
    size_t used = service->metrics.host_bytes, limit = service->options.host_memory;
    if (bytes > limit || used > limit - bytes)
        return error_set(error, STATUS_NO_MEMORY,
                         "out of host memory: %zu bytes are needed, and %zu of %zu are free", bytes,
                         used < limit ? limit - used : 0, limit);
    return true;
}

bool budget_allows_in_flight(const struct service *service, const struct peer *peer, size_t bytes,
                             struct error *error)
{
    size_t share = service->options.host_memory / PEER_SHARE;
    if (share < PEER_LEAST_BYTES)
        share = PEER_LEAST_BYTES;
    if (bytes <= SMALL_BYTES)
        return true;
    if (peer->bytes + bytes > share)
        return error_set(error, STATUS_LIMIT, "a connection may have %zu bytes in flight", share);
    return budget_allows(service, bytes, error);
}

void budget_charge(struct service *service, struct exchange *exchange, size_t bytes)
{
    size_t change = bytes - exchange->charged; /* wraps around for a decrease, as intended */
    exchange->charged = bytes;
    exchange->peer->bytes += change;
    service->metrics.host_bytes += change;
}
