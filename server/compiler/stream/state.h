/* The state that one step of a stream leaves for the next. Its pieces come in as LOOP_STATE
 * bindings, and go out as outputs after the graph's. Each belongs to the node that is being
 * lowered, under an index of that node's choice. On the thread that is lowering. */
#pragma once

#include "server/compiler/stream/flow.h"

struct state_piece {
    const struct stream_slot *slot; /* NULL if the last step left none */
    struct value *value;            /* NULL if it has no array */
};

/* A piece that is not taken goes on to the next step as it is. */
struct state_piece state_take(struct lowering *g, int index);
/* The slot's node is filled in. `value` may be NULL. */
void state_put(struct lowering *g, struct stream_slot slot, struct value *value);
/* Call it after the last node. */
void state_finish(struct lowering *g);
