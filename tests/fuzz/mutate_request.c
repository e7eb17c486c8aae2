/* Changes one field of a request. Changing its bytes instead would nearly always garble a length,
 * and so get no further than the unpacking. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/frame.h"
#include "server/compiler/graph/graph.h"
#include "tests/fuzz/fuzzer.h"

#define PICK(items) (items)[random() % (sizeof(items) / sizeof *(items))]

struct mutation {
    struct arena arena;
    ProtobufCMessage *root;
    LIST(ProtobufCMessage *) messages;
};

static void *member(ProtobufCMessage *message, unsigned offset)
{
    return (char *)message + offset;
}

static bool is_repeated(const ProtobufCFieldDescriptor *field)
{
    return field->label == PROTOBUF_C_LABEL_REPEATED;
}

static size_t count_of(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    void *quantifier = member(message, field->quantifier_offset);
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return *(uint32_t *)quantifier == field->id;
    return is_repeated(field) ? *(size_t *)quantifier : 1;
}

static void *items_of(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    void *place = member(message, field->offset);
    return is_repeated(field) ? *(void **)place : place;
}

static void collect(struct mutation *mutation, ProtobufCMessage *message)
{
    list_push(&mutation->arena, &mutation->messages, message);
    for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
        ProtobufCMessage **items = items_of(message, field);
        for (size_t i = 0; field->type == PROTOBUF_C_TYPE_MESSAGE && i < count_of(message, field);
             i++)
            if (items[i])
                collect(mutation, items[i]);
    }
}

static int64_t some_integer(void)
{
    int64_t edge = (int64_t)((UINT64_C(1) << random() % 64) + random() % 3 - 1);
    return random() % 4 ? random() % 12 - 3 : random() % 4 ? edge : ~edge;
}

static const char *some_text(const ProtobufCFieldDescriptor *field)
{
    static const char *const words[] = {
        "",     "x",     "y",    "a",    "b",        "iteration", "cpu",  "cpu#2",   "cuda",
        "axis", "axes",  "n",    "s",    "keepdims", "dtype",     "norm", "ortho",   "mode",
        "same", "valid", "full", "wrap", "reflect",  "scale",     "auto", "ij,jk->k"};
    if (strcmp(field->name, "op") == 0)
        return graph_op((int)(random() % graph_op_count())).name;
    return random() % 3 ? PICK(words) : dtypes[1 + random() % (DTYPE_COUNT - 1)].name;
}

/* Another of that type from the request, or else an empty one. No message contains its own type. */
static ProtobufCMessage *some_message(struct mutation *mutation,
                                      const ProtobufCMessageDescriptor *descriptor)
{
    ProtobufCMessage *chosen = arena_alloc(&mutation->arena, 1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, chosen);
    for (int i = 0, seen = 1; i < mutation->messages.count; i++)
        if (mutation->messages.items[i]->descriptor == descriptor && random() % ++seen == 0)
            chosen = mutation->messages.items[i];
    return chosen;
}

static void set_value(struct mutation *mutation, const ProtobufCFieldDescriptor *field, void *place)
{
    static const double reals[] = {0,     -0.0, 0.5,  1,     -1,       2.5,
                                   1e-40, 7e4,  1e19, 1e300, INFINITY, NAN};
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        *(void **)place = some_message(mutation, field->descriptor);
        break;
    case PROTOBUF_C_TYPE_STRING:
        *(const char **)place = some_text(field);
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        *(double *)place = PICK(reals);
        break;
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)place = (int)(random() % 2);
        break;
    case PROTOBUF_C_TYPE_ENUM:
        *(int *)place = (int)(random() % (DTYPE_COUNT + 1));
        break;
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_SINT32:
        *(uint32_t *)place = (uint32_t)some_integer();
        break;
    case PROTOBUF_C_TYPE_BYTES:
        break;
    default:
        *(int64_t *)place = some_integer();
    }
}

/* Drops, replaces or adds an item. Those of every repeated field take 8 bytes. */
static void change_list(struct mutation *mutation, ProtobufCMessage *message,
                        const ProtobufCFieldDescriptor *field)
{
    size_t *count = member(message, field->quantifier_offset), at = (size_t)random() % (*count + 1);
    int64_t *items = arena_new(&mutation->arena, int64_t, *count + 1);
    if (*count)
        memcpy(items, items_of(message, field), *count * sizeof *items);
    *(void **)member(message, field->offset) = items;
    if (at < *count && random() % 2) {
        memmove(items + at, items + at + 1, (--*count - at) * sizeof *items);
        return;
    }
    *count += at == *count;
    set_value(mutation, field, &items[at]);
}

static void mutate(void *context)
{
    struct mutation *mutation = context;
    collect(mutation, mutation->root);
    ProtobufCMessage *message = mutation->messages.items[random() % mutation->messages.count];
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    if (!descriptor->n_fields)
        return;
    /* One that is set is the likelier. */
    const ProtobufCFieldDescriptor *field = &descriptor->fields[random() % descriptor->n_fields];
    for (int tries = 0; tries < 4 && !count_of(message, field); tries++)
        field = &descriptor->fields[random() % descriptor->n_fields];
    if (is_repeated(field)) {
        change_list(mutation, message, field);
        return;
    }
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        *(uint32_t *)member(message, field->quantifier_offset) = field->id;
    set_value(mutation, field, member(message, field->offset));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    srandom(seed);
    struct mutation mutation = {.arena.limit = FRAME_ARENA_BYTES};
    struct frame frame;
    struct error error;
    bool changed = random() % 8 && frame_unpack(&mutation.arena, &c32__v1__request__descriptor,
                                                data, size, &frame, &error);
    if (changed) {
        mutation.root = frame.message;
        changed = arena_guard(&mutation.arena, mutate, &mutation, &error) &&
                  frame_head_bytes(frame.message) + frame.payload_bytes <= room;
    }
    if (changed) {
        size_t head = frame_head_bytes(frame.message);
        memmove(data + head, frame.payload, frame.payload_bytes);
        frame_pack(frame.message, data);
        size = head + frame.payload_bytes;
    }
    arena_free(&mutation.arena);
    return changed ? size : LLVMFuzzerMutate(data, size, room);
}
