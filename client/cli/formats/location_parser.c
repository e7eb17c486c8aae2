/* The order is: options, then the array's name, then the format, then the second file if any. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/formats/file_options.h"
#include "client/cli/formats/format.h"
#include "client/cli/formats/location_parser.h"

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static const struct file_option *find_option(const char *name, size_t length)
{
    for (const struct file_option *option = file_options; option->name; option++)
        if (strlen(option->name) == length && strncmp(option->name, name, length) == 0)
            return option;
    return NULL;
}

/* Cuts each ",name=value" off the path, and sets its bit in `given`. If a file exists under the
 * whole name, commas included, the name is left as it is. */
static bool take_options(struct location *location, unsigned *given)
{
    char *path = location->path;
    for (size_t at = strlen(path); at-- > 0;) {
        const char *name = location->text + at + 1;
        size_t length = strcspn(name, "=,/");
        if (path[at] != ',' || name[length] != '=')
            continue;
        const struct file_option *option = find_option(name, length);
        if (exists(path) || (!option && strchr(name, '/')))
            break;
        path[at] = location->text[at] = '\0';
        if (!option)
            return complain(location, "unknown file option '%.*s' (see 'c32ctl --help')",
                            (int)length, name);
        if (!option->set(location, name + length + 1))
            return complain(location, "%s is not %s", name, option->help);
        *given |= 1U << (option - file_options);
    }
    return true;
}

static const struct format *format_of_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    const struct format *format = dot ? format_find(dot + 1) : NULL;
    /* Some extensions have two parts, as .sigmf.gz has. */
    dot = dot && !format ? memrchr(path, '.', dot - path) : NULL;
    return dot ? format_find(dot + 1) : format;
}

static void take_member(struct location *location)
{
    char *path = location->path;
    for (char *colon = exists(path) ? NULL : strchr(path, ':'); colon;
         colon = strchr(colon + 1, ':')) {
        *colon = '\0';
        const struct format *format =
            location->format ? location->format : format_of_extension(path);
        if (format && format->has_members) {
            location->member = colon[1] ? location->text + (colon + 1 - path) : NULL;
            return;
        }
        *colon = ':';
    }
}

/* The first `stem` bytes of the path, with an extension in the letter case of the one it has. */
static char *with_extension(const char *path, size_t stem, const char *extension)
{
    char *name;
    if (asprintf(&name, "%.*s.%s", (int)stem, path, extension) < 0)
        return NULL;
    for (char *c = name + stem; path[stem] && isupper((unsigned char)path[stem + 1]) && *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return name;
}

/* Finds the format whose header has the path as its stem. */
static bool take_stem(struct location *location)
{
    for (const struct format *format = formats; format->names; format++) {
        char *header =
            format->header_extension
                ? with_extension(location->path, strlen(location->path), format->header_extension)
                : NULL;
        bool found = header && exists(header);
        free(header);
        if (found && location->format)
            return complain(location, "it is the stem of both a .%s and a .%s: add the extension",
                            location->format->header_extension, format->header_extension);
        if (found)
            location->format = format;
    }
    return true;
}

/* NAME.sigmf is an archive if there is such a file, and otherwise stands for the pair. */
static bool is_archive(const struct location *location)
{
    const struct format *format = location->format;
    const char *dot = strrchr(location->path, '.');
    if (!format->has_members || (dot && (!strcasecmp(dot + 1, format->header_extension) ||
                                         !strcasecmp(dot + 1, format->samples_extension))))
        return false;
    bool compressed = dot && !format_find(dot + 1) && format_of_extension(location->path) == format;
    struct stat status;
    return compressed || (stat(location->path, &status) == 0 && S_ISREG(status.st_mode));
}

static bool name_both_files(struct location *location)
{
    const struct format *format = location->format;
    char *path = location->path;
    if (location_is_standard(location))
        return complain(location, "this format has two files, so it cannot go down a pipe");
    if ((location->is_archive = is_archive(location)))
        return true;
    if (location->member)
        return complain(location, "there is no such archive, to take '%s' from", location->member);
    size_t stem =
        format_of_extension(path) == format ? (size_t)(strrchr(path, '.') - path) : strlen(path);
    location->companion = with_extension(path, stem, format->header_extension);
    location->path = with_extension(path, stem, format->samples_extension);
    free(path);
    return (location->path && location->companion) || complain(location, "out of memory");
}

/* An option lists a format by its first name, and all raw formats as "raw". */
static bool takes_option(const struct format *format, const struct file_option *option)
{
    const char *name = format->codec == &raw_codec ? "raw" : format->names;
    return !option->only || memmem(option->only, strlen(option->only), name, strcspn(name, " "));
}

bool location_parse(const char *text, struct location *location)
{
    *location =
        (struct location){.path = strdup(text), .text = strdup(text), .count = UNKNOWN_EXTENT};
    if (!location->path || !location->text)
        return complain(location, "out of memory");
    unsigned given = 0;
    if (!take_options(location, &given))
        return false;
    take_member(location);
    if (!*location->path)
        return complain(location, "a file's name cannot be empty");

    if (!location->format)
        location->format = format_of_extension(location->path);
    location->format_guessed = !location->format;
    if (!location->format && !exists(location->path) && !take_stem(location))
        return false;
    if (!location->format)
        location->format = format_find("npy");
    for (const struct file_option *option = file_options; given; option++, given >>= 1)
        if (given & 1 && !takes_option(location->format, option))
            return complain(location, "%s= is only for format=%s", option->name, option->only);
    return !location->format->header_extension || name_both_files(location);
}
