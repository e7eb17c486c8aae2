/* The NNG socket that requests come through. NNG's threads only post letters to the loop. */
#pragma once

#include "server/rpc/endpoint.h"
#include "server/service/service.h"

struct rpc;

/* NULL on failure. */
struct rpc *rpc_open(struct service *service, struct mailbox *mailbox,
                     const struct security *security, struct error *error);
/* For endpoints to listen on. */
nng_socket rpc_socket(const struct rpc *rpc);

/* Whether closing now would cut no reply short. */
bool rpc_is_quiet(const struct rpc *rpc);
/* Once the service is idle. Takes NULL too. */
void rpc_close(struct rpc *rpc);
