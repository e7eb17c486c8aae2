#include "server/service/name.h"

#include <stdlib.h>
#include <string.h>

#include "server/base/log.h"
#include "server/service/store.h"

static void destroy(struct object *object)
{
    struct name *name = (struct name *)object;
    table_remove(&name->service->names_by_text, &name->entry);
    TAILQ_REMOVE(&name->service->names, name, link);
    free(name);
}

static bool name_check(const char *text, struct error *error)
{
    size_t length =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-");
    if (!length || text[length] || length > NAME_MAX_LENGTH || text[0] == '.' || text[0] == '-')
        return error_set(error, STATUS_INVALID,
                         "'%.140s' cannot be a name: use 1 to %d letters, digits, '_', '.' and "
                         "'-', and do not start with '.' or '-'",
                         text, NAME_MAX_LENGTH);
    return true;
}

static uint64_t key_of(const char *text)
{
    return digest_of(text, strlen(text)).low64;
}

static struct name *look_up(struct service *service, const char *text)
{
    for (struct table_entry *e = table_find(&service->names_by_text, key_of(text)); e;
         e = table_find_next(e)) {
        struct name *name = CONTAINER_OF(e, struct name, entry);
        if (strcmp(name->text, text) == 0)
            return name;
    }
    return NULL;
}

static bool name_exists(const struct name *name)
{
    return name->array || name->has_file;
}

struct name *name_find(struct service *service, const char *text)
{
    struct name *name = look_up(service, text);
    return name && name_exists(name) ? name : NULL;
}

struct name *name_reserve(struct service *service, const char *text, struct error *error)
{
    static const struct object_class class = {"a name", destroy};
    if (!name_check(text, error))
        return NULL;
    struct name *name = look_up(service, text);
    if (name)
        return object_retain(name);
    if (service->names_by_text.count >= MAX_NAMES) {
        error_format(error, STATUS_LIMIT, "the server has its limit of %d names", MAX_NAMES);
    } else if (!(name = object_new(&class, sizeof *name))) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
    } else {
        name->service = service;
        snprintf(name->text, sizeof name->text, "%s", text);
        table_add(&service->names_by_text, &name->entry, key_of(text));
        TAILQ_INSERT_TAIL(&service->names, name, link);
    }
    return name;
}

/* A name that exists holds a reference to itself. */
void name_set(struct name *name, struct array *array, bool has_file)
{
    bool existed = name_exists(name);
    if (array)
        array_disown(object_retain(array));
    object_release(name->array);
    name->array = array;
    name->has_file = has_file;
    if (name_exists(name) && !existed) {
        name->service->metrics.names++;
        object_retain(name);
    } else if (existed && !name_exists(name)) {
        name->service->metrics.names--;
        object_release(name);
    }
}

void name_bind(struct name *name, struct array *array)
{
    name->stale = false;
    name_set(name, array, name->has_file);
    name_update_mark(name);
}

void name_update_mark(struct name *name)
{
    /* A save that is under way may put an earlier value in the file's place at any moment. */
    bool outdated = name->filing || (name->has_file && (name->stale || name_is_dirty(name)));
    if (outdated == name->marked)
        return;
    struct error error;
    if (store_mark(name->service->store, name->service->loop, name->text, outdated, &error))
        name->marked = outdated;
    else
        log_event(LOG_ERROR, 0, "%s", error.text);
}

bool name_is_dirty(const struct name *name)
{
    return name->has_file && !name_is_saved(name);
}

bool name_is_saved(const struct name *name)
{
    return name->has_file && (!name->array || name->array->serial == name->saved_serial);
}

void name_forget_all(struct service *service)
{
    for (struct name *name = TAILQ_FIRST(&service->names), *next; name; name = next) {
        next = TAILQ_NEXT(name, link);
        name_set(name, NULL, false);
    }
    table_free(&service->names_by_text);
}
