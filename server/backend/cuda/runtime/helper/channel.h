/* What the daemon and a helper process say to each other, over a Unix socket. Both are the same
 * program, so structs travel as their bytes.
 *
 *     helper: a `struct helper_reply`, once it has opened the GPU
 *     daemon: a `struct helper_request`, and what that announces
 *     helper: a `struct helper_reply`, and after a run its report. Then the next request follows.
 *
 * One thread at a time uses a channel. Its functions block, and only inside its arena's guard. */
#pragma once

#include "server/backend/cuda/codegen/recipe.h"

enum { HELPER_SOCKET = 3, HELPER_RECIPES = 32 };

/* The two allocations that a helper shares with the daemon. It can write only to the second. */
enum { SLAB_INPUTS, SLAB_WRITABLE, SLAB_COUNT };

struct slab_range {
    int slab; /* or NONE for no memory */
    size_t offset, bytes;
};

struct helper_request {
    enum {
        HELPER_MAP,  /* replaces slab `slot`. A descriptor follows, unless `bytes` is 0 */
        HELPER_LOAD, /* replaces recipe `slot`. The recipe follows */
        HELPER_RUN,  /* of recipe `slot`. The ranges of its inputs, outputs and scratch follow, and
                        then its scalars */
    } kind;
    int slot;
    size_t bytes;
    int scalar_count;
};

struct helper_reply {
    bool succeeded;
    struct error error;
};

struct helper_channel {
    int socket;
    struct arena *arena;
    const atomic_bool *cancelled; /* may be NULL. A wait then fails with STATUS_CANCELLED */
    bool receiving;               /* for channel_recipe */
};

/* These fail with STATUS_UNAVAILABLE if the other process has gone. */
void channel_send(const struct helper_channel *channel, const void *data, size_t bytes);
void channel_receive(const struct helper_channel *channel, void *data, size_t bytes);
void channel_send_descriptor(const struct helper_channel *channel, int fd);
int channel_receive_descriptor(const struct helper_channel *channel);
/* Whether the helper succeeded. If not, the error is a valid one, whatever bytes it sent. */
bool channel_receive_reply(const struct helper_channel *channel, struct error *error);

/* Sends the recipe, with as much of its plan as loading and running need. Or, on a channel that is
 * `receiving`, takes NULL and returns a copy in the arena. */
const struct recipe *channel_recipe(const struct helper_channel *channel,
                                    const struct recipe *recipe);
