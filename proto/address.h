/* The default socket: where the daemon listens and clients connect when no URL is given. It
 * keeps no state. */
#pragma once

#include "proto/error.h"

struct socket_address {
    /* $XDG_RUNTIME_DIR/c32, or else /tmp/c32-UID. The daemon makes it, with mode 0700. */
    char directory[256];
    char url[288]; /* ipc://DIRECTORY/c32d.sock */
};

/* Fails if the directory exists and is not private to this user, since whoever made it could pose
 * as the daemon. */
bool socket_address_default(struct socket_address *address, struct error *error);
