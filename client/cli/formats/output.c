#include "client/cli/formats/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/formats/format.h"

struct output {
    char path[PATH_MAX];
    char temporary[PATH_MAX + 32]; /* empty if it is written directly */
    FILE *file;
    struct output *next;
};

static struct output *_Atomic outputs;

/* `old` is the file that it will replace, if any. */
static FILE *create_temporary(struct output *output, const struct stat *old)
{
    if (old && access(output->path, W_OK) != 0)
        return NULL;
    static unsigned serial;
    const char *slash = strrchr(output->path, '/');
    int fd;
    do {
        snprintf(output->temporary, sizeof output->temporary, "%.*s.c32ctl-%d-%u",
                 slash ? (int)(slash + 1 - output->path) : 0, output->path, getpid(), serial++);
        fd = open(output->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (fd < 0 && errno == EEXIST);
    if (fd >= 0 && old)
        fchmod(fd, old->st_mode & 0777);
    return fd < 0 ? NULL : fdopen(fd, "w+b");
}

FILE *output_create(const char *path, const char **current_path)
{
    if (strlen(path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return NULL;
    }
    struct output *output = calloc(1, sizeof *output);
    if (!output)
        return NULL;
    struct stat old;
    bool standard = strcmp(path, "-") == 0, exists = !standard && stat(path, &old) == 0;
    bool direct = standard || (exists && !S_ISREG(old.st_mode));
    /* A symbolic link stays, and the file behind it is replaced. */
    if (direct || !exists || !realpath(path, output->path))
        memcpy(output->path, path, strlen(path) + 1);
    output->file = standard ? stdout
                   : direct ? fopen(path, "wbe")
                            : create_temporary(output, exists ? &old : NULL);
    if (!output->file) {
        free(output);
        return NULL;
    }
    output->next = outputs;
    outputs = output;
    *current_path = direct ? output->path : output->temporary;
    return output->file;
}

static bool cannot_write(struct output *output)
{
    return complain(FILE_AT(output->path), "cannot write: %s", strerror(errno));
}

bool outputs_commit(void)
{
    for (struct output *output = outputs; output; output = output->next)
        if (output->file != stdout && fclose(output->file) != 0)
            return cannot_write(output);
    while (outputs) {
        struct output *output = outputs;
        if (*output->temporary && rename(output->temporary, output->path) != 0)
            return cannot_write(output);
        outputs = output->next;
        free(output);
    }
    return true;
}

void outputs_discard(void)
{
    for (const struct output *output = outputs; output; output = output->next)
        if (*output->temporary)
            unlink(output->temporary);
}
