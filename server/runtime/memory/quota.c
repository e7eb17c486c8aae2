#include "server/runtime/memory/quota.h"

#include <stdlib.h>

static void destroy(struct refcounted *object)
{
    refcount_release(((struct quota *)object)->opened);
    free(object);
}

struct quota *quota_new(size_t limit)
{
    static const struct refcount_class class = {"a quota", destroy};
    struct quota *quota = refcount_new(&class, sizeof *quota);
    if (quota)
        quota->limit = limit;
    return quota;
}

bool quota_is_exceeded(const struct quota *quota, size_t needed, struct error *error)
{
    size_t held = quota->held;
    return error_set(error, STATUS_NO_MEMORY,
                     "over this client's quota, which counts its unsaved names too: %zu bytes are "
                     "needed, and %zu of its %zu are free",
                     needed, held < quota->limit ? quota->limit - held : 0, quota->limit);
}
