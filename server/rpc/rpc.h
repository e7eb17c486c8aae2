/* The NNG REP socket that receives requests and sends replies. It owns the connections and each
 * request's bytes, and hands requests to the service. A local connection may add a ring (rings.h).
 * All of it runs on the loop's thread: NNG's callbacks only register connections and post to the
 * mailbox. */
#pragma once

#include "server/rpc/endpoint.h"
#include "server/service/service.h"

struct rpc;

/* NULL on failure. */
struct rpc *rpc_open(struct service *service, struct mailbox *mailbox,
                     const struct security *security, struct error *error);
/* The socket that endpoints listen on. */
nng_socket rpc_socket(const struct rpc *rpc);

/* Whether all replies have been sent, so that closing the socket would truncate none. */
bool rpc_is_flushed(const struct rpc *rpc);
/* Call it once the service is idle. Accepts NULL. */
void rpc_close(struct rpc *rpc);
