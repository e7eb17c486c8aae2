#include "client/cli/formats/core/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

const void *module_symbol(const struct location *location, const char *module, const char *symbol)
{
    char program[PATH_MAX] = "", path[PATH_MAX + 32];
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) {
        location_say(location, "cannot find where c32ctl is installed: %m");
        return NULL;
    }
    *strrchr(program, '/') = '\0';
    snprintf(path, sizeof path, "%s/../lib/c32/%s.so", program, module);
    if (access(path, F_OK) != 0) {
        location_say(location, "this c32ctl was built without the library for %s: there is no %s",
                     module, path);
        return NULL;
    }
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL),
         *found = handle ? dlsym(handle, symbol) : NULL;
    if (!found)
        location_say(location, "the %s module does not load: %s", module, dlerror());
    return found;
}
