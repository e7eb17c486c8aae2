/* The CPU back end. */
#pragma once

#include "server/backend/device.h"

struct target cpu_target(void);
struct device *cpu_open(const struct device_options *options, struct error *error);
