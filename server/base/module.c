#include "server/base/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void *module_symbol(const char *module, const char *symbol, struct error *error)
{
    char program[PATH_MAX] = "", path[PATH_MAX + 64];
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) {
        error_format(error, STATUS_IO, "cannot find where c32d is installed: %m");
        return NULL;
    }
    snprintf(path, sizeof path, "%.*s/../lib/c32/%s.so", (int)(strrchr(program, '/') - program),
             program, module);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *address = handle ? dlsym(handle, symbol) : NULL;
    if (!address)
        error_format(error, access(path, F_OK) == 0 ? STATUS_UNSUPPORTED : STATUS_NOT_FOUND,
                     "the module %s.so does not load: %s", module, dlerror());
    return address;
}
