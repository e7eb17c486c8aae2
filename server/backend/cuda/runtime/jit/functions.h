/* A cache of the kernels that one GPU has loaded. The cache owns each function and counts its
 * users. Any thread may call these, with the GPU's context current. */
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
    int shared_bytes; /* the most shared memory that a thread block may have */
    pthread_mutex_t lock;
    TAILQ_HEAD(function_list, function) functions; /* the most recently acquired first */
    int idle;                                      /* how many have no user */
    LIST_HEAD(, claim) claims; /* the kernels that some thread is compiling or loading */
    pthread_cond_t claim_ended;
};

bool function_cache_open(struct function_cache *cache, const char *folder, int shared_bytes,
                         struct error *error);
void function_cache_close(struct function_cache *cache);

/* Finds a kernel in memory or on disk, or else compiles it and adds one to *compiled. If another
 * thread is at that already, it waits for that one's result. NULL on failure. */
struct function *function_acquire(struct function_cache *cache, const struct source *source,
                                  int *compiled, struct error *error);
/* The two halves of function_acquire, of which the first needs no context. */
bool function_find_binary(const struct function_cache *cache, const struct source *source,
                          struct binary *binary, int *compiled, struct error *error);
struct function *function_load(struct function_cache *cache, const struct source *source,
                               const struct binary *binary, struct error *error);
/* Loads those that are not in memory yet, on several threads, so that function_acquire will find
 * them. It reports no failure, which function_acquire will meet again. */
void function_cache_preload(struct function_cache *cache, const struct source *sources, int count,
                            int *compiled);
/* Once its last launch has finished. */
void function_release(struct function_cache *cache, struct function *function);
