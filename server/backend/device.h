/* The interface of a back end. A device keeps arrays in its memory and runs plans on them.
 *
 * The model is CUDA's. Work is queued on a stream and runs in order there, while different streams
 * may overlap. An event tells when a stream's earlier work has completed, and until then the caller
 * must keep all memory that the work uses. A back end may finish the work before it returns, as the
 * CPU does.
 *
 * Each device is owned by one worker (server/runtime), and is used on that worker's thread except
 * where noted. STATUS_DEVICE_LOST from any function means that the device is gone for good. */
#pragma once

#include <stdatomic.h>

#include "server/backend/buffer.h"
#include "server/compiler/plan/cost.h"

enum { GPU_ID_BYTES = 16, IPC_HANDLE_BYTES = 64 };

enum stream { STREAM_COMPUTE, STREAM_UPLOAD, STREAM_DOWNLOAD, STREAM_COUNT };

/* A point in a stream's work. It is a plain value that stays valid and needs no freeing. Serials
 * rise along a stream, and serial 0 is always complete. */
struct event {
    enum stream stream;
    uint64_t serial;
};

/* A plan that is compiled and loaded on one device. Back ends extend it. */
struct executable {
    const struct plan *plan;
    size_t scratch_bytes; /* what a run needs: the plan's scratch plus the libraries' workspace */
    size_t held_bytes;    /* device memory that it owns, such as tables */
    size_t host_bytes;    /* host memory that it owns */
    int compiled;         /* how many of its kernels had to be compiled, being in no cache */
};

/* The arguments of one run. Buffers start at a multiple of ARRAY_ALIGNMENT, and an array's has at
 * least array_memory_bytes. The struct and its lists are read before `run` returns. */
struct run_arguments {
    const struct device_buffer *inputs; /* as program.inputs; zeroed where that is no array */
    const struct device_buffer *outputs;
    struct device_buffer scratch;
    const union number *scalars; /* by slot: see program/scalars.h */
    int64_t *report; /* host memory for plan.report_words, valid once a later event completes */
    /* May be NULL. The CPU and side devices stop early, with STATUS_CANCELLED. */
    const atomic_bool *cancelled;
};

/* All the buffers of a run, for a side device to replace. */
struct side_buffers {
    struct device_buffer *inputs, *outputs, *scratch;
    int input_count, output_count;
};

/* A function that fails fills the error, and returns false, NULL or -1. */
struct device_ops {
    /* ---- Executables ---- */

    /* From any thread, several at once. It compiles, and so may take seconds. The plan must
     * outlive the executable. */
    struct executable *(*load)(struct device *, const struct plan *, struct error *);
    /* From any thread: whether a client's kernel compiles. The error has the compiler's log. */
    bool (*check_kernel)(struct device *, const struct user_kernel *, struct error *);
    void (*unload)(struct device *, struct executable *);

    /* ---- Memory. Allocating is slow, so callers keep a pool. ---- */

    /* The contents are undefined. */
    struct device_memory *(*allocate)(struct device *, size_t bytes, struct error *);
    /* Maps another process's allocation of `bytes`: one from cuMemCreate on a GPU, and a sealed
     * memfd on the CPU. The caller keeps the descriptor, and may close it at once. A write through
     * a mapping that is not `writable` is a fault. */
    struct device_memory *(*import_memory)(struct device *, int fd, size_t bytes, bool writable,
                                           struct error *);
    /* Maps the whole of another process's ordinary allocation, by its CUDA IPC handle. NULL on a
     * device with host_memory. */
    struct device_memory *(*open_ipc_memory)(struct device *,
                                             const uint8_t handle[IPC_HANDLE_BYTES],
                                             struct error *);
    /* Frees an allocation of any kind. */
    void (*release)(struct device *, struct device_memory *);
    /* Page-locks host memory, which makes transfers to and from it fast and asynchronous. */
    bool (*pin)(struct device *, void *host, size_t bytes, struct error *);
    void (*unpin)(struct device *, void *host);

    /* ---- Queuing work ---- */

    /* On STREAM_COMPUTE. */
    bool (*run)(struct device *, struct executable *, const struct run_arguments *, struct error *);
    /* These move the whole buffer. Leave the host memory alone until a later event completes. */
    bool (*upload)(struct device *, enum stream, struct device_buffer to, const void *host,
                   struct error *);
    bool (*download)(struct device *, enum stream, void *host, struct device_buffer from,
                     struct error *);
    /* Between buffers of one size. `from` is on this device or on another with the same ops, and
     * is then copied peer to peer where possible. */
    bool (*copy)(struct device *, enum stream, struct device_buffer to, struct device_buffer from,
                 struct error *);

    /* ---- Events ---- */

    /* Gives an event that completes once all that is now queued on the stream has. */
    bool (*record_event)(struct device *, enum stream, struct event *, struct error *);
    /* Sets *complete, without waiting. */
    bool (*query_event)(struct device *, struct event, bool *complete, struct error *);
    /* Blocks the calling thread until the event is complete. */
    bool (*wait_event)(struct device *, struct event, struct error *);

    /* ---- Side devices ----
     *
     * A side device runs its parent's executables beside the parent's streams, so that a long run
     * holds up no others. It has only `run`, `copy`, `download` and `close`, and may have `stage`
     * and `unstage`. One thread at a time uses it, and all its work is done before a call returns.
     */

    /* From any thread. Optional. It returns quickly, and may go on starting in the background. */
    struct device *(*open_side)(struct device *, struct error *);

    /* Replaces the buffers by the side device's own, and copies the inputs there. On failure they
     * stay as they were. */
    bool (*stage)(struct device *, struct side_buffers, const atomic_bool *cancelled,
                  struct error *);

    /* After `stage`, once the outputs have been copied back or the run has failed. False if the
     * device is of no further use. */
    bool (*unstage)(struct device *);

    /* From any thread, once nothing else uses the device and its memory has been released. */
    void (*close)(struct device *);
};

/* Back ends extend it. These fields never change, and any thread may read them. */
struct device {
    const struct device_ops *ops;
    struct target target;
    char name[24];                /* "cpu", "cuda:0" */
    char model[96];               /* "NVIDIA H100 80GB HBM3" */
    size_t capacity;              /* bytes of its own memory that were free when it was opened */
    bool shares_host_memory;      /* it has none of its own, as a Jetson's GPU has not */
    bool host_memory;             /* its memory is ordinary host memory: see buffer_host_pointer */
    uint8_t gpu_id[GPU_ID_BYTES]; /* the UUID, by which another process finds the same GPU */
    const char *limitation;       /* NULL, or what it cannot do, as in "cannot run ..." */
    struct device_speed speed;
    double long_microseconds;         /* a run that takes longer should go to a side device */
    struct arena_budget *plan_memory; /* NULL, or set by its user: what executables count against */
};

struct device_options {
    const char *cache_dir; /* for compiled kernels; NULL keeps them in memory only */
    int threads;           /* of a CPU device; 0 for every core */
};

/* A buffer of a device with host_memory, as the host side of another device's transfer. */
static inline void *buffer_host_pointer(struct device_buffer buffer)
{
    assert(buffer.memory->device->host_memory);
    return buffer_address(buffer);
}
