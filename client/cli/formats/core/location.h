/* A location: a file's path, its format and its options, as parsed from the command line. Its
 * creator owns it, and readers and writers point to it. Any thread may read it.
 *
 * Nothing in formats/ exits. A function that fails has printed a message that names the file. */
#pragma once

#include "client/cli/formats/core/shape.h"

/* The options of a picture. Where one is zero, the view chooses. */
struct style {
    const char *view, *title;
    double decibels; /* the range to show, below the peak */
    int64_t bins;
    struct caption {
        const char *label;
        double from, to;
    } x, y;
};

/* A file as the user names it: PATH[:ARRAY][,OPTION=VALUE]... */
struct location {
    char *path;         /* "-" is standard input or output */
    char *companion;    /* the header's file, in a format that has two; `path` is the samples' */
    bool is_archive;    /* `path` holds both of those files, and `companion` is NULL */
    const char *member; /* the array's name, in a format that holds several; may be NULL */
    const struct format *format;
    bool format_named;   /* by an option */
    bool format_guessed; /* neither an option nor the extension gave it */
    int64_t header;      /* bytes before raw samples */
    int64_t offset;      /* rows to skip along axis 0 */
    int64_t count;       /* rows to take after those; UNKNOWN_EXTENT for all */
    bool reshaped;
    c32_type shape; /* its dtype is unused, and one extent may be UNKNOWN_EXTENT */
    double sample_rate, frequency;
    const char *columns; /* of text, as typed; may be NULL */
    char decimal;        /* of text: '.', ',' or 0 */
    /* What a value of 1 is in integer samples: one count, or the whole range. */
    enum units { UNITS_DEFAULT, UNITS_COUNTS, UNITS_FULL_SCALE } units;
    bool integers;    /* a real capture enters a program as integers, and not as float32 */
    int bits;         /* of the integers to write; 0 leaves it to the format */
    bool big_endian;  /* of raw samples */
    c32_dtype copied; /* of a target: the dtype of the source that it is a plain copy of, or 0 */
    enum { CUT_IF_IT_FITS, CUT_ALWAYS, CUT_NEVER } cut; /* into the chunks of a stream */
    struct style style;
    bool quiet; /* suppresses messages about this file */
    char *text; /* owns the strings of the options */
};

/* The metadata of a signal. Each field is 0 if it is not known. */
struct metadata {
    double sample_rate, frequency; /* Hz */
    const struct origin *origins;  /* the SigMF recordings that a result is made from: origin.h */
};

/* Returns the metadata, overridden by the location's rate= and frequency=. */
struct metadata location_metadata(const struct location *location, struct metadata metadata);
void location_free(struct location *location);
bool location_is_standard(const struct location *location);

/* Prints "c32ctl: PATH: ..." on standard error. `complain` does that and is false. */
__attribute__((format(printf, 2, 3))) void location_say(const struct location *location,
                                                        const char *format, ...);
#define complain(...) (location_say(__VA_ARGS__), false)
/* A temporary location, for a message about some other file. */
#define FILE_AT(name) (&(struct location){.path = (char *)(name)})

/* Gives the type the location's shape=, if it has one. Axis 0 may be unknown before and after. */
bool location_reshape(const struct location *location, c32_type *type);
