/* Small results, computed on the server from one of its arrays. */
#pragma once

#include <c32.h>

/* Runs a program that reads the array as `x`, and gives the real array that is its last statement,
 * as doubles that last as long as the session. Exits on failure. */
double *query(c32_conn *conn, c32_array array, const char *program);
