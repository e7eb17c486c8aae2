#include "client/cli/formats/core/location.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct metadata location_metadata(const struct location *location, struct metadata metadata)
{
    metadata.sample_rate = location->sample_rate ? location->sample_rate : metadata.sample_rate;
    metadata.frequency = location->frequency ? location->frequency : metadata.frequency;
    return metadata;
}

void location_free(struct location *location)
{
    free(location->path);
    free(location->companion);
    free(location->text);
    location->path = location->companion = location->text = NULL;
}

bool location_is_standard(const struct location *location)
{
    return strcmp(location->path, "-") == 0;
}

void location_say(const struct location *location, const char *format, ...)
{
    if (location->quiet)
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* A damaged file can put anything into a message. */
    for (char *c = text; *c; c++)
        *c = (unsigned char)*c < ' ' ? '?' : *c;
    fprintf(stderr, "c32ctl: %s: %s\n", location->path && *location->path ? location->path : "''",
            text);
}

bool location_reshape(const struct location *location, c32_type *type)
{
    if (!location->reshaped)
        return true;
    c32_type shaped = location->shape;
    shaped.dtype = type->dtype;
    int open_axis = -1;
    for (int axis = 0; axis < shaped.rank; axis++)
        if (shaped.shape[axis] == UNKNOWN_EXTENT)
            shaped.shape[open_axis = axis] = 1;
    if (c32_type_bytes(&shaped, &(size_t){0}) != C32_OK)
        return complain(location, "%s", c32_error());

    int64_t have = total_samples(type), given = total_samples(&shaped);
    if (have == UNKNOWN_EXTENT && open_axis > 0)
        return complain(location,
                        "the length is not known yet, so only the first extent can be -1");
    bool fits = open_axis < 0 ? have == given || have == UNKNOWN_EXTENT
                              : given && (have == UNKNOWN_EXTENT || have % given == 0);
    if (!fits)
        return complain(location, "%" PRId64 " samples do not make shape %s", have,
                        shape_string(&location->shape).text);
    if (open_axis >= 0)
        shaped.shape[open_axis] = have == UNKNOWN_EXTENT ? have : have / given;
    *type = shaped;
    return true;
}
