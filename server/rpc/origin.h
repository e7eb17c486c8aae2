/* Where a connection comes from, according to the kernel. */
#pragma once

#include "server/rpc/endpoint.h"
#include "server/service/service.h"

/* Whatever cannot be found out counts against the client. */
struct origin origin_of(nng_pipe pipe, const struct security *security);
