/* Between the public c32_type and the wire's. */
#pragma once

#include <c32.h>

#include "proto/c32.pb-c.h"

/* Of a checked type. The result points into it. */
C32__V1__ArrayType type_to_wire(const c32_type *type);
c32_status type_from_wire(const C32__V1__ArrayType *wire, c32_type *type);
