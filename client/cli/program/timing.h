/* Gives each target the sample rate, the centre frequency and the SigMF origins of its result.
 * The server derives from the program's ops which source samples each result sample corresponds
 * to (Timing in c32.proto). Used on the main thread; what it allocates belongs to the session. */
#pragma once

#include "client/cli/program/program.h"

/* Whether a source has such metadata, and a file could take it. */
bool timing_is_wanted(const struct program *program);

/* Explains the job, which has every input bound and is of no further use, and fills each target's
 * `metadata`. If `streaming`, the job is the first step of several. */
c32_status timing_derive(const struct program *program, c32_job *job, bool streaming);
