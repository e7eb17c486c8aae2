/* Names: how arrays outlive leases, and how clients share them. */
#pragma once

#include "server/service/state.h"

enum { NAME_MAX_LENGTH = 128 };

/* It exists if it has an array or a file. One that does not is a place held for a command. */
struct name {
    struct object object;
    struct service *service;
    struct table_entry entry;
    TAILQ_ENTRY(name) link;
    char text[NAME_MAX_LENGTH + 1];
    struct array *array; /* NULL until a saved one is loaded */

    bool has_file;
    bool filing;                  /* some job is reading or changing the file */
    uint64_t saved_serial;        /* of the array that the file holds */
    struct array_type saved_type; /* DTYPE_NONE if the file is damaged */
    int32_t saved_exponent;

    bool stale;              /* an earlier daemon had a newer value, and did not get to save it */
    bool marked;             /* the data directory says that the file is out of date */
    uint64_t flushed_serial; /* of the last array that the stopping daemon tried to save */
};

/* No new reference. NULL unless it exists. */
struct name *name_find(struct service *service, const char *text);
/* A new reference, whether it exists or not. NULL on failure. */
struct name *name_reserve(struct service *service, const char *text, struct error *error);

/* The caller holds the name. The array may be NULL. */
void name_set(struct name *name, struct array *array, bool has_file);
/* Gives the name a new value. The caller holds the name. */
void name_bind(struct name *name, struct array *array);
/* Brings the mark in the data directory up to date, after a change to the array or the file. */
void name_update_mark(struct name *name);

/* Whether the file holds the name's present value. */
bool name_is_saved(const struct name *name);
/* Whether it has a file, and a newer value in memory. */
bool name_is_dirty(const struct name *name);
void name_forget_all(struct service *service);
