#include "client/cli/formats/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/formats/core/codec.h"

enum { MOST_LINKS = 40 };

/* A path, resolved. */
struct resolved_path {
    char path[PATH_MAX];  /* with no symbolic link as its last part */
    int folder_length;    /* of the folder's part of the path, with its slash */
    int descriptor;       /* the descriptor that the path names, as /dev/stdout does; else -1 */
    struct stat folder;   /* zeros if there is none */
    struct stat existing; /* zeros if there is no such file */
};

enum {
    OUTPUT_DIRECT,
    OUTPUT_TEMPORARY,
    OUTPUT_CREATED, /* renamed, and there was no old file */
    OUTPUT_SWAPPED, /* renamed, and the old file has the temporary name */
    OUTPUT_FINAL,   /* nothing is left to undo */
};

struct output_file {
    struct resolved_path destination;
    char temporary[PATH_MAX + 32];
    FILE *file; /* NULL once it is closed */
    atomic_int state;
    struct output_file *next;
};

static struct output_file *_Atomic outputs;

/* ---- Resolving paths ---- */

static bool same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_mode && b->st_mode && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static void name_folder(const struct resolved_path *destination, char folder[PATH_MAX + 1])
{
    snprintf(folder, PATH_MAX + 1, "%.*s.", destination->folder_length, destination->path);
}

static bool lists_our_descriptors(const char *folder)
{
    char real[PATH_MAX], ours[PATH_MAX];
    return realpath(folder, real) && realpath("/proc/self/fd", ours) && strcmp(real, ours) == 0;
}

/* Follows symbolic links, also to a file that does not exist yet, so that they stay. It stops at a
 * descriptor of ours: opening that by name would truncate the file that the shell appends to. */
static bool follow_links(struct resolved_path *destination)
{
    for (int links = 0; links < MOST_LINKS; links++) {
        const char *slash = strrchr(destination->path, '/');
        destination->folder_length = slash ? (int)(slash + 1 - destination->path) : 0;
        char folder[PATH_MAX + 1], target[PATH_MAX];
        name_folder(destination, folder);
        if (stat(folder, &destination->folder) != 0)
            return false;
        ssize_t length = readlink(destination->path, target, sizeof target);
        if (length <= 0)
            return true;
        if (lists_our_descriptors(folder)) {
            destination->descriptor =
                (int)strtol(destination->path + destination->folder_length, NULL, 10);
            return true;
        }
        int kept = *target == '/' ? 0 : destination->folder_length;
        if (kept + length >= PATH_MAX)
            break;
        *(char *)mempcpy(destination->path + kept, target, length) = '\0';
    }
    errno = ELOOP;
    return false;
}

/* False with errno set. */
static bool resolve_path(const char *path, struct resolved_path *destination)
{
    *destination =
        (struct resolved_path){.descriptor = strcmp(path, "-") == 0 ? STDOUT_FILENO : -1};
    if (snprintf(destination->path, sizeof destination->path, "%s", path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    if (destination->descriptor < 0 && !follow_links(destination))
        return false;
    if (destination->descriptor >= 0)
        return fstat(destination->descriptor, &destination->existing) == 0;
    return stat(path, &destination->existing) == 0 || errno == ENOENT;
}

static bool is_direct(const struct resolved_path *destination)
{
    mode_t mode = destination->existing.st_mode;
    return destination->descriptor >= 0 || (mode && !S_ISREG(mode));
}

/* Two hard links to one file are different destinations: each name gets a new file of its own. */
static bool same_destination(const struct resolved_path *a, const struct resolved_path *b)
{
    if (!is_direct(a) && !is_direct(b) && (!a->existing.st_mode || a->existing.st_nlink > 1))
        return same_inode(&a->folder, &b->folder) &&
               strcmp(a->path + a->folder_length, b->path + b->folder_length) == 0;
    struct stat null = {0};
    stat("/dev/null", &null);
    return same_inode(&a->existing, &b->existing) && !same_inode(&a->existing, &null);
}

bool output_is_taken(const char *path)
{
    struct resolved_path destination;
    if (!resolve_path(path, &destination))
        return false;
    const struct output_file *output = outputs;
    while (output && !same_destination(&output->destination, &destination))
        output = output->next;
    return output;
}

/* ---- Creating ---- */

static FILE *create_temporary(struct output_file *output)
{
    const struct resolved_path *destination = &output->destination;
    mode_t old = destination->existing.st_mode;
    if (old && access(destination->path, W_OK) != 0)
        return NULL;
    static unsigned serial;
    int fd;
    do {
        snprintf(output->temporary, sizeof output->temporary, "%.*s.c32ctl-%d-%u",
                 destination->folder_length, destination->path, getpid(), serial++);
        fd = open(output->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    } while (fd < 0 && errno == EEXIST);
    if (fd >= 0 && old)
        fchmod(fd, old & ACCESSPERMS);
    return fd < 0 ? NULL : fdopen(fd, "w+b");
}

static FILE *open_directly(const struct resolved_path *destination)
{
    if (destination->descriptor < 0)
        return fopen(destination->path, "wbe");
    if (destination->descriptor == STDOUT_FILENO)
        return stdout;
    return fdopen(fcntl(destination->descriptor, F_DUPFD_CLOEXEC, 0), "wb");
}

FILE *output_create(const char *path, const char **current_path)
{
    struct output_file *output = calloc(1, sizeof *output);
    if (output && resolve_path(path, &output->destination))
        output->file = is_direct(&output->destination) ? open_directly(&output->destination)
                                                       : create_temporary(output);
    if (!output || !output->file) {
        free(output);
        return NULL;
    }
    output->state = is_direct(&output->destination) ? OUTPUT_DIRECT : OUTPUT_TEMPORARY;
    output->next = outputs;
    outputs = output;
    *current_path = output->state == OUTPUT_DIRECT ? output->destination.path : output->temporary;
    return output->file;
}

static struct output_file *output_of(const FILE *file)
{
    struct output_file *output = outputs;
    while (output->file != file)
        output = output->next;
    return output;
}

bool output_is_direct(const FILE *file)
{
    return output_of(file)->state == OUTPUT_DIRECT;
}

/* ---- Finishing ---- */

static bool cannot_write(struct output_file *output)
{
    return complain(FILE_AT(output->destination.path), "cannot write: %s", strerror(errno));
}

/* Pipes, and some file systems, have nothing to sync. */
static bool sync_descriptor(int fd)
{
    return TEMP_FAILURE_RETRY(fsync(fd)) == 0 || errno == EINVAL || errno == ENOTSUP;
}

static bool sync_data(struct output_file *output)
{
    FILE *file = output->file;
    if (!file || file == stdout)
        return true;
    if (fflush(file) != 0 || !sync_descriptor(fileno(file)))
        return cannot_write(output);
    output->file = NULL;
    return fclose(file) == 0 || cannot_write(output);
}

static bool swap_names(const struct output_file *output)
{
    return !renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->destination.path,
                      RENAME_EXCHANGE);
}

/* Where the file system cannot swap two names, as NFS cannot, the old file is gone at once. */
static bool take_name(struct output_file *output)
{
    if (output->state != OUTPUT_TEMPORARY)
        return true;
    struct stat old;
    bool exists = lstat(output->destination.path, &old) == 0;
    if (exists && S_ISREG(old.st_mode) && swap_names(output))
        output->state = OUTPUT_SWAPPED;
    else if (rename(output->temporary, output->destination.path) == 0)
        output->state = exists ? OUTPUT_FINAL : OUTPUT_CREATED;
    return output->state != OUTPUT_TEMPORARY || cannot_write(output);
}

/* A folder that may be written but not read cannot be opened, and so cannot be synced. */
static bool sync_folder(struct output_file *output)
{
    if (output->state == OUTPUT_DIRECT)
        return true;
    char folder[PATH_MAX + 1];
    name_folder(&output->destination, folder);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool good = (fd < 0 ? errno == EACCES : sync_descriptor(fd)) || cannot_write(output);
    if (fd >= 0)
        close(fd);
    return good;
}

static bool for_each_output(bool (*action)(struct output_file *))
{
    struct output_file *output = outputs;
    while (output && action(output))
        output = output->next;
    return !output;
}

bool outputs_sync(void)
{
    return for_each_output(sync_data);
}

bool outputs_place(void)
{
    return for_each_output(take_name) && for_each_output(sync_folder);
}

static void commit(struct output_file *output)
{
    if (output->state == OUTPUT_SWAPPED)
        unlink(output->temporary);
    output->state = OUTPUT_FINAL;
}

void outputs_commit(void)
{
    for (struct output_file *output; (output = outputs); free(output)) {
        outputs = output->next;
        commit(output);
    }
}

void outputs_discard(void)
{
    for (struct output_file *output = outputs; output; output = output->next) {
        int state = atomic_exchange(&output->state, OUTPUT_FINAL);
        if (state == OUTPUT_CREATED)
            unlink(output->destination.path);
        else if (state == OUTPUT_TEMPORARY || (state == OUTPUT_SWAPPED && swap_names(output)))
            unlink(output->temporary);
    }
}

static void leave(struct output_file *output)
{
    struct stat status;
    if (output->state == OUTPUT_TEMPORARY && !stat(output->temporary, &status) && !status.st_size)
        unlink(output->temporary);
    else if (output->state == OUTPUT_TEMPORARY)
        location_say(FILE_AT(output->destination.path), "what was written for it is in %s",
                     output->temporary);
    commit(output);
    output->file = NULL;
}

bool output_keep(FILE *file)
{
    struct output_file *output = output_of(file);
    bool good = sync_data(output) && take_name(output) && sync_folder(output);
    leave(output);
    return good;
}

void output_abandon(FILE *file)
{
    fflush(file);
    leave(output_of(file));
}
