#include "client/cli/formats/containers/update.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/fs.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { COPY_BYTES = 64 << 20, LOCK_TRIES = 3000, LOCK_PAUSE_US = 10000 };

/* HDF5's writers hold an exclusive flock. Our shared one lasts until we exit, and keeps them out.
 * A writer that takes no lock shows in the kernel's refusal of a read lease, which only the file's
 * owner may ask for, on a local disk. */
static bool check_no_writer(const struct location *location, int fd)
{
    bool busy = flock(fd, LOCK_SH | LOCK_NB) != 0;
    if (busy && errno != EWOULDBLOCK)
        return complain(location,
                        "cannot lock it, to see whether another program is writing it (%s): write "
                        "a new file",
                        strerror(errno));
    fcntl(fd, F_SETSIG, SIGURG); /* a broken lease would send SIGIO, which is fatal */
    busy = busy || (fcntl(fd, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN);
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return !busy || complain(location, "another program has it open for writing: close it there");
}

bool update_begin(struct update *update, const struct writer *writer)
{
    const struct location *location = writer->location;
    *update = (struct update){.old = -1};
    if (stat(location->path, &update->status) != 0)
        return errno == ENOENT || writer_failed(writer);
    if (!S_ISREG(update->status.st_mode))
        return true;
    int fd = open(location->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return complain(location, "cannot read it, to keep what it holds: %s", strerror(errno));
    update->old = update->status.st_size ? fd : -1;
    return check_no_writer(location, fd);
}

bool update_copy(const struct update *update, struct writer *writer, int64_t from, int64_t size)
{
    int fd = fileno(writer->file);
    /* Where the file system can share blocks between files, a whole copy is free. */
    if (size == update->status.st_size && ioctl(fd, FICLONE, update->old) == 0)
        return true;
    if (lseek(fd, 0, SEEK_END) < 0)
        return writer_failed(writer);
    for (off_t at = from, end = from + size; at < end;) {
        ssize_t sent =
            sendfile(fd, update->old, &at, end - at < COPY_BYTES ? end - at : COPY_BYTES);
        if (sent <= 0)
            return sent ? writer_failed(writer) : complain(writer->location, "it is truncated");
    }
    return true;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* The file may not exist yet, so the lock is on its folder. False leaves the reason in errno. */
static bool lock_folder(const struct writer *writer)
{
    static void *locked; /* the paths of folders, since a second flock would wait for the first */
    char path[PATH_MAX];
    if (!realpath(writer->path, path))
        return false;
    const char *folder = dirname(path);
    if (tfind(folder, &locked, compare_paths))
        return true;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int tries = 0; fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0; tries++)
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES || usleep(LOCK_PAUSE_US) != 0)
            return false;
    const char *key = strdup(folder);
    return key && tsearch(key, &locked, compare_paths);
}

bool update_finish(const struct update *update, const struct writer *writer)
{
    const struct stat *then = &update->status;
    if (then->st_mode && !S_ISREG(then->st_mode))
        return true;
    /* A new file can still be written on a file system that has no locks. */
    if (!lock_folder(writer) && (update->old >= 0 || errno == EWOULDBLOCK))
        return complain(writer->location, "cannot lock its folder: %s", strerror(errno));
    struct stat now = {0};
    stat(writer->location->path, &now);
    if (now.st_ino != then->st_ino || now.st_size != then->st_size ||
        memcmp(&now.st_mtim, &then->st_mtim, sizeof now.st_mtim) != 0)
        return complain(writer->location,
                        "another program changed it meanwhile, so it is left as it is: run again");
    return update->old < 0 || check_no_writer(writer->location, update->old);
}
