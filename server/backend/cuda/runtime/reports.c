#include "server/backend/cuda/runtime/reports.h"

#include <string.h>

static bool finish(struct reports *reports, CUresult queued, struct error *error)
{
    return driver_check(queued == CUDA_SUCCESS ? cuStreamSynchronize(reports->stream) : queued,
                        "fetch a run's report", error);
}

static bool reset(struct reports *reports, struct error *error)
{
    reports->collected = reports->count = reports->words_taken = 0;
    size_t bytes = REPORT_BLOCK_WORDS * sizeof(int64_t);
    return finish(reports, cuMemsetD8Async(reports->block, 0, bytes, reports->stream), error);
}

bool reports_open(struct reports *reports, struct cuda_stream *compute, struct error *error)
{
    size_t bytes = REPORT_BLOCK_WORDS * sizeof(int64_t);
    const char *doing = "set aside memory for reports";
    reports->compute = compute;
    return driver_check(cuStreamCreate(&reports->stream, CU_STREAM_NON_BLOCKING), doing, error) &&
           driver_check(cuMemAlloc(&reports->block, bytes), doing, error) &&
           driver_check(cuMemAllocHost((void **)&reports->mirror, bytes), doing, error) &&
           reset(reports, error);
}

void reports_close(struct reports *reports)
{
    if (reports->mirror)
        cuMemFreeHost(reports->mirror);
    if (reports->block)
        cuMemFree(reports->block);
    if (reports->stream)
        cuStreamDestroy(reports->stream);
}

struct pending_report *reports_take(struct reports *reports, int words, struct error *error)
{
    struct cuda_stream *compute = reports->compute;
    if (words > REPORT_BLOCK_WORDS) {
        error_format(error, STATUS_LIMIT, "a graph has too many narrowed outputs and checks");
        return NULL;
    }
    bool full =
        reports->count == MAX_PENDING_REPORTS || reports->words_taken + words > REPORT_BLOCK_WORDS;
    if (full && !(stream_record(compute, error) && stream_wait(compute, compute->recorded, error) &&
                  reports_collect(reports, error) && reset(reports, error)))
        return NULL;
    struct pending_report *report = &reports->pending[reports->count++];
    *report = (struct pending_report){compute->recorded + 1, reports->words_taken, words, NULL};
    reports->words_taken += words;
    return report;
}

bool reports_collect(struct reports *reports, struct error *error)
{
    const struct pending_report *first = &reports->pending[reports->collected], *end = first;
    while (end < reports->pending + reports->count && end->serial <= reports->compute->completed)
        end++;
    if (end == first)
        return true;
    reports->collected = (int)(end - reports->pending);
    int at = first->first_word, words = end[-1].first_word + end[-1].words - at;
    CUresult queued = cuMemcpyDtoHAsync(reports->mirror + at, reports->block + at * sizeof(int64_t),
                                        words * sizeof(int64_t), reports->stream);
    if (!finish(reports, queued, error))
        return false;
    for (; first < end; first++)
        if (first->destination)
            memcpy(first->destination, reports->mirror + first->first_word,
                   first->words * sizeof(int64_t));
    return true;
}
