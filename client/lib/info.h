/* A reply as a c32_info tree. It is read through the message's descriptor, so a field that is
 * added to c32.proto reaches every client with no code here. */
#pragma once

#include <c32.h>
#include <protobuf-c/protobuf-c.h>

/* Copies the message, less its handles and spans. NULL is one that RESULT has complained of.
 * `list`, unless it is NULL, names the one repeated field to give instead of the whole. */
c32_status info_from_message(const void *message, const char *list, c32_info **root_info);
