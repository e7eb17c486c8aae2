#include "client/cli/formats/catalog.h"

void catalog_add(struct catalog *catalog, const char *name, const c32_type *type)
{
    struct listing listing = {.type = *type, .samples = 1};
    snprintf(listing.name, sizeof listing.name, "%s", name);
    for (int axis = 0; axis < type->rank; axis++)
        listing.samples *= (double)type->shape[axis];
    size_t at = catalog->count < CATALOG_KEPT ? catalog->count : CATALOG_KEPT;
    for (; at > 0 && catalog->kept[at - 1].samples < listing.samples; at--)
        if (at < CATALOG_KEPT)
            catalog->kept[at] = catalog->kept[at - 1];
    if (at < CATALOG_KEPT)
        catalog->kept[at] = listing;
    catalog->count++;
}

const char *catalog_choose(const struct catalog *catalog, const struct location *location)
{
    if (catalog->count == 1 && !location->member)
        return catalog->kept[0].name;
    if (!catalog->count)
        location_say(location, "it has no array of numbers");
    else if (location->member)
        location_say(location, "it has no array '%s', but it has:", location->member);
    else
        location_say(location, "it has %zu arrays: name one, as in %s:%s", catalog->count,
                     location->path, catalog->kept[0].name);
    for (size_t i = 0; i < catalog->count && i < CATALOG_KEPT; i++) {
        const struct listing *listing = &catalog->kept[i];
        location_say(location, "  %s %s %s", listing->name, c32_dtype_name(listing->type.dtype),
                     shape_string(&listing->type).text);
    }
    if (catalog->count > CATALOG_KEPT)
        location_say(location, "  and %zu more, none of them larger",
                     catalog->count - CATALOG_KEPT);
    return NULL;
}

bool catalog_may_replace(const struct location *location, size_t others)
{
    if (!location->member)
        return others <= 1 || complain(location, "it holds several things, and writing would drop "
                                                 "them all: choose a new file, or remove this one");
    return !others || complain(location,
                               "it holds more than '%s', and writing would drop the rest: choose a "
                               "new file, or remove this one",
                               location->member);
}
