/* An entry is a binary and then its checksum, in a file named for its key. */
#include "server/backend/cuda/runtime/jit/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    MAX_CACHE_BYTES = 256 << 20,
    WRITES_BETWEEN_EVICTIONS = 64,
    KEY_DIGITS = 32,
};

#define SUFFIX ".cubin"

static bool entry_path(char path[PATH_MAX], const char *folder, XXH128_hash_t key)
{
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 SUFFIX, folder, key.high64,
                    key.low64) < PATH_MAX;
}

static XXH64_hash_t checksum(XXH128_hash_t key, const struct binary *binary)
{
    return XXH3_64bits_withSeed(binary->bytes, binary->size, key.low64);
}

static bool read_entry(int file, XXH128_hash_t key, struct binary *binary)
{
    struct stat status;
    XXH64_hash_t sum;
    /* Another user's file is not trusted: its code would have access to every array on the GPU. */
    if (fstat(file, &status) != 0 || status.st_uid != geteuid() ||
        status.st_size <= (off_t)sizeof sum || status.st_size > MAX_CACHE_BYTES)
        return false;
    binary->size = status.st_size - sizeof sum;
    binary->bytes = malloc(binary->size);
    struct iovec parts[] = {{binary->bytes, binary->size}, {&sum, sizeof sum}};
    if (binary->bytes && readv(file, parts, 2) == status.st_size && sum == checksum(key, binary))
        return true;
    free(binary->bytes);
    return false;
}

bool disk_cache_read(const char *folder, XXH128_hash_t key, struct binary *binary)
{
    char path[PATH_MAX];
    int file = entry_path(path, folder, key) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    bool found = read_entry(file, key, binary);
    if (found)
        futimens(file, NULL); /* eviction goes by the modification time */
    close(file);
    return found;
}

struct entry {
    char name[KEY_DIGITS + sizeof SUFFIX ".XXXXXX"];
    time_t used;
    off_t bytes;
};

static int is_entry(const struct dirent *file)
{
    return strspn(file->d_name, "0123456789abcdef") == KEY_DIGITS &&
           strncmp(file->d_name + KEY_DIGITS, SUFFIX, strlen(SUFFIX)) == 0 &&
           strlen(file->d_name) < sizeof((struct entry *)NULL)->name;
}

static int newest_first(const void *a, const void *b)
{
    time_t left = ((const struct entry *)a)->used, right = ((const struct entry *)b)->used;
    return (left < right) - (left > right);
}

/* Removes the least recently used entries, down to MAX_CACHE_BYTES. */
static void evict(int folder)
{
    struct dirent **files;
    int count = scandirat(folder, ".", &files, is_entry, NULL), found = 0;
    if (count < 0)
        return;
    struct entry *entries = calloc(count + 1, sizeof *entries);
    for (int i = 0; i < count; i++) {
        struct stat status;
        if (entries && fstatat(folder, files[i]->d_name, &status, 0) == 0) {
            entries[found] = (struct entry){.used = status.st_mtime, .bytes = status.st_size};
            memcpy(entries[found++].name, files[i]->d_name, strlen(files[i]->d_name));
        }
        free(files[i]);
    }
    free(files);
    if (found)
        qsort(entries, found, sizeof *entries, newest_first);
    off_t total = 0;
    for (int i = 0; i < found; i++)
        if ((total += entries[i].bytes) > MAX_CACHE_BYTES)
            unlinkat(folder, entries[i].name, 0);
    free(entries);
}

void disk_cache_write(const char *folder, XXH128_hash_t key, const struct binary *binary)
{
    char path[PATH_MAX], temporary[PATH_MAX + sizeof ".XXXXXX"];
    if (!entry_path(path, folder, key))
        return;
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return;
    XXH64_hash_t sum = checksum(key, binary);
    struct iovec parts[] = {{binary->bytes, binary->size}, {&sum, sizeof sum}};
    bool whole = writev(file, parts, 2) == (ssize_t)(binary->size + sizeof sum);
    if (close(file) != 0 || !whole || rename(temporary, path) != 0)
        unlink(temporary);

    static atomic_uint writes;
    if (writes++ % WRITES_BETWEEN_EVICTIONS == 0 &&
        (file = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0) {
        evict(file);
        close(file);
    }
}
