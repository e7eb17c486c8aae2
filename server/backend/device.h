/* A device: somewhere to keep arrays and run plans. This is all that a back end provides.
 *
 * Work is queued on a stream and runs in order there, while streams overlap. Nothing orders two
 * streams but events, and memory must stay allocated until the work that uses it is done. A back
 * end may finish the work before it returns, as the CPU does.
 *
 * STATUS_DEVICE_LOST from any function means that the device is gone for good. */
#pragma once

#include <stdatomic.h>

#include "server/compiler/plan/plan.h"

enum stream { STREAM_COMPUTE, STREAM_UPLOAD, STREAM_DOWNLOAD, STREAM_COUNT };

/* A point on a stream. Serials rise, and 0 has always been passed. It needs no freeing. */
struct event {
    enum stream stream;
    uint64_t serial;
};

/* A plan made ready for one device. Back ends extend it. */
struct executable {
    const struct plan *plan;
    size_t scratch_bytes; /* what a run needs: the plan's, plus the libraries' workspace */
    size_t held_bytes;    /* device memory that it holds itself */
    size_t host_bytes;    /* and host memory, for a cache to count */
    int compiled;         /* how many of its kernels were in no cache */
};

struct run {
    void *const *inputs; /* as program.inputs; NULL where that is no array */
    void *const *outputs;
    void *scratch;
    const union number
        *scalars;    /* by slot (program/scalars.h). They are read before `run` returns. */
    int64_t *report; /* host memory for plan.report_words; filled when the run's event is passed */
    const atomic_bool *cancelled; /* may be NULL. The CPU stops early, with STATUS_CANCELLED. */
};

struct device;

struct device_ops {
    /* ---- From any thread, several at once ---- */

    /* Compiles, and so may take seconds. The plan must outlive the executable. */
    struct executable *(*load)(struct device *, const struct plan *, struct error *);
    /* Whether a client's kernel compiles. The error has the compiler's words. */
    bool (*check_kernel)(struct device *, const struct user_kernel *, struct error *);

    /* ---- From the device's one worker thread ---- */

    void (*unload)(struct device *, struct executable *);

    /* Aligned to ARRAY_ALIGNMENT, not cleared, and slow: callers keep a pool. */
    void *(*allocate)(struct device *, size_t bytes, struct error *);
    void (*release)(struct device *, void *memory, size_t bytes);
    /* Makes transfers to and from this host memory fast and asynchronous. */
    bool (*pin)(struct device *, void *host, size_t bytes, struct error *);
    void (*unpin)(struct device *, void *host);

    /* On STREAM_COMPUTE. */
    bool (*run)(struct device *, struct executable *, const struct run *, struct error *);
    /* Host memory must stay as it is until a later event on the stream has been passed. */
    bool (*upload)(struct device *, enum stream, void *to, const void *host, size_t,
                   struct error *);
    bool (*download)(struct device *, enum stream, void *host, const void *from, size_t,
                     struct error *);
    /* From this device, or from another with the same ops (peer to peer where possible). */
    bool (*copy)(struct device *, enum stream, void *to, const void *from, size_t, struct error *);

    /* Marks the end of what has been queued on the stream. */
    bool (*record_event)(struct device *, enum stream, struct event *, struct error *);
    /* Sets *passed, without waiting. */
    bool (*query_event)(struct device *, struct event, bool *passed, struct error *);

    /* From any thread, once the worker has stopped. */
    void (*close)(struct device *);
};

/* Back ends extend it. These fields never change. */
struct device {
    const struct device_ops *ops;
    struct target target;
    char name[24];    /* "cpu", "cuda:0" */
    char model[96];   /* "NVIDIA H100 80GB HBM3" */
    size_t capacity;  /* bytes that were free when it was opened */
    bool host_memory; /* its memory can be read and written as any other */
};

struct device_options {
    const char *cache_dir; /* for compiled kernels; NULL keeps them in memory only */
    int threads;           /* of a CPU device; 0 for every core */
};
