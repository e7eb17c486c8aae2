#include "server/backend/cuda/runtime/jit/functions.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <uv.h>

#include "server/backend/cuda/runtime/jit/disk_cache.h"
#include "server/base/machine.h"

/* Functions that no executable uses are kept up to this count. */
enum { MAX_IDLE = 512 };
/* Each compilation takes a core and some 100 MB, so all preloads share this many extra threads. */
enum { MAX_THREADS = 7 };

bool function_cache_open(struct function_cache *cache, const char *folder, int shared_bytes,
                         struct error *error)
{
    *cache = (struct function_cache){.shared_bytes = shared_bytes,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .claim_ended = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&cache->functions);
    return !folder || (cache->folder = strdup(folder)) ||
           error_set(error, STATUS_NO_MEMORY, "out of host memory");
}

static void destroy(struct function *function)
{
    if (function && function->module)
        cuModuleUnload(function->module);
    free(function);
}

void function_cache_close(struct function_cache *cache)
{
    for (struct function *function = TAILQ_FIRST(&cache->functions), *next; function;
         function = next) {
        next = TAILQ_NEXT(function, link);
        destroy(function);
    }
    free(cache->folder);
}

/* Adds a user to the function with this key. If there is none, inserts `fresh`, unless NULL. */
static struct function *take(struct function_cache *cache, XXH128_hash_t key,
                             struct function *fresh)
{
    pthread_mutex_lock(&cache->lock);
    struct function *function = TAILQ_FIRST(&cache->functions);
    while (function && !XXH128_isEqual(function->key, key))
        function = TAILQ_NEXT(function, link);
    if (function) {
        TAILQ_REMOVE(&cache->functions, function, link);
        cache->idle -= function->users == 0;
    } else {
        function = fresh;
    }
    if (function) {
        function->users++;
        TAILQ_INSERT_HEAD(&cache->functions, function, link);
    }
    pthread_mutex_unlock(&cache->lock);
    return function;
}

static bool load(const struct function_cache *cache, struct function *function,
                 const struct binary *binary, struct error *error)
{
    const char *code = binary->bytes + binary_code_offset(binary->bytes);
    int fixed = 0;
    /* A launch gets more than 48 KiB of shared memory only if the function has asked for it. */
    return driver_check(cuModuleLoadData(&function->module, code), "load a kernel", error) &&
           driver_check(cuModuleGetFunction(&function->handle, function->module, binary->bytes),
                        "find a kernel's __global__ function", error) &&
           driver_check(
               cuFuncGetAttribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function->handle),
               "inspect a kernel", error) &&
           driver_check(cuFuncSetAttribute(function->handle,
                                           CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                           cache->shared_bytes - fixed),
                        "give a kernel its shared memory", error);
}

bool function_find_binary(const struct function_cache *cache, const struct source *source,
                          struct binary *binary, int *compiled, struct error *error)
{
    /* A user's source may include files, which the key does not cover. */
    const char *folder = source->from_user ? NULL : cache->folder;
    XXH128_hash_t key = compiler_key(source);
    if (folder && disk_cache_read(folder, key, binary))
        return true;
    if (!compiler_run(source, binary, error))
        return false;
    ++*compiled;
    if (folder)
        disk_cache_write(folder, key, binary);
    return true;
}

struct function *function_load(struct function_cache *cache, const struct source *source,
                               const struct binary *binary, struct error *error)
{
    struct function *function = NULL, *fresh = calloc(1, sizeof *fresh);
    if (!fresh) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
    } else if (load(cache, fresh, binary, error)) {
        fresh->key = compiler_key(source);
        function = take(cache, fresh->key, fresh);
    }
    if (function != fresh)
        destroy(fresh);
    return function;
}

/* One thread's right to compile a kernel. It lies on that thread's stack. */
struct claim {
    XXH128_hash_t key;
    LIST_ENTRY(claim) link;
};

static bool is_claimed(const struct function_cache *cache, XXH128_hash_t key)
{
    const struct claim *claim = LIST_FIRST(&cache->claims);
    while (claim && !XXH128_isEqual(claim->key, key))
        claim = LIST_NEXT(claim, link);
    return claim != NULL;
}

static void begin_claim(struct function_cache *cache, struct claim *claim)
{
    pthread_mutex_lock(&cache->lock);
    while (is_claimed(cache, claim->key))
        pthread_cond_wait(&cache->claim_ended, &cache->lock);
    LIST_INSERT_HEAD(&cache->claims, claim, link);
    pthread_mutex_unlock(&cache->lock);
}

static void end_claim(struct function_cache *cache, struct claim *claim)
{
    pthread_mutex_lock(&cache->lock);
    LIST_REMOVE(claim, link);
    pthread_cond_broadcast(&cache->claim_ended);
    pthread_mutex_unlock(&cache->lock);
}

struct function *function_acquire(struct function_cache *cache, const struct source *source,
                                  int *compiled, struct error *error)
{
    struct claim claim = {.key = compiler_key(source)};
    begin_claim(cache, &claim);
    struct function *function = take(cache, claim.key, NULL);
    struct binary binary;
    if (!function && function_find_binary(cache, source, &binary, compiled, error)) {
        function = function_load(cache, source, &binary, error);
        free(binary.bytes);
    }
    end_claim(cache, &claim);
    return function;
}

void function_release(struct function_cache *cache, struct function *function)
{
    struct function *evicted = NULL;
    pthread_mutex_lock(&cache->lock);
    if (--function->users == 0 && ++cache->idle > MAX_IDLE) {
        evicted = TAILQ_LAST(&cache->functions, function_list);
        while (evicted->users)
            evicted = TAILQ_PREV(evicted, function_list, link);
        TAILQ_REMOVE(&cache->functions, evicted, link);
        cache->idle--;
    }
    pthread_mutex_unlock(&cache->lock);
    destroy(evicted);
}

/* ---- Preloading ---- */

struct preload {
    struct function_cache *cache;
    CUcontext context;
    struct {
        const struct source *source;
        XXH128_hash_t key;
    } missing[MAX_IDLE / 2]; /* more could evict each other before they are used */
    int count;
    atomic_int next, compiled;
    atomic_bool failed;
};

static void add_if_missing(struct preload *preload, const struct source *source)
{
    XXH128_hash_t key = compiler_key(source);
    for (int i = 0; i < preload->count; i++)
        if (XXH128_isEqual(preload->missing[i].key, key))
            return;
    struct function *function = take(preload->cache, key, NULL);
    if (function) {
        function_release(preload->cache, function);
        return;
    }
    preload->missing[preload->count].source = source;
    preload->missing[preload->count++].key = key;
}

static void *load_missing(void *argument)
{
    struct preload *preload = argument;
    cuCtxSetCurrent(preload->context);
    int compiled = 0;
    for (int i; !preload->failed && (i = preload->next++) < preload->count;) {
        struct error ignored;
        struct function *function =
            function_acquire(preload->cache, preload->missing[i].source, &compiled, &ignored);
        if (function)
            function_release(preload->cache, function);
        else
            preload->failed = true;
    }
    preload->compiled += compiled;
    return NULL;
}

void function_cache_preload(struct function_cache *cache, const struct source *sources, int count,
                            int *compiled)
{
    struct preload preload = {.cache = cache};
    for (int i = 0; i < count && preload.count < MAX_IDLE / 2; i++)
        add_if_missing(&preload, &sources[i]);
    if (preload.count < 2 || cuCtxGetCurrent(&preload.context) != CUDA_SUCCESS)
        return;

    static atomic_int all_threads;
    int spare_cores = machine_cores() - 1, started = 0;
    int allowed = spare_cores < MAX_THREADS ? spare_cores : MAX_THREADS;
    pthread_t threads[MAX_THREADS];
    for (; started < preload.count - 1 && started < allowed; started++) {
        if (++all_threads > allowed ||
            pthread_create(&threads[started], NULL, load_missing, &preload)) {
            all_threads--;
            break;
        }
    }
    load_missing(&preload);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    all_threads -= started;
    *compiled += preload.compiled;
}
