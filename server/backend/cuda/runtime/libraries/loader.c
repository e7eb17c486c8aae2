#include "server/backend/cuda/runtime/libraries/loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

/* The argument is expanded first, since cuBLAS's header renames some functions with macros. */
#define TEXT(token) #token
#define TEXT_OF(macro) TEXT(macro)
#define NAME_OF(function) TEXT(function),

struct cufft_table cufft;
struct cublas_table cublas;
struct cusolver_table cusolverDn;

struct library {
    const char *name, *file;
    void *table;
    const char *const *functions; /* in the order of the table, and then NULL */
    pthread_mutex_t lock;
    bool loaded;
};

/* dlopen looks where the module's own libraries are found. */
static bool fill_table(const struct library *library, struct error *error)
{
    void *handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
    bool found = handle != NULL;
    for (size_t i = 0; found && library->functions[i]; i++) {
        void *function = dlsym(handle, library->functions[i]);
        memcpy((char *)library->table + i * sizeof function, &function, sizeof function);
        found = function != NULL;
    }
    return found || error_set(error, STATUS_UNSUPPORTED, "this needs %s, which does not load: %s",
                              library->name, dlerror());
}

static bool load(struct library *library, struct error *error)
{
    pthread_mutex_lock(&library->lock);
    bool loaded = library->loaded = library->loaded || fill_table(library, error);
    pthread_mutex_unlock(&library->lock);
    return loaded;
}

bool cufft_load(struct error *error)
{
    static const char *const functions[] = {CUFFT_FUNCTIONS(NAME_OF) NULL};
    static struct library library = {"cuFFT", "libcufft.so." TEXT_OF(CUFFT_VER_MAJOR), &cufft,
                                     functions, .lock = PTHREAD_MUTEX_INITIALIZER};
    return load(&library, error);
}

bool cublas_load(struct error *error)
{
    static const char *const functions[] = {CUBLAS_FUNCTIONS(NAME_OF) NULL};
    static struct library library = {"cuBLAS", "libcublas.so." TEXT_OF(CUBLAS_VER_MAJOR), &cublas,
                                     functions, .lock = PTHREAD_MUTEX_INITIALIZER};
    return load(&library, error);
}

bool cusolver_load(struct error *error)
{
    static const char *const functions[] = {CUSOLVER_FUNCTIONS(NAME_OF) NULL};
    static struct library library = {"cuSOLVER", "libcusolver.so." TEXT_OF(CUSOLVER_VER_MAJOR),
                                     &cusolverDn, functions, .lock = PTHREAD_MUTEX_INITIALIZER};
    return cublas_load(error) && load(&library, error); /* which depends on cuBLAS */
}
