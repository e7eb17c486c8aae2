/* Copies a reply into a c32_info tree. The message is read through its descriptor, so a field
 * that is added to c32.proto reaches every client with no code here. The caller owns the tree,
 * which never changes. */
#pragma once

#include <c32.h>
#include <protobuf-c/protobuf-c.h>

#include "proto/arena.h"

struct c32_info {
    c32_info_kind kind;
    const char *key;
    union {
        int64_t integer;
        double real;
        const char *text;
        struct {
            c32_info *items;
            size_t count;
        };
    };
};

/* Copies the message, without its handles and spans. If `list` is not NULL, only the repeated
 * field of that name is returned. A NULL message, as from a failed RESULT, gives C32_INTERNAL and
 * leaves c32_error() unchanged. */
c32_status info_from_message(const void *message, const char *list, c32_info **root_info);

/* Makes a tree that is no message. `build` runs inside the guard of the tree's arena. */
typedef c32_info info_builder(struct arena *arena, const void *context);
c32_status info_build(info_builder *build, const void *context, c32_info **root_info);

/* ---- For an info_builder ---- */

c32_info info_read_message(struct arena *arena, const ProtobufCMessage *message);
/* The caller fills in the items. */
c32_info info_new_list(struct arena *arena, size_t count);
/* Copies the fields, each of which has its key. */
c32_info info_new_record(struct arena *arena, const c32_info *fields, size_t count);
#define INFO_RECORD(arena, ...)                                                                    \
    info_new_record(arena, (c32_info[]){__VA_ARGS__},                                              \
                    sizeof((c32_info[]){__VA_ARGS__}) / sizeof(c32_info))
