/* Small results, such as statistics, computed on the server from one of its arrays. Used on the
 * main thread. */
#pragma once

#include <c32.h>

/* Runs a program that reads the array as `x`. Returns its last statement, a real array, as
 * doubles that the session owns. Exits on failure. */
double *query(c32_conn *conn, c32_array array, const char *program);
