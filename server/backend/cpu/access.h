/* Loads and stores, on one block. */
#pragma once

#include "server/backend/cpu/frame.h"

void access_load(const struct frame *, const struct operation *, struct slot *values);
void access_store(const struct frame *, const struct operation *, const struct slot *values);
