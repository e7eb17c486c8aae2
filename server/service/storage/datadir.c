#include "server/service/storage/datadir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/frame.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are written as memory holds them");

#define SUFFIX ".c32"
#define PARTIAL_SUFFIX ".c32-partial"
#define MARK_SUFFIX ".c32-stale"
#define MAGIC "c32array"

enum { FORMAT = 1 };

/* A file is this header and then the array's data. Checksums are 64-bit XXH3. */
struct header {
    char magic[8];
    uint32_t format, dtype, rank, scaled;
    int64_t exponent;
    int64_t shape[MAX_RANK];
    uint64_t data_checksum;
    uint64_t checksum; /* of all that comes before it */
};

struct datadir {
    const char *path;
    DIR *directory;
};

struct file_name {
    char text[NAME_MAX + 1];
};

static struct file_name file_name(const char *name, const char *suffix)
{
    struct file_name result;
    snprintf(result.text, sizeof result.text, "%s%s", name, suffix);
    return result;
}

static int directory_of(const struct datadir *datadir)
{
    return dirfd(datadir->directory);
}

static bool system_error(const struct datadir *datadir, const char *verb, const char *name,
                         struct error *error)
{
    return error_set(error, STATUS_IO, "cannot %s %s/%s" SUFFIX ": %m", verb, datadir->path, name);
}

/* ---- The directory ---- */

/* A new directory survives a crash only once its parent has been synced. */
static bool sync_parent(const struct datadir *datadir)
{
    int parent = openat(directory_of(datadir), "..", O_RDONLY | O_CLOEXEC);
    bool synced = parent >= 0 && fsync(parent) == 0;
    if (parent >= 0)
        close(parent);
    return synced;
}

struct datadir *datadir_open(const char *path, bool insecure, struct error *error)
{
    struct datadir *datadir = calloc(1, sizeof *datadir);
    bool made = mkdir(path, 0700) == 0;
    struct stat status;
    if (!datadir || !(datadir->directory = opendir(path)) || (made && !sync_parent(datadir)) ||
        fstat(directory_of(datadir), &status) != 0) {
        error_format(error, STATUS_IO, "cannot open the data directory %s: %m", path);
    } else if ((status.st_mode & S_IWOTH) && !insecure) {
        error_format(error, STATUS_DENIED,
                     "every user can write to the data directory %s: use chmod o-w, or name a new "
                     "directory inside it",
                     path);
    } else if (flock(directory_of(datadir), LOCK_EX | LOCK_NB) != 0) {
        error_format(error, STATUS_IO, "another c32d is using the data directory %s", path);
    } else {
        datadir->path = path;
        return datadir;
    }
    datadir_close(datadir);
    return NULL;
}

void datadir_close(struct datadir *datadir)
{
    if (datadir && datadir->directory)
        closedir(datadir->directory);
    free(datadir);
}

/* The length of the text before the suffix, or 0 if it does not end in that. */
static int stem_length(const char *text, const char *suffix)
{
    int stem = (int)strlen(text) - (int)strlen(suffix);
    return stem > 0 && strcmp(text + stem, suffix) == 0 ? stem : 0;
}

static bool has_file(const struct datadir *datadir, const char *name, const char *suffix)
{
    return faccessat(directory_of(datadir), file_name(name, suffix).text, F_OK, 0) == 0;
}

/* Whether the file was left by an interrupted save or removal. */
static bool is_leftover(const struct datadir *datadir, struct file_name name)
{
    int stem = stem_length(name.text, MARK_SUFFIX);
    if (!stem)
        return stem_length(name.text, PARTIAL_SUFFIX);
    name.text[stem] = '\0';
    return !has_file(datadir, name.text, SUFFIX);
}

bool datadir_scan(struct datadir *datadir, void (*found)(void *context, const char *name),
                  void *context, struct error *error)
{
    for (struct dirent *entry; errno = 0, entry = readdir(datadir->directory);) {
        struct file_name name = file_name(entry->d_name, "");
        int stem = stem_length(name.text, SUFFIX);
        if (is_leftover(datadir, name)) {
            unlinkat(directory_of(datadir), name.text, 0);
        } else if (stem) {
            name.text[stem] = '\0';
            found(context, name.text);
        }
    }
    return !errno || error_set(error, STATUS_IO, "cannot list %s: %m", datadir->path);
}

bool datadir_remove(struct datadir *datadir, const char *name, struct error *error)
{
    int directory = directory_of(datadir);
    if ((unlinkat(directory, file_name(name, SUFFIX).text, 0) != 0 && errno != ENOENT) ||
        fsync(directory) != 0)
        return system_error(datadir, "remove", name, error);
    return true;
}

/* ---- Marks ---- */

static void on_synced(uv_fs_t *request)
{
    close(request->file);
    uv_fs_req_cleanup(request);
    free(request);
}

/* Syncs the directory on the thread pool. It duplicates the descriptor, since the directory may be
 * closed first. */
static void sync_soon(const struct datadir *datadir, uv_loop_t *loop)
{
    uv_fs_t *request = malloc(sizeof *request);
    int directory = request ? fcntl(directory_of(datadir), F_DUPFD_CLOEXEC, 0) : -1;
    if (directory >= 0)
        uv_fs_fsync(loop, request, directory, on_synced);
    else
        free(request);
}

bool datadir_mark(struct datadir *datadir, uv_loop_t *loop, const char *name, bool marked,
                  struct error *error)
{
    int directory = directory_of(datadir);
    struct file_name mark = file_name(name, MARK_SUFFIX);
    int flags = O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int fd = marked ? openat(directory, mark.text, flags, 0600) : -1;
    if (marked ? fd < 0 || close(fd) != 0
               : unlinkat(directory, mark.text, 0) != 0 && errno != ENOENT)
        return error_set(error, STATUS_IO, "cannot %s %s/%s: %m", marked ? "make" : "remove",
                         datadir->path, mark.text);
    sync_soon(datadir, loop);
    return true;
}

bool datadir_is_marked(const struct datadir *datadir, const char *name)
{
    return has_file(datadir, name, MARK_SUFFIX);
}

/* ---- Files ---- */

static bool begin(struct array_file *file, const char *suffix, int flags)
{
    file->fd = openat(directory_of(file->datadir), file_name(file->name, suffix).text,
                      flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    file->open = file->fd >= 0;
    return file->open && (file->hash = XXH3_createState()) &&
           XXH3_64bits_reset(file->hash) == XXH_OK;
}

void array_file_end(struct array_file *file)
{
    if (file->open)
        close(file->fd);
    if (file->open && file->writing && !file->replaced)
        unlinkat(directory_of(file->datadir), file_name(file->name, PARTIAL_SUFFIX).text, 0);
    XXH3_freeState(file->hash);
    file->hash = NULL;
    file->open = false;
}

/* Reads or writes all of it. A file that ends early sets errno to ENODATA. */
static bool transfer(struct array_file *file, void *data, size_t bytes, size_t offset)
{
    for (size_t done = 0; done < bytes;) {
        char *part = (char *)data + done;
        off_t at = (off_t)(offset + done);
        ssize_t migrated = file->writing ? pwrite(file->fd, part, bytes - done, at)
                                         : pread(file->fd, part, bytes - done, at);
        if (migrated == 0)
            errno = ENODATA;
        if (migrated <= 0 && errno != EINTR)
            return false;
        done += migrated > 0 ? (size_t)migrated : 0;
    }
    return true;
}

static bool transfer_data(struct array_file *file, void *data, size_t bytes)
{
    if (!transfer(file, data, bytes, sizeof(struct header) + file->done))
        return false;
    XXH3_64bits_update(file->hash, data, bytes);
    file->done += bytes;
    return true;
}

static uint64_t checksum_of(const struct header *header)
{
    return XXH3_64bits(header, offsetof(struct header, checksum));
}

static bool damaged(const struct array_file *file, const char *why, struct error *error)
{
    return error_set(error, STATUS_IO, "saved array '%s' is damaged (%s/%s" SUFFIX "): %s",
                     file->name, file->datadir->path, file->name, why);
}

static bool read_type(struct array_file *file, struct header *header, struct error *error)
{
    C32__V1__ArrayType wire = {.dtype = header->dtype,
                               .n_shape = header->rank,
                               .shape = header->shape,
                               .scaled = header->scaled != 0,
                               .exponent = (int32_t)header->exponent};
    struct error cause;
    file->exponent = wire.exponent;
    return array_type_from_wire(&wire, &file->type, &cause) || damaged(file, cause.text, error);
}

bool array_file_begin_read(struct array_file *file, struct error *error)
{
    struct header header;
    struct stat status;
    if (!begin(file, SUFFIX, O_RDONLY) || fstat(file->fd, &status) != 0)
        return system_error(file->datadir, "read", file->name, error);
    if (!transfer(file, &header, sizeof header, 0) ||
        memcmp(header.magic, MAGIC, sizeof header.magic) != 0)
        return damaged(file, "it does not start as a saved array does", error);
    if (header.format != FORMAT)
        return damaged(file, "its format is unknown, or from a later c32d", error);
    if (header.checksum != checksum_of(&header))
        return damaged(file, "its header has the wrong checksum", error);
    if (!read_type(file, &header, error))
        return false;
    if ((size_t)status.st_size != sizeof header + array_data_bytes(&file->type))
        return damaged(file, "it has the wrong size", error);
    file->checksum = header.data_checksum;
    return true;
}

bool array_file_read(struct array_file *file, void *data, size_t bytes, struct error *error)
{
    if (!transfer_data(file, data, bytes))
        return system_error(file->datadir, "read", file->name, error);
    if (file->done == array_data_bytes(&file->type) &&
        XXH3_64bits_digest(file->hash) != file->checksum)
        return damaged(file, "its data has the wrong checksum", error);
    return true;
}

bool array_file_begin_write(struct array_file *file, struct error *error)
{
    file->writing = true;
    return begin(file, PARTIAL_SUFFIX, O_WRONLY | O_CREAT | O_TRUNC) ||
           system_error(file->datadir, "write", file->name, error);
}

static bool commit(struct array_file *file)
{
    const struct shape *shape = &file->type.shape;
    struct header header = {.format = FORMAT,
                            .dtype = file->type.dtype,
                            .rank = (uint32_t)shape->rank,
                            .scaled = file->type.scaled,
                            .exponent = file->exponent,
                            .data_checksum = XXH3_64bits_digest(file->hash)};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    memcpy(header.shape, shape->extent, shape->rank * sizeof *header.shape);
    header.checksum = checksum_of(&header);
    int directory = directory_of(file->datadir);
    file->replaced = transfer(file, &header, sizeof header, 0) && fsync(file->fd) == 0 &&
                     renameat(directory, file_name(file->name, PARTIAL_SUFFIX).text, directory,
                              file_name(file->name, SUFFIX).text) == 0;
    return file->replaced && fsync(directory) == 0;
}

bool array_file_write(struct array_file *file, const void *data, size_t bytes, struct error *error)
{
    if (!transfer_data(file, (void *)data, bytes) ||
        (file->done == array_data_bytes(&file->type) && !commit(file)))
        return system_error(file->datadir, "write", file->name, error);
    return true;
}
