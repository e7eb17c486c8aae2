/* NumPy's .npy: a magic string, a version, a Python dict that describes the array, and its data. */
#include "client/cli/formats/binary/npy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/formats/core/samples.h"

static const char MAGIC[] = "\x93NUMPY";
enum {
    MAGIC_BYTES = 6,
    PREAMBLE_BYTES = 10, /* of version 1: the magic, the version and the header's length */
    ALIGNMENT = 64,
    LONGEST_HEADER = 1 << 20,
    EXTENT_DIGITS = 20, /* room that a growing file keeps for axis 0 */
};

/* NumPy's code for a plain type, and the dtype of a record of two of them. */
static const struct npy_dtype {
    const char *code;
    c32_dtype single, pair;
} elements[] = {
    {"b1", C32_BOOL, 0},
    {"i1", C32_INT8, C32_CI8},
    {"u1", C32_UINT8, C32_CU8},
    {"i2", C32_INT16, C32_CI16},
    {"i4", C32_INT32, 0},
    {"i8", C32_INT64, 0},
    {"f2", C32_FLOAT16, C32_COMPLEX32},
    {"f4", C32_FLOAT32, C32_COMPLEX64},
    {"f8", C32_FLOAT64, C32_COMPLEX128},
    {"c8", C32_COMPLEX64, 0},
    {"c16", C32_COMPLEX128, 0},
    {"u2", C32_UINT16, 0},
    {"u4", C32_UINT32, 0},
    {"u8", C32_UINT64, 0},
    {0},
};

/* ---- Reading the dict ---- */

enum { WORD_BYTES = 32 };

static bool accept(const char **at, const char *text)
{
    *at += strspn(*at, " \t\r\n");
    bool found = strncmp(*at, text, strlen(text)) == 0;
    *at += found ? strlen(text) : 0;
    return found;
}

static bool read_string(const char **at, char word[WORD_BYTES])
{
    const char *quote = accept(at, "'") ? "'" : accept(at, "\"") ? "\"" : NULL;
    size_t length = quote ? strcspn(*at, quote) : 0;
    snprintf(word, WORD_BYTES, "%.*s", (int)length, *at);
    *at += length;
    return quote && accept(at, quote);
}

/* [('r', CODE), ('i', CODE)] */
static bool read_pair(const char **at, char code[WORD_BYTES])
{
    char names[2][WORD_BYTES], other[WORD_BYTES];
    for (int i = 0; i < 2; i++) {
        if (!accept(at, "(") || !read_string(at, names[i]) || !accept(at, ",") ||
            !read_string(at, i ? other : code) || !accept(at, ")"))
            return false;
        accept(at, ",");
    }
    return sample_part_names(names[0], names[1]) && strcmp(code, other) == 0 && accept(at, "]");
}

static bool read_descr(struct reader *reader, const char **at)
{
    struct dense *dense = reader->state;
    char descr[WORD_BYTES];
    bool pair = accept(at, "[");
    if (pair && !read_pair(at, descr))
        return complain(
            reader->location,
            "its records are not complex numbers, such as [('r', '<f2'), ('i', '<f2')]");
    if (!pair && !read_string(at, descr))
        return complain(reader->location, "its header is damaged: 'descr' is not a string");
    const char *code = descr + strspn(descr, "<>|=");
    if (*code == 'O')
        return complain(reader->location, "it holds pickled Python objects, which are never read");
    const struct npy_dtype *element = elements;
    while (element->code && strcmp(element->code, code) != 0)
        element++;
    reader->type.dtype = pair ? element->pair : element->single;
    dense->big_endian = *descr == '>';
    return reader->type.dtype || complain(reader->location, "c32 has no dtype for %s'%s'",
                                          pair ? "pairs of " : "", descr);
}

static bool read_shape(struct reader *reader, const char **at)
{
    c32_type *type = &reader->type;
    bool good = accept(at, "(");
    for (type->rank = 0; good && !accept(at, ")"); type->rank++) {
        if (type->rank == C32_MAX_RANK)
            return complain(reader->location, "it has more than %d axes", C32_MAX_RANK);
        char *end;
        errno = 0;
        type->shape[type->rank] = strtoll(*at, &end, 10);
        if (errno == ERANGE)
            return complain(reader->location, "an extent of its shape is too large");
        good = end != *at && type->shape[type->rank] >= 0;
        *at = end + (*end == 'L'); /* as Python 2 wrote it */
        good &= accept(at, ",") || **at == ')';
    }
    return good ||
           complain(reader->location, "its header is damaged: 'shape' is no tuple of sizes");
}

static bool read_order(struct reader *reader, const char **at)
{
    struct dense *dense = reader->state;
    return (dense->column_major = accept(at, "True")) || accept(at, "False") ||
           complain(reader->location, "its header is damaged: 'fortran_order' is no boolean");
}

static bool read_dict(struct reader *reader, const char *at)
{
    static const struct {
        const char *key;
        bool (*read)(struct reader *reader, const char **at);
    } fields[] = {{"descr", read_descr}, {"fortran_order", read_order}, {"shape", read_shape}};
    enum { FIELDS = sizeof fields / sizeof *fields };
    unsigned seen = 0;
    bool open = accept(&at, "{");
    for (char key[WORD_BYTES]; open && read_string(&at, key) && accept(&at, ":");
         accept(&at, ",")) {
        int field = 0;
        while (field < FIELDS && strcmp(fields[field].key, key) != 0)
            field++;
        if (field == FIELDS)
            break;
        if (!fields[field].read(reader, &at))
            return false;
        seen |= 1U << field;
    }
    return (seen == (1U << FIELDS) - 1 && accept(&at, "}")) ||
           complain(reader->location,
                    "its header is damaged: it is no dict of 'descr', 'fortran_order' and 'shape'");
}

/* ---- Reading ---- */

static bool read_magic(struct reader *reader, const struct dense *dense)
{
    char magic[MAGIC_BYTES] = "";
    size_t got = fread(magic, 1, sizeof magic, dense->file);
    if (got == 0)
        return complain(reader->location, "it is empty");
    if (memcmp(magic, MAGIC, got) == 0)
        return true;
    if (memcmp(magic, "PK\3\4", 4) == 0)
        return complain(reader->location, "it is a zip archive: for a .npz file, add ,format=npz");
    if (magic[0] == '\x80' && magic[1] >= 2 && magic[1] <= 5 && !reader->location->format_guessed)
        return complain(reader->location, "it is a Python pickle, which is never read");
    location_say(reader->location, "it is not a .npy file: say what it is with ,format=NAME");
    reader->wrong_format = true;
    return false;
}

bool npy_read_header(struct reader *reader, bool *is_text)
{
    *is_text = false;
    uint8_t version[2];
    if (!read_magic(reader, reader->state) ||
        !dense_read_exactly(reader, version, sizeof version, "its header"))
        return false;
    if (version[0] < 1 || version[0] > 3)
        return complain(reader->location, "it is .npy version %d, and only 1 to 3 are known",
                        version[0]);
    uint32_t length = 0;
    if (!dense_read_exactly(reader, &length, version[0] == 1 ? 2 : 4, "its header"))
        return false;
    char *header = length <= LONGEST_HEADER ? calloc(1, length + 1) : NULL;
    if (!header)
        return complain(reader->location, "its header claims %u bytes, which is too many", length);
    bool good =
        dense_read_exactly(reader, header, length, "its header") && read_dict(reader, header);
    *is_text = strstr(header, "'descr': '<U") || strstr(header, "'descr': '|S");
    free(header);
    return good;
}

static bool npy_open(struct reader *reader)
{
    return dense_open(reader, reader->location->path) && npy_read_header(reader, &(bool){false}) &&
           dense_start(reader);
}

/* ---- Writing ---- */

static const struct npy_dtype *element_of(c32_dtype dtype)
{
    const struct npy_dtype *element = elements;
    while (element->code && element->single != dtype)
        element++;
    return element->code ? element : NULL;
}

static c32_dtype npy_holds(const struct writer *writer, c32_dtype dtype)
{
    (void)writer;
    return dtype == C32_COMPLEX32 || element_of(dtype) ? dtype : C32_COMPLEX64;
}

/* The header's size does not depend on axis 0, so it can be rewritten once that length is known. */
static bool write_header(struct writer *writer)
{
    c32_dtype dtype = writer->type.dtype;
    char descr[WORD_BYTES] = "[('r', '<f2'), ('i', '<f2')]";
    if (dtype != C32_COMPLEX32)
        snprintf(descr, sizeof descr, "'%c%s'", c32_dtype_size(dtype) == 1 ? '|' : '<',
                 element_of(dtype)->code);
    char header[sizeof(struct shape_string) + 4 * ALIGNMENT];
    struct shape_string shape = shape_string(&writer->type);
    size_t used = PREAMBLE_BYTES + sprintf(header + PREAMBLE_BYTES,
                                           "{'descr': %s, 'fortran_order': False, 'shape': %s, }",
                                           descr, shape.text);
    size_t size =
        (used - strcspn(shape.text + 1, ",)") + EXTENT_DIGITS + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    memset(header + used, ' ', size - used);
    header[size - 1] = '\n';
    size_t length = size - PREAMBLE_BYTES;
    memcpy(mempcpy(header, MAGIC, MAGIC_BYTES), (uint8_t[]){1, 0, length & 0xff, length >> 8}, 4);
    return dense_write_bytes(writer, header, size);
}

static bool npy_begin(struct writer *writer)
{
    if (writer->type.rank && writer->type.shape[0] == UNKNOWN_EXTENT) {
        if (ftello(writer->file) != 0 || (fcntl(fileno(writer->file), F_GETFL) & O_APPEND))
            return complain(writer->location,
                            "a .npy file begins with its length, so a stream "
                            "cannot go down a pipe: add ,format=cf32 or the like");
        writer->state = writer; /* a flag: the header must be rewritten at the end */
    }
    return write_header(writer);
}

static bool npy_finish(struct writer *writer)
{
    if (writer->state && fseeko(writer->file, 0, SEEK_SET) != 0)
        return writer_failed(writer);
    return !writer->state || write_header(writer);
}

const struct codec npy_codec = {npy_open,  dense_read, dense_skip,  dense_close,
                                npy_holds, npy_begin,  dense_write, npy_finish};
