#include "proto/frame.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

#define X(symbol, number, ...) _Static_assert(C32__V1__DTYPE__DTYPE_##symbol == (number), #symbol);
DTYPE_TABLE(X)
#undef X
#define X(symbol, number, ...)                                                                     \
    _Static_assert(C32__V1__STATUS__STATUS_##symbol == (number), #symbol);
STATUS_TABLE(X)
#undef X

enum { LENGTH_BYTES = sizeof(uint32_t), MAX_EXPONENT = 1100 };

size_t frame_head_bytes(const ProtobufCMessage *message)
{
    return LENGTH_BYTES + protobuf_c_message_get_packed_size(message);
}

uint8_t *frame_pack(const ProtobufCMessage *message, void *to)
{
    uint8_t *body = (uint8_t *)to + LENGTH_BYTES;
    size_t size = protobuf_c_message_pack(message, body);
    uint32_t length = htole32((uint32_t)size);
    memcpy(to, &length, LENGTH_BYTES);
    return body + size;
}

/* A crafted message can make protobuf-c allocate a hundred times its size, or merge repeated
 * submessages in quadratic time. Allocating from a limited arena that never frees bounds both. */
struct unpack_memory {
    struct arena *arena;
    bool exhausted;
};

static void *unpacking_allocate(void *context, size_t size)
{
    struct unpack_memory *unpacking = context;
    void *memory = arena_try(unpacking->arena, size);
    unpacking->exhausted |= !memory;
    return memory;
}

static void unpacking_free(void *context, void *memory)
{
    (void)context;
    (void)memory;
}

/* NULL on failure. */
static ProtobufCMessage *message_unpack(struct arena *arena,
                                        const ProtobufCMessageDescriptor *descriptor,
                                        const void *bytes, size_t size, struct error *error)
{
    struct unpack_memory unpacking = {.arena = arena};
    ProtobufCAllocator allocator = {unpacking_allocate, unpacking_free, &unpacking};
    ProtobufCMessage *message = protobuf_c_message_unpack(descriptor, &allocator, size, bytes);
    if (!message && unpacking.exhausted)
        error_format(error, STATUS_LIMIT,
                     "not enough memory to unpack the message, which may take %zu bytes",
                     arena->limit);
    else if (!message)
        error_format(error, STATUS_INVALID, "garbled message: it is not a %s", descriptor->name);
    return message;
}

bool frame_unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor,
                  const void *bytes, size_t size, struct frame *frame, struct error *error)
{
    uint32_t length;
    if (size < LENGTH_BYTES)
        return error_set(error, STATUS_INVALID, "garbled frame: %zu bytes hold no length", size);
    memcpy(&length, bytes, LENGTH_BYTES);
    length = le32toh(length);
    size -= LENGTH_BYTES;
    if (length > size)
        return error_set(error, STATUS_INVALID,
                         "garbled frame: it announces %" PRIu32 " bytes, and has %zu", length,
                         size);
    const uint8_t *body = (const uint8_t *)bytes + LENGTH_BYTES;
    *frame = (struct frame){
        .message = message_unpack(arena, descriptor, body, length, error),
        .payload = body + length,
        .payload_bytes = size - length,
    };
    return frame->message != NULL;
}

bool span_check(const C32__V1__Span *span, size_t bytes, struct error *error)
{
    if (span->offset > bytes || span->length > bytes - span->offset)
        return error_set(error, STATUS_INVALID,
                         "%" PRIu64 " bytes at offset %" PRIu64 " lie outside the %zu of the %s",
                         span->length, span->offset, bytes,
                         span->memory ? "shared memory" : "payload");
    return true;
}

bool array_type_from_wire(const C32__V1__ArrayType *wire, struct array_type *type,
                          struct error *error)
{
    if (!wire)
        return error_set(error, STATUS_INVALID, "the array has no type");
    if (!dtype_is_valid((int)wire->dtype))
        return error_set(error, STATUS_INVALID, "unknown dtype number %d", (int)wire->dtype);
    if (wire->n_shape > MAX_RANK)
        return error_set(error, STATUS_LIMIT, "rank %zu is over the limit of %d", wire->n_shape,
                         MAX_RANK);
    *type = (struct array_type){(enum dtype)wire->dtype, wire->scaled, {.rank = wire->n_shape}};
    if (type->scaled && type->dtype != DTYPE_COMPLEX32)
        return error_set(error, STATUS_INVALID, "only complex32 can be scaled, not %s",
                         dtypes[type->dtype].name);
    int bound = type->scaled ? MAX_EXPONENT : 0;
    if (wire->exponent < -bound || wire->exponent > bound)
        return error_set(error, STATUS_INVALID, "exponent %d is out of range for %s array",
                         wire->exponent, type->scaled ? "a scaled" : "an unscaled");
    for (int axis = 0; axis < type->shape.rank; axis++)
        type->shape.extent[axis] = wire->shape[axis];
    return shape_check(&type->shape, error);
}

C32__V1__ArrayType array_type_to_wire(const struct array_type *type, int exponent)
{
    C32__V1__ArrayType wire = C32__V1__ARRAY_TYPE__INIT;
    wire.dtype = (C32__V1__Dtype)type->dtype;
    wire.n_shape = (size_t)type->shape.rank;
    wire.shape = (int64_t *)type->shape.extent;
    wire.scaled = type->scaled;
    wire.exponent = exponent;
    return wire;
}
