#include "client/cli/formats/containers/catalog.h"

#include <math.h>

void catalog_add(struct catalog *catalog, const char *name, const c32_type *type)
{
    struct listing listing = {.type = *type, .samples = type->dtype ? 1 : INFINITY};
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

void catalog_add_unreadable(struct catalog *catalog, const char *name)
{
    catalog_add(catalog, name, &(c32_type){0});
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
        if (!listing->type.dtype)
            location_say(location, "  %s, which cannot be read", listing->name);
        else
            location_say(location, "  %s %s %s", listing->name, c32_dtype_name(listing->type.dtype),
                         shape_string(&listing->type).text);
    }
    if (catalog->count > CATALOG_KEPT)
        location_say(location, "  and %zu more, none of them larger",
                     catalog->count - CATALOG_KEPT);
    return NULL;
}
