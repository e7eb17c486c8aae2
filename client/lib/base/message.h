/* Macros that build the messages of c32.proto as compound literals. A message lasts until the end
 * of the enclosing block, and owns nothing. */
#pragma once

#include "proto/c32.pb-c.h"

/* MESSAGE(Open, open, .keep = true). Strings that are left out are NULL, and are packed as "". */
#define MESSAGE(Type, name, ...)                                                                   \
    ((C32__V1__##Type){.base = PROTOBUF_C_MESSAGE_INIT(&c32__v1__##name##__descriptor),            \
                       __VA_ARGS__})
#define COMMAND(KIND, ...)                                                                         \
    MESSAGE(Command, command, .kind_case = C32__V1__COMMAND__KIND_##KIND, __VA_ARGS__)
#define BY_HANDLE(id)                                                                              \
    MESSAGE(Object, object, .kind_case = C32__V1__OBJECT__KIND_HANDLE, .handle = (id))
#define BY_NAME(text)                                                                              \
    MESSAGE(Object, object, .kind_case = C32__V1__OBJECT__KIND_NAME, .name = (char *)(text))

#define FREE_COMMAND(id)                                                                           \
    COMMAND(FREE, .free = &MESSAGE(Free, free, .n_objects = 1,                                     \
                                   .objects = (C32__V1__Object *[]){&BY_HANDLE(id)}))
