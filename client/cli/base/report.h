/* What commands print, as JSON or as columns. */
#pragma once

#include <c32.h>
#include <jansson.h>

#include "client/cli/base/option.h"

extern const struct option json_option;

bool json_wanted(void);
/* A file's name may not be UTF-8, which JSON and pictures need: then '?' stands for what is not
 * ASCII. */
const char *as_utf8(const char *text);
json_t *json_of_info(const c32_info *info);
/* {key: name, "dtype", "shape"} */
json_t *json_of_type(const char *key, const char *name, const c32_type *type);
/* Takes the value. */
void json_print(json_t *value);

const char *text_field(const c32_info *record, const char *key);
int64_t int_field(const c32_info *record, const char *key);
/* Of an Array of c32.proto. */
c32_type type_field(const c32_info *array);

/* Such as "1.5 GiB". */
const char *bytes_text(int64_t bytes);
/* Of an Explanation, such as "1 kernel on cpu, 1.5 GiB moved". */
const char *cost_text(const c32_info *plan);

/* Also keeps it for --json. Only on the main thread. */
__attribute__((format(printf, 1, 2))) void say_warning(const char *format, ...);
/* Those of an Outcome or an Explanation. */
void say_warnings(const c32_info *report);
/* All that were said. The list is not the caller's. */
json_t *json_warnings(void);

/* c32_error() without its node and its place, for a program that the user did not write. */
const char *error_cause(void);

/* Aligns the rows, whose cells have tabs between them. */
void print_table(const char *const *rows, size_t count);
