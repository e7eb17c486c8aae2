/* Arithmetic on RFC 3339 timestamps, such as 2024-05-01T12:00:00.25Z. A pure function. */
#pragma once

#include <stdbool.h>

struct datetime {
    char text[64];
};

/* Adds the seconds, to the nanosecond, and keeps the time zone. False if the text is no timestamp,
 * or the result is out of range. */
bool datetime_shift(const char *text, double seconds, struct datetime *shifted);
