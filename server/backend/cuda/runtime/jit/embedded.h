/* The text of the files in kernels/, which cmake/Embed.cmake builds into the module for NVRTC. */
#pragma once

struct embedded_file {
    const char *name; /* "kernels/loops/map.cuh" */
    const char *text;
};

extern const struct embedded_file embedded_files[];
extern const int embedded_count;
