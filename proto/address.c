#include "proto/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool socket_address_default(struct socket_address *address, struct error *error)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    if (runtime && runtime[0] == '/' && access(runtime, W_OK) == 0)
        snprintf(address->directory, sizeof address->directory, "%s/c32", runtime);
    else
        snprintf(address->directory, sizeof address->directory, "/tmp/c32-%u", geteuid());
    snprintf(address->url, sizeof address->url, "ipc://%s/c32d.sock", address->directory);

    struct stat found;
    if (lstat(address->directory, &found) == 0 &&
        (!S_ISDIR(found.st_mode) || found.st_uid != geteuid() || (found.st_mode & 077)))
        return error_set(error, STATUS_DENIED, "%s is not a directory that is private to this user",
                         address->directory);
    return true;
}
