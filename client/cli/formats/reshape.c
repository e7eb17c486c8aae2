#include "client/cli/formats/reshape.h"

#include <inttypes.h>

bool reshape_apply(const struct location *location, c32_type *type)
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
