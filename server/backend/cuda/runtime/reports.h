/* Brings runs' reports back to the host. A report is a few int64 words in which kernels count
 * overflows and failed checks (REGION_REPORT in plan.h). The GPU (gpu.h) owns one `struct reports`,
 * and only its worker's thread uses it.
 *
 * Clearing and copying each report on the compute stream would put gaps of several microseconds
 * between kernels. So runs take their words from a block that is zero already, and the words of all
 * completed runs are fetched together, on a separate stream. */
#pragma once

#include "server/backend/cuda/runtime/stream.h"

enum { REPORT_BLOCK_WORDS = 1 << 17, MAX_PENDING_REPORTS = 4096 };

struct reports {
    struct cuda_stream *compute;
    CUstream stream;
    CUdeviceptr block;
    int64_t *mirror; /* a copy of the block, in pinned host memory */
    int words_taken;
    struct pending_report {
        uint64_t serial; /* the first event after its run */
        int first_word, words;
        int64_t *destination; /* NULL if the run could not be queued whole */
    } pending[MAX_PENDING_REPORTS];
    int collected, count;
};

/* On zeroed memory, which needs closing even if this fails. */
bool reports_open(struct reports *reports, struct cuda_stream *compute, struct error *error);
void reports_close(struct reports *reports);

/* Reserves words for the run that is queued next, and the caller sets the destination. When the
 * block is used up, this first waits for the compute stream to drain. NULL on failure. */
struct pending_report *reports_take(struct reports *reports, int words, struct error *error);

/* Copies to their destinations the reports of all runs that are known to be complete. */
bool reports_collect(struct reports *reports, struct error *error);
