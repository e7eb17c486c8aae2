#include "server/backend/cuda/runtime/libraries/cufft.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "server/backend/cuda/runtime/driver.h"
#include "server/backend/cuda/runtime/libraries/loader.h"

/* Plans that nobody uses still hold their tables on the device, which for an awkward length are
 * several times one row. So both their number and their lengths are bounded. */
enum { IDLE_PLANS = 32, IDLE_LENGTH = 1 << 22 };

struct cufft_plan {
    int64_t outer, length, inner;
    enum dtype dtype;
    cufftHandle handle;
    size_t workspace_bytes;
    int users;
    TAILQ_ENTRY(cufft_plan) link;
};

TAILQ_HEAD(plan_list, cufft_plan);

struct cufft_cache {
    pthread_mutex_t lock;   /* never held across a call to cuFFT, which may take seconds */
    struct plan_list plans; /* the most recently released first */
};

static bool succeeded(cufftResult result, const struct cufft_plan *plan, const char *doing,
                      struct error *error)
{
    if (result == CUFFT_SUCCESS)
        return true;
    bool full = result == CUFFT_ALLOC_FAILED;
    return error_set(error, full ? STATUS_NO_MEMORY : STATUS_INTERNAL,
                     "cuFFT could not %s %" PRId64 " transforms of length %" PRId64 ": %s (%d)",
                     doing, plan->outer * plan->inner, plan->length,
                     full ? "out of memory" : "error", (int)result);
}

static void plan_destroy(struct cufft_plan *plan)
{
    cufft.cufftDestroy(plan->handle);
    free(plan);
}

static cufftResult plan_describe(struct cufft_plan *plan)
{
    long long length = plan->length, stride = plan->inner, batch = plan->outer * plan->inner;
    long long distance = stride == 1 ? length : 1;
    cufftType type = plan->dtype == DTYPE_COMPLEX64 ? CUFFT_C2C : CUFFT_Z2Z;
    cufftResult result = cufft.cufftSetAutoAllocation(plan->handle, 0);
    if (result != CUFFT_SUCCESS)
        return result;
    return cufft.cufftMakePlanMany64(plan->handle, 1, &length, &length, stride, distance, &length,
                                     stride, distance, type, batch, &plan->workspace_bytes);
}

static struct cufft_plan *plan_make(const struct cufft_plan *wanted, struct error *error)
{
    struct cufft_plan *plan = malloc(sizeof *plan);
    if (!plan) {
        error_format(error, STATUS_NO_MEMORY, "no memory for a cuFFT plan");
        return NULL;
    }
    *plan = *wanted;
    if (!succeeded(cufft.cufftCreate(&plan->handle), plan, "plan", error)) {
        free(plan);
        return NULL;
    }
    if (!succeeded(plan_describe(plan), plan, "plan", error)) {
        plan_destroy(plan);
        return NULL;
    }
    return plan;
}

/* Destroys the idle plans beyond the most recent `count`, and beyond a total of IDLE_LENGTH. */
static void trim(struct cufft_cache *cache, int count)
{
    struct plan_list evicted = TAILQ_HEAD_INITIALIZER(evicted);
    int64_t length = IDLE_LENGTH;
    pthread_mutex_lock(&cache->lock);
    for (struct cufft_plan *plan = TAILQ_FIRST(&cache->plans), *next; plan; plan = next) {
        next = TAILQ_NEXT(plan, link);
        if (plan->users)
            continue;
        if (count > 0 && plan->length <= length) {
            count--;
            length -= plan->length;
        } else {
            TAILQ_REMOVE(&cache->plans, plan, link);
            TAILQ_INSERT_TAIL(&evicted, plan, link);
        }
    }
    pthread_mutex_unlock(&cache->lock);
    for (struct cufft_plan *plan = TAILQ_FIRST(&evicted), *next; plan; plan = next) {
        next = TAILQ_NEXT(plan, link);
        plan_destroy(plan);
    }
}

struct cufft_cache *cufft_cache_open(struct error *error)
{
    struct cufft_cache *cache = malloc(sizeof *cache);
    if (!cache) {
        error_format(error, STATUS_NO_MEMORY, "no memory for the cuFFT plan cache");
        return NULL;
    }
    pthread_mutex_init(&cache->lock, NULL);
    TAILQ_INIT(&cache->plans);
    return cache;
}

void cufft_cache_close(struct cufft_cache *cache)
{
    if (!cache)
        return;
    trim(cache, 0);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static struct cufft_plan *find_and_retain(struct cufft_cache *cache,
                                          const struct cufft_plan *wanted)
{
    struct cufft_plan *plan;
    pthread_mutex_lock(&cache->lock);
    for (plan = TAILQ_FIRST(&cache->plans); plan; plan = TAILQ_NEXT(plan, link)) {
        if (plan->outer == wanted->outer && plan->length == wanted->length &&
            plan->inner == wanted->inner && plan->dtype == wanted->dtype) {
            plan->users++;
            break;
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return plan;
}

struct cufft_plan *cufft_acquire(struct cufft_cache *cache, const struct library_fft *fft,
                                 enum dtype dtype, struct error *error)
{
    const struct cufft_plan wanted = {.outer = fft->outer,
                                      .length = fft->length,
                                      .inner = fft->inner,
                                      .dtype = dtype,
                                      .users = 1};
    struct cufft_plan *plan = find_and_retain(cache, &wanted);
    if (plan || !cufft_load(error))
        return plan;
    /* Two threads may each make the same plan. The duplicate is evicted in time. */
    plan = plan_make(&wanted, error);
    if (!plan) {
        trim(cache, 0);
        plan = plan_make(&wanted, error);
    }
    if (plan) {
        pthread_mutex_lock(&cache->lock);
        TAILQ_INSERT_HEAD(&cache->plans, plan, link);
        pthread_mutex_unlock(&cache->lock);
    }
    return plan;
}

void cufft_release(struct cufft_cache *cache, struct cufft_plan *plan)
{
    pthread_mutex_lock(&cache->lock);
    plan->users--;
    TAILQ_REMOVE(&cache->plans, plan, link);
    TAILQ_INSERT_HEAD(&cache->plans, plan, link);
    pthread_mutex_unlock(&cache->lock);
    trim(cache, IDLE_PLANS);
}

size_t cufft_workspace_bytes(const struct cufft_plan *plan)
{
    return plan->workspace_bytes;
}

bool cufft_run(struct cufft_plan *plan, bool inverse, CUdeviceptr input, CUdeviceptr output,
               CUdeviceptr workspace, CUstream stream, struct error *error)
{
    cufftResult result = cufft.cufftSetStream(plan->handle, stream);
    if (result == CUFFT_SUCCESS && plan->workspace_bytes)
        result = cufft.cufftSetWorkArea(plan->handle, driver_pointer(workspace));
    if (result == CUFFT_SUCCESS)
        result = cufft.cufftXtExec(plan->handle, driver_pointer(input), driver_pointer(output),
                                   inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
    return succeeded(result, plan, "run", error);
}
