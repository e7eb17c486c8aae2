/* NumPy's .npz: a zip archive, stored or deflated, with NAME.npy for each array. */
#include <string.h>

#include "client/cli/formats/binary/npy.h"
#include "client/cli/formats/containers/catalog.h"

static const char EXTENSION[] = ".npy";

/* The length of the array's name in a member's. */
static size_t stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && strcmp(dot, EXTENSION) == 0 ? (size_t)(dot - name) : strlen(name);
}

/* As in NumPy, the name may be given with its extension or without. */
static bool has_name(const char *name, const struct member *member, void *wanted)
{
    (void)member;
    size_t stem = stem_length(name);
    return strcmp(name, wanted) == 0 || (strlen(wanted) == stem && !strncmp(name, wanted, stem));
}

static bool list_member(const char *name, const struct member *member, void *catalog)
{
    struct dense dense = {member->file, .member_size = member->size};
    struct reader reader = {&(struct location){.quiet = true}, .state = &dense};
    char stem[CATALOG_NAME_BYTES];
    snprintf(stem, sizeof stem, "%.*s", (int)stem_length(name), name);
    bool is_text;
    if (npy_read_header(&reader, &is_text))
        catalog_add(catalog, stem, &reader.type);
    else if (!is_text)
        catalog_add_unreadable(catalog, stem);
    return false;
}

static bool npz_open(struct reader *reader)
{
    const struct location *location = reader->location;
    struct member found = {0};
    if (location->member &&
        !member_search(location->path, has_name, (char *)location->member, &found))
        return false;
    if (!found.file) {
        struct catalog catalog = {0};
        if (!member_search(location->path, list_member, &catalog, &found))
            return false;
        const char *name = catalog_choose(&catalog, location);
        if (!name || !member_search(location->path, has_name, (char *)name, &found))
            return false;
        if (!found.file)
            return complain(location, "cannot open '%s'", name);
    }
    return dense_open_member(reader, found) && npy_read_header(reader, &(bool){false}) &&
           dense_start(reader);
}

static c32_dtype npz_holds(const struct writer *writer, c32_dtype dtype)
{
    (void)dtype;
    location_say(writer->location, "a .npz file can only be read: write .npy or .h5");
    return 0;
}

const struct codec npz_codec = {.open = npz_open,
                                .read = dense_read,
                                .skip = dense_skip,
                                .close = dense_close,
                                .holds = npz_holds};
