/* Asks the kernel where a connection comes from: this machine or another, and which user. It
 * runs on the loop's thread, and keeps no state. */
#pragma once

#include "server/rpc/endpoint.h"
#include "server/service/service.h"

/* If only the daemon's own user may connect and the user cannot be found, the client is refused. */
struct peer_origin origin_of(nng_pipe pipe, const struct security *security);
