/* The files of kernels/, as they were at build time. */
#pragma once

struct embedded_file {
    const char *name; /* "kernels/loops/map.cuh" */
    const char *text;
};

extern const struct embedded_file embedded_files[];
extern const int embedded_count;
