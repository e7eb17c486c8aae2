/* What commands print, as JSON or as columns. */
#pragma once

#include <c32.h>
#include <jansson.h>

bool json_wanted(void);
json_t *json_of_info(const c32_info *info);
/* {"name", "dtype", "shape"} */
json_t *json_of_type(const char *name, const c32_type *type);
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

/* Says each of an Outcome's or an Explanation's warnings. */
void say_warnings(const c32_info *report);

/* Aligns the rows, whose cells have tabs between them. */
void print_table(const char *const *rows, size_t count);
