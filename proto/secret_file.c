#include "proto/secret_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* Whether a container's runtime mounted the file, so that only the container has this path to it.
 * Docker mounts each secret by itself, and Kubernetes keeps them in a folder named "..TIMESTAMP".
 * A read-only mount alone proves nothing: systemd's sandbox makes every mount read-only. */
static bool is_container_secret(int fd, const char *path, const struct statx *status)
{
    struct statvfs mount;
    char real[PATH_MAX];
    return fstatvfs(fd, &mount) == 0 && (mount.f_flag & ST_RDONLY) &&
           ((status->stx_attributes & STATX_ATTR_MOUNT_ROOT) ||
            (realpath(path, real) && strstr(real, "/..")));
}

static bool check_mode(int fd, const char *path, struct error *error)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &status) != 0)
        return error_set(error, STATUS_IO, "%m");
    unsigned mode = status.stx_mode;
    /* The mode of a terminal, or of a file with no name, does not say who can read the secret. */
    if ((!S_ISREG(mode) && !S_ISFIFO(mode)) || !status.stx_nlink)
        return true;
    /* Root hands a secret to a service through its group (Kubernetes' fsGroup), or through an ACL,
     * whose mask shows as the group's bits (systemd's credentials). */
    unsigned readers = mode & (status.stx_uid == 0 ? S_IROTH : S_IRGRP | S_IROTH);
    if (!(mode & (S_IWGRP | S_IWOTH)) && (!readers || is_container_secret(fd, path, &status)))
        return true;
    return error_set(error, STATUS_DENIED,
                     "other users can %s it (mode %04o): make it private with chmod 600",
                     readers ? "read" : "write", mode & ALLPERMS);
}

FILE *secret_file_open(const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        error_format(error, STATUS_IO, "%m");
    } else if (!check_mode(fileno(file), path, error)) {
        fclose(file);
        return NULL;
    }
    return file;
}
