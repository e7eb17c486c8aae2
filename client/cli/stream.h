/* c32ctl eval --chunk: a program over a source of any length, in constant memory. */
#pragma once

#include "client/cli/program.h"

/* Connects, runs and delivers. Gives the steps and the warnings, as JSON. */
json_t *stream_run(struct program *program, int64_t chunk_rows);
