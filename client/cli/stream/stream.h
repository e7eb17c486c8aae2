/* c32ctl eval --chunk: runs a program over a source of any length, in constant memory. Each
 * chunk is one step. Called on the main thread, which starts and joins a reader thread and a
 * writer thread. The caller keeps the program. */
#pragma once

#include "client/cli/program/program.h"

/* Connects to the server, runs every chunk, and writes the results to the targets. */
struct run_summary stream_run(struct program *program);
