/* The report words of runs that are under way. For the worker thread alone.
 *
 * Clearing and copying them on the compute stream would put gaps of several microseconds between
 * kernels. So runs take their words from a block that is zero already, and the words of all that
 * have finished are fetched together, on a stream of their own. */
#pragma once

#include "server/backend/cuda/runtime/stream.h"

enum { REPORT_BLOCK_WORDS = 1 << 17, MAX_PENDING_REPORTS = 4096 };

struct reports {
    struct cuda_stream *compute;
    CUstream stream;
    CUdeviceptr block;
    int64_t *mirror; /* pinned */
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

/* Words for the run that is queued next. The caller sets the destination. NULL on failure. */
struct pending_report *reports_take(struct reports *reports, int words, struct error *error);

/* Delivers the reports of the runs before the compute stream's last passed event. */
bool reports_collect(struct reports *reports, struct error *error);
