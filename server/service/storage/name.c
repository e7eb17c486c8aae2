#include "server/service/storage/name.h"

#include <stdlib.h>
#include <string.h>

#include "server/base/log.h"
#include "server/service/storage/datadir.h"

static void destroy(struct refcounted *object)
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
    static const struct refcount_class class = {"a name", destroy};
    if (!name_check(text, error))
        return NULL;
    struct name *name = look_up(service, text);
    if (name)
        return refcount_retain(name);
    if (service->names_by_text.count >= MAX_NAMES) {
        error_format(error, STATUS_LIMIT, "the server has its limit of %d names", MAX_NAMES);
    } else if (!(name = refcount_new(&class, sizeof *name))) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
    } else {
        name->service = service;
        snprintf(name->text, sizeof name->text, "%s", text);
        table_add(&service->names_by_text, &name->entry, key_of(text));
        TAILQ_INSERT_TAIL(&service->names, name, link);
    }
    return name;
}

static bool is_unloadable(const struct device_array *array)
{
    return array && array->names && array->saved_names == array->names && !array->handles;
}

void name_refund_if_unloadable(struct device_array *array)
{
    if (is_unloadable(array))
        array_set_quota(array, NULL);
}

bool name_charge_opener(struct device_array *array, struct quota *quota, struct error *error)
{
    if (array->quota || !quota->limit)
        return true;
    if (!quota->opened && !(quota->opened = quota_new(quota->limit)))
        return error_set(error, STATUS_NO_MEMORY, "out of host memory");
    size_t held = quota->opened->held;
    if (held && held + array_memory_bytes(&array->type) > quota->limit)
        return error_set(error, STATUS_NO_MEMORY,
                         "over this client's quota for open saved arrays, which hold %zu of %zu "
                         "bytes: free some of them first",
                         held, quota->limit);
    array_set_quota(array, quota->opened);
    return true;
}

/* A name that exists holds a reference to itself. */
void name_set(struct name *name, struct device_array *array, bool has_file)
{
    bool existed = name_exists(name);
    struct device_array *old = name->array;
    if (old) {
        old->names--;
        old->saved_names -= name->counted_as_saved;
    }
    name->array = array;
    name->has_file = has_file;
    name->counted_as_saved = name_is_saved(name);
    if (array) {
        refcount_retain(array);
        array->names++;
        array->saved_names += name->counted_as_saved;
        array->shared = true;
    }
    name_refund_if_unloadable(array);
    name_refund_if_unloadable(old);
    refcount_release(old);
    if (name_exists(name) && !existed) {
        name->service->metrics.names++;
        refcount_retain(name);
    } else if (existed && !name_exists(name)) {
        name->service->metrics.names--;
        refcount_release(name);
    }
}

bool name_has_room(const struct name *name, const struct device_array *array, struct error *error)
{
    const struct quota *ownerless = name->service->ownerless_quota;
    size_t held = ownerless->held, needed = array->names ? 0 : array_memory_bytes(&array->type);
    if (name->array && name->array->quota == ownerless && name->array->names == 1)
        held -= name->array->block->buffer.bytes;
    return !held || held + needed <= ownerless->limit ||
           error_set(error, STATUS_NO_MEMORY,
                     "over the quota for the names of clients that have gone, which hold %zu of "
                     "%zu bytes: remove or save some, or give each user a token",
                     held, ownerless->limit);
}

void name_bind(struct name *name, struct device_array *array, struct quota *binder)
{
    if (!array->quota || array->quota == binder->opened)
        array_set_quota(array, binder);
    name_note_use(name);
    name->stale = false;
    name_set(name, array, name->has_file);
    name_update_mark(name);
}

void name_adopt_all(struct service *service, const struct quota *quota)
{
    for (struct name *name = TAILQ_FIRST(&service->names); name && quota->limit && quota->held;
         name = TAILQ_NEXT(name, link))
        if (name->array && name->array->quota == quota)
            array_set_quota(name->array, service->ownerless_quota);
}

void name_note_use(struct name *name)
{
    TAILQ_REMOVE(&name->service->names, name, link);
    TAILQ_INSERT_TAIL(&name->service->names, name, link);
}

bool name_unload_saved(void *context, struct worker *worker, size_t bytes)
{
    struct service *service = context;
    size_t freed = 0;
    for (struct name *name = TAILQ_FIRST(&service->names); name && freed < bytes;
         name = TAILQ_NEXT(name, link)) {
        const struct device_array *array = name->array;
        if (!is_unloadable(array) || array->worker != worker ||
            array->base.references > array->names || name->file_busy)
            continue;
        if (array->names == 1)
            freed += array->block->buffer.bytes;
        name->saved_type = array->type;
        name->saved_exponent = array->exponent;
        name_set(name, NULL, true);
    }
    return freed > 0;
}

void name_update_mark(struct name *name)
{
    /* A save in progress may be writing an earlier value, so the mark is needed then too. */
    bool outdated = name->file_busy || (name->has_file && (name->stale || name_is_dirty(name)));
    if (outdated == name->marked)
        return;
    struct error error;
    if (datadir_mark(name->service->datadir, name->service->loop, name->text, outdated, &error))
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

/* ---- At start-up ---- */

static void on_found(void *context, const char *text)
{
    struct service *service = context;
    struct error error;
    struct name *name = name_reserve(service, text, &error);
    if (!name) {
        log_event(LOG_WARNING, 0, "a file in the data directory is left alone: %s", error.text);
        return;
    }
    struct array_file file = {.datadir = service->datadir, .name = text};
    if (array_file_begin_read(&file, &error)) {
        name->saved_type = file.type;
        name->saved_exponent = file.exponent;
    } else {
        log_event(LOG_ERROR, 0, "%s", error.text);
    }
    array_file_end(&file);
    name->stale = name->marked = datadir_is_marked(service->datadir, text);
    if (name->stale)
        log_event(LOG_WARNING, 0,
                  "saved array '%s' is older than its last binding, which c32d did not get to save",
                  text);
    name_set(name, NULL, true);
    refcount_release(name);
}

bool name_restore_saved(struct service *service, struct error *error)
{
    service->datadir = datadir_open(service->options.data_dir, service->options.insecure, error);
    return service->datadir && datadir_scan(service->datadir, on_found, service, error);
}
