#include "server/backends.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/backend/cpu/cpu.h"

typedef struct device *cuda_open(int ordinal, const struct device_options *, struct error *);
typedef void cuda_serve(int ordinal, const struct device_options *);
typedef int cuda_count(struct error *why);

/* NULL on failure. The module is never unloaded, as the driver does not survive that. */
static void *cuda_function(const char *name, struct error *error)
{
    char program[PATH_MAX] = "", path[PATH_MAX + 32];
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) {
        error_format(error, STATUS_IO, "cannot find where c32d is installed: %m");
        return NULL;
    }
    snprintf(path, sizeof path, "%.*s/../lib/c32/cuda.so", (int)(strrchr(program, '/') - program),
             program);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *function = module ? dlsym(module, name) : NULL;
    if (!function)
        error_format(error, STATUS_UNSUPPORTED, "the CUDA module does not load: %s", dlerror());
    return function;
}

static bool parse_gpu_name(const char *name, int *ordinal, struct error *error)
{
    const char *number = strncmp(name, "cuda:", strlen("cuda:")) == 0 ? name + strlen("cuda:") : "";
    size_t digits = strspn(number, "0123456789");
    *ordinal = (int)strtol(number, NULL, 10);
    return (digits && digits <= 4 && !number[digits]) ||
           error_set(error, STATUS_INVALID, "a device is cpu or cuda:N");
}

struct device *device_open(const char *name, const struct device_options *options,
                           struct error *error)
{
    if (strcmp(name, "cpu") == 0)
        return cpu_open(options, error);
    int ordinal;
    if (!parse_gpu_name(name, &ordinal, error))
        return NULL;
    cuda_open *open = (cuda_open *)cuda_function("c32_cuda_open", error);
    return open ? open(ordinal, options, error) : NULL;
}

void device_serve_as_helper(const char *name, const struct device_options *options)
{
    int ordinal;
    struct error error;
    cuda_serve *serve = parse_gpu_name(name, &ordinal, &error)
                            ? (cuda_serve *)cuda_function("c32_cuda_serve", &error)
                            : NULL;
    if (serve)
        serve(ordinal, options);
    else
        fprintf(stderr, "c32d helper: %s\n", error.text);
}

int device_count_gpus(struct error *why)
{
    cuda_count *count = (cuda_count *)cuda_function("c32_cuda_count", why);
    return count ? count(why) : 0;
}
