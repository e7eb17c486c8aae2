/* Runs a STEP_WINDOWS, on the device's worker thread and its pool. */
#pragma once

#include "server/backend/cpu/step.h"

void windows_run(const struct planned_windows *planned, const struct execution *execution);
