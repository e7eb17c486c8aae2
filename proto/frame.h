/* A frame: a length, one protobuf message of that length, then raw array bytes. */
#pragma once

#include "proto/arena.h"
#include "proto/array_type.h"
#include "proto/c32.pb-c.h"

enum {
    PROTOCOL_VERSION = 1,
    FRAME_MAX_BYTES = 8 << 20,
    FRAME_CHUNK_BYTES = 4 << 20,
    /* The limit for an arena that a frame is unpacked into. */
    FRAME_ARENA_BYTES = 32 << 20,
};

struct frame {
    ProtobufCMessage *message; /* in the arena */
    const uint8_t *payload;    /* in the bytes that were unpacked, and not aligned */
    size_t payload_bytes;
};

/* The bytes before the payload. */
size_t frame_head_bytes(const ProtobufCMessage *message);
/* Writes them, and returns where the payload goes. */
uint8_t *frame_pack(const ProtobufCMessage *message, void *to);

/* Needs no guard. Any submessage of the result may be NULL, and any enum out of range. */
bool frame_unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor,
                  const void *bytes, size_t size, struct frame *frame, struct error *error);

/* Whether the span lies within that many bytes. */
bool span_check(const C32__V1__Span *span, size_t bytes, struct error *error);

/* Checks all of it. `wire` may be NULL, which is an error. */
bool array_type_from_wire(const C32__V1__ArrayType *wire, struct array_type *type,
                          struct error *error);
/* The result points into `type`. */
C32__V1__ArrayType array_type_to_wire(const struct array_type *type, int exponent);
