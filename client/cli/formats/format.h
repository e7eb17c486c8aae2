/* Files of arrays. Each format is one codec behind the table in format.c, and moves its samples in
 * pieces, in C order and little-endian, so that no file is ever held whole.
 *
 * Nothing here exits. A function that fails has said why on standard error, naming the file. */
#pragma once

#include <c32.h>
#include <stdio.h>

/* The length of axis 0 of a pipe, or of a stream that is still being written. */
#define UNKNOWN_EXTENT INT64_C(-1)

/* How a picture is drawn. Zeros leave it to the view. */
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
    int64_t offset;      /* places to skip along axis 0 */
    int64_t count;       /* places to take after those; UNKNOWN_EXTENT for all */
    bool reshaped;
    c32_type shape; /* its dtype is unused, and one extent may be UNKNOWN_EXTENT */
    double sample_rate, frequency;
    const char *columns; /* of text, as typed; may be NULL */
    char decimal;        /* of text: '.', ',' or 0 */
    /* What a value of 1 is in integer samples: one count, or the whole range. */
    enum units { UNITS_DEFAULT, UNITS_COUNTS, UNITS_FULL_SCALE } units;
    int bits;        /* of the integers to write; 0 leaves it to the format */
    bool big_endian; /* of raw samples */
    struct style style;
    bool quiet; /* complaints about it are not shown */
    char *text; /* owns the strings of the options */
};

/* 0 where it is not known. */
struct metadata {
    double sample_rate, frequency; /* Hz */
    const struct origin *origins;  /* the SigMF recordings that a result is made from: origin.h */
};

struct reader {
    const struct location *location;
    c32_type type;
    struct metadata metadata;
    struct json_t *sigmf; /* all the metadata of a SigMF recording; NULL for other files */
    int64_t file_length;  /* along axis 0, before offset=, count= and shape= */
    int64_t channels;     /* values for each tick of the sample rate, whatever shape= says */
    void *state;          /* the codec's */

    /* Of reader.c. */
    const struct codec *codec; /* while it is open */
    int64_t left;              /* samples; UNKNOWN_EXTENT for as many as come */
    int64_t position;
};

struct writer {
    const struct location *location;
    /* With the dtype that the codec holds. By `finish`, axis 0 has its true length. */
    c32_type type;
    struct metadata metadata;
    FILE *file;       /* open for the codec from the start */
    FILE *companion;  /* likewise, if the location has one */
    const char *path; /* of `file`, for a library that opens it by name */
    void *state;      /* the codec's */

    int64_t written; /* samples, before those that the codec is being given */

    /* Of writer.c. */
    const struct codec *codec;
    c32_dtype given;
    int64_t checkpoint_samples, checkpoint_bytes;
    int64_t saturated;           /* samples */
    bool fractional, beyond_one; /* some part was between two counts, or outside -1 to 1 */
};

struct codec {
    /* Fills the type, the metadata and the state. `close` is called even if it fails. */
    bool (*open)(struct reader *reader);
    /* The next samples. Fewer than `count` means that the file has ended. */
    bool (*read)(struct reader *reader, void *samples, size_t count, size_t *got);
    /* Passes over samples that are known to be there. Without it they are read and dropped. */
    bool (*skip)(struct reader *reader, int64_t count);
    void (*close)(struct reader *reader);

    /* The dtype in which it writes this one, or 0 after a complaint. Never a 16-bit float, unless
     * it is the one given. */
    c32_dtype (*holds)(const struct writer *writer, c32_dtype dtype);
    /* Axis 0 may be UNKNOWN_EXTENT. `begin` and `finish` may be NULL. */
    bool (*begin)(struct writer *writer);
    bool (*write)(struct writer *writer, const void *samples, size_t count);
    bool (*finish)(struct writer *writer);
};

struct format {
    const char *names; /* for format= and as extensions, with spaces between them */
    const char *summary;
    const struct codec *codec;
    c32_dtype dtype;    /* of raw samples */
    int unsigned_bits;  /* of each raw part, if they must be widened to `dtype` */
    const char *module; /* that has the codec, if `codec` is NULL: see module.h */
    /* The extensions of a format that has two files. */
    const char *samples_extension, *header_extension;
    bool has_members, is_picture;
};

extern const struct format formats[]; /* ends with a row of zeros */
extern const struct codec npy_codec, npz_codec, raw_codec, sigmf_codec, bart_codec, text_codec;

/* In any letter case. NULL if there is none. */
const struct format *format_find(const char *name);
/* Lists every format on standard error, for a file whose own is not known. */
void formats_list(void);
/* Loads its module, if need be. NULL after a complaint. */
const struct codec *format_codec(const struct location *location);

/* ---- Locations ---- */

struct file_option {
    const char *name, *value, *help;
    bool (*set)(struct location *location, const char *text);
    const char *only; /* the formats that take it, such as "raw, wav"; NULL for all */
};

extern const struct file_option file_options[]; /* ends with a row of zeros */

/* Such as "64x4096", in which one extent may be -1. */
bool shape_parse(const char *text, c32_type *shape);

/* The file need not exist. Free it even if this fails. */
bool location_parse(const char *text, struct location *location);
/* With what its own options say. */
struct metadata location_metadata(const struct location *location, struct metadata metadata);
void location_free(struct location *location);
bool location_is_standard(const struct location *location);

/* "c32ctl: PATH: ..." on standard error. */
__attribute__((format(printf, 2, 3))) void location_say(const struct location *location,
                                                        const char *format, ...);
#define complain(...) (location_say(__VA_ARGS__), false)
/* For a complaint about another file. */
#define FILE_AT(name) (&(struct location){.path = (char *)(name)})

/* ---- Reading ---- */

/* Applies the location's options, so that `type` is what the reads will give. The location must
 * outlive the reader. Close it even if this fails. */
bool reader_open(struct reader *reader, const struct location *location);
/* Fewer than `count` samples only at the end. A file that ends before its shape does fails. */
bool reader_read(struct reader *reader, void *samples, size_t count, size_t *got);
void reader_close(struct reader *reader);

/* ---- Writing ---- */

/* Fails now, before any work is done, if the file cannot be made. See output.h for its fate. */
bool writer_open(struct writer *writer, const struct location *location);
/* `exponent` is that of a scaled array, and NULL for any other. */
bool writer_begin(struct writer *writer, const c32_type *type, const int *exponent,
                  struct metadata metadata);
/* Samples of the dtype that was begun with, each to be multiplied by 2^exponent. */
bool writer_write(struct writer *writer, const void *samples, size_t count, int exponent);
/* Flushes, and notes that the file could end here. */
bool writer_checkpoint(struct writer *writer);
/* After a failed write, goes back to the checkpoint, so that the file can still be finished. False
 * if there is none, or the file cannot be cut. */
bool writer_roll_back(struct writer *writer);
bool writer_finish(struct writer *writer);
/* For a codec: complains of errno, and is false. */
bool writer_failed(const struct writer *writer);
/* For a codec's `holds`: the narrowest of float32, float64 and their complex forms that is exact.
 */
c32_dtype writer_holds_floats(const struct writer *writer, c32_dtype dtype);

/* ---- Shapes ---- */

/* Samples in each place along axis 0. */
int64_t row_samples(const c32_type *type);
/* Of a checked type. UNKNOWN_EXTENT if axis 0 is. */
int64_t total_samples(const c32_type *type);
/* Whether it is (1, N), as MATLAB keeps most vectors. */
bool shape_is_row(const c32_type *type);
#define ROW_ADVICE "add ,shape=-1 to make the row a vector"
/* The places along axis 0, or along a row. */
int64_t signal_length(const c32_type *type);
/* As Python prints a tuple. */
struct shape_string {
    char text[C32_MAX_RANK * 22 + 4];
};
struct shape_string shape_string(const c32_type *type);
