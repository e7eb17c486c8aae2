/* Helpers for what commands print, as JSON or as columns, and for reading the server's replies.
 * Returned strings belong to the session, so those functions are for the main thread only. */
#pragma once

#include <c32.h>
#include <jansson.h>

#include "client/cli/base/option.h"

extern const struct option json_option;

bool json_wanted(void);
/* JSON and plots need UTF-8, which a file name may not be. In that case this returns a copy with
 * '?' for each byte that is not ASCII. */
const char *as_utf8(const char *text);
json_t *json_of_info(const c32_info *info);
/* {key: name, "dtype", "shape"} */
json_t *json_of_type(const char *key, const char *name, const c32_type *type);
/* Prints the value, and frees it. */
void json_print(json_t *value);

const char *text_field(const c32_info *record, const char *key);
int64_t int_field(const c32_info *record, const char *key);
/* The type of an Array message of c32.proto. */
c32_type type_field(const c32_info *array);

/* Such as "1.5 GiB". */
const char *bytes_text(int64_t bytes);
/* Summarises an Explanation message, as "1 kernel on cpu, 1.5 GiB moved". */
const char *cost_text(const c32_info *plan);

/* Prints a warning, and keeps it for --json. Main thread only. */
__attribute__((format(printf, 1, 2))) void say_warning(const char *format, ...);
/* Prints the warnings of an Outcome or an Explanation message. */
void say_warnings(const c32_info *report);
/* The warnings printed so far. The reference is borrowed. */
json_t *json_warnings(void);

/* c32_error() without the node and the source position, for a program that the user did not
 * write. */
const char *error_cause(void);

/* Aligns the rows, whose cells have tabs between them. */
void print_table(const char *const *rows, size_t count);
