/* Named arrays, which outlive leases and which all clients share. A name holds a reference to
 * its array, and knows the state of its file in the data directory. Only the loop's thread uses
 * names. */
#pragma once

#include "server/service/state.h"

enum { NAME_MAX_LENGTH = 128 };

/* A name exists if it has an array or a file. With neither, it is only reserved by a command that
 * is about to bind it. */
struct name {
    struct refcounted base;
    struct service *service;
    struct table_entry entry;
    TAILQ_ENTRY(name) link;
    char text[NAME_MAX_LENGTH + 1];
    struct device_array *array; /* NULL while a saved one is not loaded */

    bool has_file;
    bool counted_as_saved;        /* in its array's saved_names */
    bool file_busy;               /* some job is reading or changing the file */
    uint64_t saved_serial;        /* of the array that the file holds */
    struct array_type saved_type; /* DTYPE_NONE if the file is damaged */
    int32_t saved_exponent;

    bool stale;              /* an earlier daemon had a newer value, and did not get to save it */
    bool marked;             /* the data directory says that the file is out of date */
    uint64_t flushed_serial; /* of the last array that the stopping daemon tried to save */
};

/* Takes no reference. NULL unless the name exists. */
struct name *name_find(struct service *service, const char *text);
/* Returns a new reference, and reserves the name if it does not exist. NULL on failure. */
struct name *name_reserve(struct service *service, const char *text, struct error *error);

/* Sets the name's array, which may be NULL, and whether it has a file. The caller holds the name.
 */
void name_set(struct name *name, struct device_array *array, bool has_file);
/* Whether the array may be bound to it. Without tokens, a client could pass its quota by binding
 * names and connecting again. So the names that such clients leave behind share one more quota. */
bool name_has_room(const struct name *name, const struct device_array *array, struct error *error);

/* Gives the name a new value. If that counts against no quota yet, it does against the binder's
 * until it is saved. The caller holds the name. */
void name_bind(struct name *name, struct device_array *array, struct quota *binder);

/* For a client that is about to take a handle of a named array. If that is saved, the handle keeps
 * it in memory, so it counts against quota->opened. One array always fits there. */
bool name_charge_opener(struct device_array *array, struct quota *quota, struct error *error);
/* An array leaves its quota once only saved names hold it, since it can then be unloaded. */
void name_refund_if_unloadable(struct device_array *array);

/* Moves the names of a lease that has ended from its quota to service->ownerless_quota. */
void name_adopt_all(struct service *service, const struct quota *quota);

/* Makes it the last to be unloaded. */
void name_note_use(struct name *name);

/* A worker's `unload_saved`, whose context is the service. An array that is in use stays. */
bool name_unload_saved(void *context, struct worker *worker, size_t bytes);
/* Creates or removes the file's stale mark (see datadir.h), after the array or the file changed. */
void name_update_mark(struct name *name);

/* Whether the file holds the name's present value. */
bool name_is_saved(const struct name *name);
/* Whether it has a file, and a newer value in memory. */
bool name_is_dirty(const struct name *name);

/* Opens service->datadir, and creates a name for each array in it. Arrays load on first use. */
bool name_restore_saved(struct service *service, struct error *error);
/* Drops every name from memory. Files stay. */
void name_forget_all(struct service *service);
