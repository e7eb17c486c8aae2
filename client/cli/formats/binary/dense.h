/* Shared code for formats whose samples are contiguous in a file or a pipe. A codec opens the
 * file, reads its own header, describes the layout, and leaves the rest to these functions. The
 * state belongs to the reader, and dense_close frees it. */
#pragma once

#include "client/cli/formats/binary/column_major.h"
#include "client/cli/formats/containers/archive.h"

/* The reader's state. */
struct dense {
    FILE *file;
    /* The codec may set these before dense_start. */
    bool big_endian;
    bool column_major;  /* the first axis varies fastest; samples still come out in C order */
    bool full_scale;    /* integers are read as -1 to 1 even without units=fullscale */
    size_t sample_size; /* in the file, if `widen` is set */
    /* Turns little-endian samples into the reader's dtype, in place. False after an error message.
     */
    bool (*widen)(struct reader *reader, void *samples, size_t count);
    void *own; /* whatever else the codec keeps; freed with the rest */

    /* Private to dense.c. */
    int64_t member_size; /* UNKNOWN_EXTENT unless the file is a member of an archive */
    char *mapping;       /* of a column-major array */
    size_t mapped_bytes;
    struct column_major columns;
};

/* Opens the path, where "-" is standard input. NULL after an error message. */
struct dense *dense_open(struct reader *reader, const char *path);
/* The same for a member of an archive, which dense_close will close. */
struct dense *dense_open_member(struct reader *reader, struct member member);
/* Moves forward, in a file, a pipe or a member. False after an error message. */
bool dense_skip_bytes(struct reader *reader, int64_t size);
/* False after an error message, in which `what` names the bytes: "its header". */
bool dense_read_exactly(struct reader *reader, void *bytes, size_t size, const char *what);
/* The bytes from the current position to the end. UNKNOWN_EXTENT for a pipe. */
int64_t dense_bytes_left(const struct dense *dense);
/* Call it at the first sample, once the reader's type is set. Refuses a file that is too short. */
bool dense_start(struct reader *reader);
void dense_warn_of_rest(const struct reader *reader, size_t bytes);

/* For `widen`: integers of up to 32 bits a part become floats, as counts or at full scale. Unsigned
 * ones are centred, as cu8 is, unless they are real counts. */
bool dense_widen_signed(struct reader *reader, void *samples, size_t count);
bool dense_widen_unsigned(struct reader *reader, void *samples, size_t count);

/* For struct codec. */
bool dense_read(struct reader *reader, void *samples, size_t count, size_t *got);
bool dense_skip(struct reader *reader, int64_t count);
void dense_close(struct reader *reader);
bool dense_write(struct writer *writer, const void *samples, size_t count);

/* Reverses the bytes of each part, of `size` bytes, among `total` bytes. */
void dense_swap_bytes(char *parts, size_t total, size_t size);
bool dense_write_bytes(struct writer *writer, const void *bytes, size_t size);
