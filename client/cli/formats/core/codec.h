/* The interface that each file format implements. A codec moves samples in pieces, in C order and
 * little-endian, so that a file need not be held whole.
 *
 * The caller of reader.h or writer.h owns the reader or writer, and the codec owns its `state`.
 * Each is used by one thread at a time. */
#pragma once

#include <stdio.h>

#include "client/cli/formats/core/location.h"

struct reader {
    const struct location *location;
    c32_type type;
    struct metadata metadata;
    struct json_t *sigmf; /* all the metadata of a SigMF recording; NULL for other files */
    int64_t file_length;  /* along axis 0, before offset=, count= and shape= */
    int64_t channels;     /* values for each tick of the sample rate, whatever shape= says */
    bool is_capture;      /* its integers are samples of a signal */
    void *state;          /* the codec's */
    bool wrong_format;    /* set by a failed `open`, to have the known formats listed */

    /* Private to reader.c. */
    const struct codec *codec; /* while it is open */
    int64_t left;              /* samples still to read; UNKNOWN_EXTENT if not known */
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

    int64_t written; /* the number of samples before the current call of `write` */

    /* Private to writer.c. */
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
    /* Skips samples that are known to exist. If it is NULL, they are read and dropped. */
    bool (*skip)(struct reader *reader, int64_t count);
    void (*close)(struct reader *reader);

    /* The dtype in which the format stores this one, or 0 after an error message. Never a 16-bit
     * float, unless `dtype` is one. */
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
    const char *module; /* the module with the codec, if `codec` is NULL: see module.h */
    /* The extensions of a format that has two files. */
    const char *samples_extension, *header_extension;
    bool has_members, is_picture;
};

/* For a codec: reports errno as a write error, and returns false. */
bool writer_failed(const struct writer *writer);
/* For a codec's `holds`: the narrowest of float32, float64 and their complex forms that is exact.
 */
c32_dtype writer_holds_floats(const struct writer *writer, c32_dtype dtype);
