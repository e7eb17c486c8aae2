/* A frame is what travels on the wire: a 4-byte length, one protobuf message of that length,
 * then the payload of raw array bytes. These functions pack and unpack frames in the caller's
 * memory, on any thread. */
#pragma once

#include "proto/arena.h"
#include "proto/array_type.h"
#include "proto/c32.pb-c.h"

enum {
    PROTOCOL_VERSION = 1,
    FRAME_MAX_BYTES = 8 << 20,
    FRAME_CHUNK_BYTES = 4 << 20,
    GRAPH_MAX_NODES = 16384,
    /* The limit for an arena that a frame is unpacked into. */
    FRAME_ARENA_BYTES = 32 << 20,
};

struct frame {
    ProtobufCMessage *message; /* in the arena */
    const uint8_t *payload;    /* points into the frame's bytes, and is not aligned */
    size_t payload_bytes;
};

/* The size of the length and the message together. */
size_t frame_head_bytes(const ProtobufCMessage *message);
/* Writes the length and the message, and returns where the payload goes. */
uint8_t *frame_pack(const ProtobufCMessage *message, void *to);

/* Needs no arena_guard. Any submessage of the result may be NULL, and any enum out of range. */
bool frame_unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor,
                  const void *bytes, size_t size, struct frame *frame, struct error *error);

/* Fails unless the span lies inside a buffer of that size. */
bool span_check(const C32__V1__Span *span, size_t bytes, struct error *error);

/* Validates the dtype, shape and scaling. A NULL `wire` is reported as an error. */
bool array_type_from_wire(const C32__V1__ArrayType *wire, struct array_type *type,
                          struct error *error);
/* The result points into `type`. */
C32__V1__ArrayType array_type_to_wire(const struct array_type *type, int exponent);
