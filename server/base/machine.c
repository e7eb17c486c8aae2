#include "server/base/machine.h"

#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

static int cores;
static size_t memory;

static double read_limit(const char *path)
{
    char line[64] = "", *rest;
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    bool has_line = fgets(line, sizeof line, file);
    fclose(file);
    double quota = strtod(line, &rest), period = strtod(rest, NULL); /* "max" reads as 0 */
    return has_line && quota > 0 ? quota / (period > 0 ? period : 1) : INFINITY;
}

double cgroup_limit(const char *root, const char *group, const char *file)
{
    double limit = INFINITY;
    for (const char *end = group + strlen(group); end; end = memrchr(group, '/', end - group)) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%.*s/%s", root, (int)(end - group), group, file);
        limit = fmin(limit, read_limit(path));
    }
    return limit;
}

static double own_cgroup_limit(const char *name)
{
    static const char v2[] = "0::";
    double limit = INFINITY;
    char line[PATH_MAX];
    FILE *file = fopen("/proc/self/cgroup", "re");
    while (file && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, v2, strlen(v2)) == 0)
            limit = cgroup_limit("/sys/fs/cgroup", line + strlen(v2), name);
    }
    if (file)
        fclose(file);
    return limit;
}

static void measure(void)
{
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    cores = (int)fmax(1, fmin((double)count, ceil(own_cgroup_limit("cpu.max"))));

    double bytes = fmin((double)uv_get_total_memory(), own_cgroup_limit("memory.max"));
    uint64_t by_cgroup_v1 = uv_get_constrained_memory();
    memory = (size_t)(by_cgroup_v1 ? fmin(bytes, (double)by_cgroup_v1) : bytes);
}

static pthread_once_t measured = PTHREAD_ONCE_INIT;

int machine_cores(void)
{
    pthread_once(&measured, measure);
    return cores;
}

size_t machine_memory(void)
{
    pthread_once(&measured, measure);
    return memory;
}
