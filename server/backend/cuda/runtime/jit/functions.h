/* The kernels that one device has loaded. Any thread may call these, with its context current. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "server/backend/cuda/runtime/driver.h"
#include "server/backend/cuda/runtime/jit/compiler.h"

struct function {
    CUfunction handle;
    /* The rest is the cache's own. */
    CUmodule module;
    XXH128_hash_t key;
    int users;
    TAILQ_ENTRY(function) link;
};

struct function_cache {
    char *folder;     /* of the disk cache, or NULL */
    int shared_bytes; /* the most that a block may have */
    pthread_mutex_t lock;
    TAILQ_HEAD(function_list, function) functions; /* the most recently wanted first */
    int idle;
};

bool function_cache_open(struct function_cache *cache, const char *folder, int shared_bytes,
                         struct error *error);
void function_cache_close(struct function_cache *cache);

/* From memory, from disk or from the compiler, which adds one to *compiled. NULL on failure. */
struct function *function_acquire(struct function_cache *cache, const struct source *source,
                                  int *compiled, struct error *error);
/* Once its last launch has finished. */
void function_release(struct function_cache *cache, struct function *function);
