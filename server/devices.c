#include "server/devices.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/backends.h"
#include "server/base/log.h"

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

struct opening {
    struct scheduler *scheduler;
    const struct options *options;
    struct device *devices[MAX_DEVICES];
    int count;
};

static void add_notice(struct scheduler *scheduler, enum log_level level,
                       const struct error *notice)
{
    log_event(level, 0, "%s", notice->text);
    if (scheduler->notice_count < 2 * MAX_DEVICES)
        scheduler->notices[scheduler->notice_count++] = *notice;
}

static bool open_device(struct opening *opening, const char *name, struct error *error)
{
    const struct options *options = opening->options;
    struct device_options settings = {
        strcmp(name, "cpu") == 0 ? NULL : cache_directory(options->cache_dir), options->threads};
    struct device *device = device_open(name, &settings, error);
    if (!device) {
        error_prefix(error, "cannot open device '%s'", name);
        return false;
    }
    opening->devices[opening->count++] = device;
    if (device->limitation) {
        struct error notice;
        error_format(&notice, STATUS_UNSUPPORTED, "%s %s", name, device->limitation);
        add_notice(opening->scheduler, LOG_WARNING, &notice);
    }
    return true;
}

/* Every GPU that can be used, or else the CPU. A GPU that is there but unusable is logged as an
 * error, which a client's private daemon shows too. */
static bool open_automatically(struct opening *opening, struct error *error)
{
    struct error why;
    int gpus = device_count_gpus(&why);
    if (gpus == 0) {
        bool has_none = why.status == STATUS_UNAVAILABLE;
        error_prefix(&why, "using the CPU");
        add_notice(opening->scheduler, has_none ? LOG_INFO : LOG_ERROR, &why);
    }
    for (int gpu = 0; gpu < gpus && opening->count < MAX_DEVICES; gpu++) {
        char name[sizeof opening->devices[0]->name];
        snprintf(name, sizeof name, "cuda:%d", gpu);
        if (!open_device(opening, name, &why))
            add_notice(opening->scheduler, gpus == 1 ? LOG_ERROR : LOG_WARNING, &why);
    }
    return opening->count || open_device(opening, "cpu", error);
}

static bool open_listed(struct opening *opening, const struct string_list *names,
                        struct error *error)
{
    for (int i = 0; i < names->count; i++) {
        if (open_device(opening, names->items[i], error))
            continue;
        while (i--)
            opening->devices[i]->ops->close(opening->devices[i]);
        return false;
    }
    return true;
}

bool devices_start(struct scheduler *scheduler, const struct options *options,
                   struct mailbox *mailbox, struct error *error)
{
    const struct string_list *names = &options->devices;
    struct opening opening = {.scheduler = scheduler, .options = options};
    bool is_auto = !names->count || (names->count == 1 && strcmp(names->items[0], "auto") == 0);
    if (!(is_auto ? open_automatically(&opening, error) : open_listed(&opening, names, error)))
        return false;
    return scheduler_start(scheduler, opening.devices, opening.count, options->memory, mailbox,
                           error);
}
