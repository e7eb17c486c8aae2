/* Copies a reply into a c32_info tree. The message is read through its descriptor, so a field
 * that is added to c32.proto reaches every client with no code here. The caller owns the tree,
 * which never changes. */
#pragma once

#include <c32.h>
#include <protobuf-c/protobuf-c.h>

/* Copies the message, without its handles and spans. If `list` is not NULL, only the repeated
 * field of that name is returned. A NULL message, as from a failed RESULT, gives C32_INTERNAL and
 * leaves c32_error() unchanged. */
c32_status info_from_message(const void *message, const char *list, c32_info **root_info);
