#include "client/lib/base/info.h"

#include <stdlib.h>
#include <string.h>

#include "client/lib/base/failure.h"
#include "proto/frame.h"

struct root {
    c32_info info;
    struct arena arena;
    info_builder *build;
    const void *context;
};

/* DTYPE_COMPLEX64 becomes "complex64". */
static const char *enum_text(struct arena *arena, const ProtobufCEnumDescriptor *type, int number)
{
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value(type, number);
    char *text = arena_format(arena, "%s", value ? strchr(value->name, '_') + 1 : "unknown");
    for (char *c = text; *c; c++)
        *c += *c >= 'A' && *c <= 'Z' ? 'a' - 'A' : 0;
    return text;
}

static c32_info read_item(struct arena *arena, const ProtobufCFieldDescriptor *field,
                          const void *items, size_t i)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_BOOL:
        return (c32_info){C32_INFO_BOOL, .integer = ((const protobuf_c_boolean *)items)[i] != 0};
    case PROTOBUF_C_TYPE_SINT32:
        return (c32_info){C32_INFO_INT, .integer = ((const int32_t *)items)[i]};
    case PROTOBUF_C_TYPE_UINT32:
        return (c32_info){C32_INFO_INT, .integer = ((const uint32_t *)items)[i]};
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_UINT64:
        return (c32_info){C32_INFO_INT, .integer = ((const int64_t *)items)[i]};
    case PROTOBUF_C_TYPE_DOUBLE:
        return (c32_info){C32_INFO_REAL, .real = ((const double *)items)[i]};
    case PROTOBUF_C_TYPE_STRING:
        return (c32_info){C32_INFO_TEXT, .text = arena_format(arena, "%s", ((char **)items)[i])};
    case PROTOBUF_C_TYPE_ENUM:
        return (c32_info){C32_INFO_TEXT,
                          .text = enum_text(arena, field->descriptor, ((const int *)items)[i])};
    case PROTOBUF_C_TYPE_MESSAGE:
        return info_read_message(arena, ((ProtobufCMessage **)items)[i]);
    default:
        return (c32_info){0};
    }
}

static c32_info read_field(struct arena *arena, const ProtobufCFieldDescriptor *field,
                           const char *message)
{
    const void *member = message + field->offset, *quantity = message + field->quantifier_offset;
    if ((field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) && *(const uint32_t *)quantity != field->id)
        return (c32_info){0};
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return read_item(arena, field, member, 0);
    c32_info list = {C32_INFO_LIST, .count = *(const size_t *)quantity};
    list.items = arena_new(arena, c32_info, list.count);
    for (size_t i = 0; i < list.count; i++)
        list.items[i] = read_item(arena, field, *(void *const *)member, i);
    return list;
}

c32_info info_read_message(struct arena *arena, const ProtobufCMessage *message)
{
    if (!message || message->descriptor == &c32__v1__span__descriptor)
        return (c32_info){0};
    const ProtobufCMessageDescriptor *type = message->descriptor;
    c32_info record = {C32_INFO_RECORD, .items = arena_new(arena, c32_info, type->n_fields)};
    for (unsigned i = 0; i < type->n_fields; i++) {
        c32_info field = read_field(arena, &type->fields[i], (const char *)message);
        field.key = type->fields[i].name;
        if (field.kind != C32_INFO_NONE)
            record.items[record.count++] = field;
    }
    return record;
}

c32_info info_new_list(struct arena *arena, size_t count)
{
    return (c32_info){C32_INFO_LIST, .items = arena_new(arena, c32_info, count), .count = count};
}

c32_info info_new_record(struct arena *arena, const c32_info *fields, size_t count)
{
    return (c32_info){C32_INFO_RECORD, .items = arena_copy(arena, fields, count * sizeof *fields),
                      .count = count};
}

static void build_root(void *context)
{
    struct root *root = context;
    root->info = root->build(&root->arena, root->context);
}

c32_status info_build(info_builder *build, const void *context, c32_info **root_info)
{
    *root_info = NULL;
    struct root *root = malloc(sizeof *root);
    if (!root)
        return fail_no_memory();
    *root = (struct root){.arena.limit = SIZE_MAX, .build = build, .context = context};
    if (!arena_guard(&root->arena, build_root, root, failure_last())) {
        c32_info_free(&root->info);
        return C32_NO_MEMORY;
    }
    *root_info = &root->info;
    return C32_OK;
}

struct message_part {
    const ProtobufCMessage *message;
    const char *list;
};

static c32_info read_part(struct arena *arena, const void *context)
{
    const struct message_part *part = context;
    c32_info whole = info_read_message(arena, part->message);
    return part->list ? *c32_info_get(&whole, part->list) : whole;
}

c32_status info_from_message(const void *message, const char *list, c32_info **root_info)
{
    if (!message)
        return C32_INTERNAL;
    return info_build(read_part, &(struct message_part){message, list}, root_info);
}

void c32_info_free(c32_info *root)
{
    if (root)
        arena_free(&((struct root *)root)->arena);
    free(root);
}

c32_info_kind c32_info_kind_of(const c32_info *info)
{
    return info ? info->kind : C32_INFO_NONE;
}

int64_t c32_info_int(const c32_info *info)
{
    return info && (info->kind == C32_INFO_INT || info->kind == C32_INFO_BOOL) ? info->integer : 0;
}

double c32_info_real(const c32_info *info)
{
    return info && info->kind == C32_INFO_REAL ? info->real : (double)c32_info_int(info);
}

const char *c32_info_text(const c32_info *info)
{
    return info && info->kind == C32_INFO_TEXT ? info->text : "";
}

size_t c32_info_count(const c32_info *info)
{
    return info && (info->kind == C32_INFO_LIST || info->kind == C32_INFO_RECORD) ? info->count : 0;
}

const c32_info *c32_info_at(const c32_info *info, size_t index)
{
    return index < c32_info_count(info) ? &info->items[index] : NULL;
}

const c32_info *c32_info_get(const c32_info *record, const char *key)
{
    for (size_t i = 0; c32_info_kind_of(record) == C32_INFO_RECORD && i < record->count; i++)
        if (strcmp(record->items[i].key, key) == 0)
            return &record->items[i];
    return NULL;
}

const char *c32_info_key(const c32_info *field)
{
    return field && field->key ? field->key : "";
}
