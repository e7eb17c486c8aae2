/* Members of zip and tar archives, as stdio streams over libarchive. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli/formats/containers/archive.h"

enum { BLOCK_BYTES = 1 << 16 };

struct member_stream {
    struct archive *archive;
    bool owns_archive;
    int64_t position, size;
    char path[]; /* of the archive, for messages */
};

static bool failed(const char *path, struct archive *archive)
{
    const char *why = archive_error_string(archive);
    return complain(FILE_AT(path), "it is not a zip or tar archive, or is damaged: %.*s",
                    why ? (int)strcspn(why, "\n") : BUFSIZ, why ? why : "it ends too soon");
}

static ssize_t stream_read(void *cookie, char *bytes, size_t size)
{
    struct member_stream *stream = cookie;
    ssize_t got = archive_read_data(stream->archive, bytes, size);
    stream->position += got > 0 ? got : 0;
    /* libarchive checks a zip member's CRC only when it is asked for more than there is. */
    if (got > 0 && stream->position == stream->size &&
        archive_read_data(stream->archive, &(char){0}, 1) < 0)
        got = -1;
    if (got >= 0)
        return got;
    failed(stream->path, stream->archive);
    errno = EIO;
    return -1;
}

/* Only tells the position. */
static int stream_seek(void *cookie, off64_t *offset, int whence)
{
    if (whence != SEEK_CUR || *offset) {
        errno = ESPIPE;
        return -1;
    }
    *offset = ((struct member_stream *)cookie)->position;
    return 0;
}

static int stream_close(void *cookie)
{
    struct member_stream *stream = cookie;
    if (stream->owns_archive)
        archive_read_free(stream->archive);
    free(stream);
    return 0;
}

/* libarchive gives names in the locale's encoding, and none that the encoding cannot spell. */
static int next_header(struct archive *archive, struct archive_entry **entry, const char **name)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), old = uselocale(utf8);
    int status = archive_read_next_header(archive, entry);
    *name = status == ARCHIVE_OK || status == ARCHIVE_WARN ? archive_entry_pathname(*entry) : NULL;
    uselocale(old);
    if (utf8)
        freelocale(utf8);
    return status;
}

static bool try_members(const char *path, struct archive *archive, member_test *test, void *context,
                        struct member *found)
{
    struct archive_entry *entry;
    for (const char *name; next_header(archive, &entry, &name) != ARCHIVE_EOF;) {
        if (!name)
            return failed(path, archive);
        if (archive_entry_filetype(entry) != AE_IFREG)
            continue;
        struct member_stream *stream = malloc(sizeof *stream + strlen(path) + 1);
        cookie_io_functions_t functions = {stream_read, NULL, stream_seek, stream_close};
        struct member member = {stream ? fopencookie(stream, "r", functions) : NULL,
                                archive_entry_size(entry)};
        if (!member.file) {
            free(stream);
            return complain(FILE_AT(path), "out of memory");
        }
        *stream = (struct member_stream){archive, .size = member.size};
        memcpy(stream->path, path, strlen(path) + 1);
        if ((stream->owns_archive = test(name, &member, context))) {
            *found = member;
            break;
        }
        fclose(member.file);
    }
    return true;
}

static bool search(const char *path, member_test *test, void *context, struct member *found)
{
    struct stat status;
    bool standard = location_is_standard(FILE_AT(path));
    if (!standard && stat(path, &status) != 0)
        return complain(FILE_AT(path), "cannot read: %s", strerror(errno));
    if (standard || !S_ISREG(status.st_mode))
        return complain(FILE_AT(path), "an archive must be a regular file, and not a pipe");
    struct archive *archive = archive_read_new();
    if (!archive)
        return complain(FILE_AT(path), "out of memory");
    archive_read_support_format_zip_seekable(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    bool good = archive_read_open_filename(archive, path, BLOCK_BYTES) == ARCHIVE_OK
                    ? try_members(path, archive, test, context, found)
                    : failed(path, archive);
    if (!found->file)
        archive_read_free(archive);
    return good;
}

__typeof__(member_search) *const module_member_search = search;
