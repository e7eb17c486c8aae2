#include "server/backends.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "server/backend/cpu/cpu.h"
#include "server/base/module.h"

typedef struct device *cuda_open(int ordinal, const struct device_options *, struct error *);
typedef void cuda_serve(int ordinal, const struct device_options *);
typedef int cuda_count(struct error *why);

/* The CUDA version that it supports, as 1000 * major + 10 * minor. */
enum { OLDEST_DRIVER = 12040 };

/* The module would fail to load too, but only with the name of a missing function. */
static bool check_driver(struct error *error)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    int (*get_version)(int *) = driver ? (int (*)(int *))dlsym(driver, "cuDriverGetVersion") : NULL;
    int version;
    if (!get_version || get_version(&version) != 0)
        return error_set(error, STATUS_UNAVAILABLE, "this machine has no NVIDIA driver");
    return version >= OLDEST_DRIVER ||
           error_set(error, STATUS_UNSUPPORTED,
                     "the NVIDIA driver is for CUDA %d.%d, and c32 needs 12.4: install driver 550 "
                     "or later",
                     version / 1000, version % 1000 / 10);
}

/* NULL on failure. */
static void *cuda_function(const char *name, struct error *error)
{
    void *function = check_driver(error) ? module_symbol("cuda", name, error) : NULL;
    if (!function && error->status == STATUS_NOT_FOUND)
        error_format(error, STATUS_UNSUPPORTED,
                     "this c32 was built without CUDA: install the toolkit, 12.4 or later, and "
                     "build it again");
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
