#include "server/backend/cuda/runtime/libraries/loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { OLDEST_CUDA = 12, OLDEST_CUDA_MINOR = 4, NEWEST_CUDA = 13 };

/* The argument is expanded first, since cuBLAS's header renames some functions with macros. */
#define TEXT(token) #token
#define NAME_OF(function) TEXT(function),

struct nvrtc_table nvrtc;
struct cufft_table cufft;
struct cublas_table cublas;
struct cusolver_table cusolverDn;

static int cuda_major; /* of the NVRTC that is loaded */

struct library {
    const char *name, *stem;
    int version_lag; /* how far the number in its file's name is behind CUDA's */
    void *table;
    const char *const *functions; /* in the order of the table, and then NULL */
    pthread_mutex_t lock;
    bool loaded;
};

/* dlopen looks in NVIDIA's wheels, in the build's toolkit, and then on the loader's path. */
static bool fill_table(const struct library *library, int major)
{
    char file[32];
    snprintf(file, sizeof file, "lib%s.so.%d", library->stem, major - library->version_lag);
    void *handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    bool found = handle != NULL;
    for (size_t i = 0; found && library->functions[i]; i++) {
        void *function = dlsym(handle, library->functions[i]);
        memcpy((char *)library->table + i * sizeof function, &function, sizeof function);
        found = function || strstr(library->functions[i], "Xgeev"); /* optional: see loader.h */
    }
    return found;
}

static bool refuse(const struct library *library, int major, const char *why, struct error *error)
{
    return error_set(error, STATUS_UNSUPPORTED,
                     "%s of CUDA %d is needed (%s): run pip install 'c32[cuda%d]', or install "
                     "that toolkit",
                     library->name, major, why, major);
}

static bool load(struct library *library, struct error *error)
{
    pthread_mutex_lock(&library->lock);
    bool loaded = library->loaded = library->loaded || fill_table(library, cuda_major);
    pthread_mutex_unlock(&library->lock);
    return loaded || refuse(library, cuda_major, dlerror(), error);
}

/* NVRTC opens libnvrtc-builtins by name at its first compile, and in some of NVIDIA's wheels it
 * does not search its own folder. So it is loaded here first. If it is absent, the compile says so.
 */
static void load_builtins(int major, int minor)
{
    char file[48];
    snprintf(file, sizeof file, "libnvrtc-builtins.so.%d.%d", major, minor);
    dlopen(file, RTLD_LAZY | RTLD_LOCAL);
}

/* Only a process's main thread opens GPUs, so this needs no lock. */
bool nvrtc_load(int driver_major, struct error *error)
{
    static const char *const functions[] = {NVRTC_FUNCTIONS(NAME_OF) NULL};
    static const struct library library = {"NVRTC", "nvrtc", 0, &nvrtc, functions, .loaded = false};
    int newest = driver_major < NEWEST_CUDA ? driver_major : NEWEST_CUDA;
    const char *why = "none that this driver can run is installed";
    for (int major = newest, minor = 0; major >= OLDEST_CUDA && !cuda_major; major--) {
        if (!fill_table(&library, major))
            continue;
        nvrtc.nvrtcVersion(&(int){0}, &minor);
        if (major > OLDEST_CUDA || minor >= OLDEST_CUDA_MINOR) {
            cuda_major = major;
            load_builtins(major, minor);
        } else {
            why = "the one that is installed is older than 12.4";
        }
    }
    return cuda_major || refuse(&library, newest, why, error);
}

bool cufft_load(struct error *error)
{
    static const char *const functions[] = {CUFFT_FUNCTIONS(NAME_OF) NULL};
    static struct library library = {"cuFFT", "cufft",   1,
                                     &cufft,  functions, .lock = PTHREAD_MUTEX_INITIALIZER};
    return load(&library, error);
}

bool cublas_load(struct error *error)
{
    static const char *const functions[] = {CUBLAS_FUNCTIONS(NAME_OF) NULL};
    static struct library library = {"cuBLAS", "cublas",  0,
                                     &cublas,  functions, .lock = PTHREAD_MUTEX_INITIALIZER};
    return load(&library, error);
}

bool cusolver_load(struct error *error)
{
    static const char *const functions[] = {CUSOLVER_FUNCTIONS(NAME_OF) NULL};
    static struct library library = {"cuSOLVER",  "cusolver", 1,
                                     &cusolverDn, functions,  .lock = PTHREAD_MUTEX_INITIALIZER};
    return cublas_load(error) && load(&library, error); /* which depends on cuBLAS */
}
