#include "server/devices.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/backends.h"
#include "server/base/log.h"

static void choose_devices(struct string_list *names)
{
    struct error why;
    int gpus = device_count_gpus(&why);
    for (names->count = 0; names->count < gpus && names->count < MAX_DEVICES; names->count++)
        snprintf(names->items[names->count], sizeof *names->items, "cuda:%d", names->count);
    if (gpus > 0)
        return;
    log_event(LOG_INFO, 0, "using the CPU, as there is no GPU: %s", why.text);
    snprintf(names->items[names->count++], sizeof *names->items, "cpu");
}

static bool make_directories(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
    return access(path, W_OK) == 0;
}

/* The directory for compiled kernels, or NULL for no cache on disk. The string is static, so back
 * ends may keep the pointer. */
static const char *cache_directory(const char *given)
{
    static char path[PATH_MAX];
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (given && strcmp(given, "none") == 0)
        return NULL;
    if (given)
        snprintf(path, sizeof path, "%s", given);
    else if (base && base[0] == '/')
        snprintf(path, sizeof path, "%s/c32", base);
    else if (home && home[0] == '/')
        snprintf(path, sizeof path, "%s/.cache/c32", home);
    else
        return NULL;
    if (make_directories(path))
        return path;
    log_event(LOG_WARNING, 0, "compiled kernels will not outlast the daemon: %s: %m", path);
    return NULL;
}

bool devices_start(struct scheduler *scheduler, const struct options *options,
                   struct mailbox *mailbox, struct error *error)
{
    struct string_list names = options->devices;
    if (!names.count || (names.count == 1 && strcmp(names.items[0], "auto") == 0))
        choose_devices(&names);
    bool any_gpu = false;
    for (int i = 0; i < names.count; i++)
        any_gpu |= strcmp(names.items[i], "cpu") != 0;
    struct device_options settings = {any_gpu ? cache_directory(options->cache_dir) : NULL,
                                      options->threads};

    struct device *devices[MAX_DEVICES];
    for (int i = 0; i < names.count; i++) {
        if ((devices[i] = device_open(names.items[i], &settings, error)))
            continue;
        error_prefix(error, "cannot open device '%s'", names.items[i]);
        while (i--)
            devices[i]->ops->close(devices[i]);
        return false;
    }
    return scheduler_start(scheduler, devices, names.count, options->memory, mailbox, error);
}
