/* Converts between the public c32_type and the protocol's ArrayType. It keeps no state. */
#pragma once

#include <c32.h>

#include "proto/c32.pb-c.h"

/* The rank must be valid. The result points into `type`. */
C32__V1__ArrayType type_to_wire(const c32_type *type);
c32_status type_from_wire(const C32__V1__ArrayType *wire, c32_type *type);
