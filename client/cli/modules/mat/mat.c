/* MATLAB's .mat, in every version. A variable is column-major with its parts apart, and may be
 * compressed, so it is held in memory, once. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <matio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli/formats/catalog.h"
#include "client/cli/formats/columns.h"
#include "client/cli/formats/module.h"
#include "client/cli/formats/samples.h"

static const char DEFAULT_NAME[] = "data";
enum {
    HEADER_BYTES = 128,
    /* Deflate packs 1032 bytes into one at best, and MATLAB may store a double as a byte. */
    MOST_ELEMENTS_A_BYTE = 1032,
    LONGEST_NAME = 63,
};
static const size_t LARGEST_VERSION_5 = INT32_MAX - (1 << 20); /* bytes in a variable */

/* Those that c32 has no dtype for are widened. */
static const struct element {
    enum matio_classes class;
    enum matio_types type;
    c32_dtype real, complex;
} elements[] = {
    {MAT_C_DOUBLE, MAT_T_DOUBLE, C32_FLOAT64, C32_COMPLEX128},
    {MAT_C_SINGLE, MAT_T_SINGLE, C32_FLOAT32, C32_COMPLEX64},
    {MAT_C_INT8, MAT_T_INT8, C32_INT8, C32_CI8},
    {MAT_C_UINT8, MAT_T_UINT8, C32_UINT8, C32_COMPLEX64},
    {MAT_C_INT16, MAT_T_INT16, C32_INT16, C32_CI16},
    {MAT_C_INT32, MAT_T_INT32, C32_INT32, C32_COMPLEX128},
    {MAT_C_INT64, MAT_T_INT64, C32_INT64, C32_COMPLEX128},
    {MAT_C_UINT16, MAT_T_UINT16, C32_INT32, C32_COMPLEX64},
    {MAT_C_UINT32, MAT_T_UINT32, C32_INT64, C32_COMPLEX128},
    {MAT_C_UINT64, MAT_T_UINT64, C32_INT64, C32_COMPLEX128},
    {0},
};

struct state {
    mat_t *file;
    matvar_t *variable;
    const struct element *element;
    struct columns parts[2];
};

/* matio reports some failures only to its log. */
static char trouble[256];

static void note_trouble(int level, const char *message)
{
    if (level <= MATIO_LOG_LEVEL_CRITICAL && !*trouble)
        snprintf(trouble, sizeof trouble, "%s", message);
}

static struct state *start(const struct location *location)
{
    /* Versions of matio differ in whether the message is const. */
    Mat_LogInitFunc("c32ctl", (void *)note_trouble);
    *trouble = '\0';
    struct state *state = location_is_standard(location) ? NULL : calloc(1, sizeof *state);
    if (!state)
        location_say(location, location_is_standard(location) ? "a .mat file cannot go down a pipe"
                                                              : "out of memory");
    return state;
}

/* ---- Reading ---- */

/* NULL if it is no full array of numbers. */
static const struct element *describe(const matvar_t *variable, c32_type *type)
{
    const struct element *element = elements;
    while (element->real && element->class != variable->class_type)
        element++;
    if (!element->real || !variable->name || !variable->dims || variable->rank > C32_MAX_RANK)
        return NULL;
    type->dtype = variable->isComplex                                 ? element->complex
                  : variable->isLogical && element->real == C32_UINT8 ? C32_BOOL
                                                                      : element->real;
    type->rank = variable->rank;
    for (int axis = 0; axis < type->rank; axis++)
        type->shape[axis] =
            variable->dims[axis] > INT64_MAX ? INT64_MAX : (int64_t)variable->dims[axis];
    return element;
}

/* matio fills what is missing from a version 5 file with zeros, so its variables' lengths are
 * checked against the file's. */
static bool check_length(const struct location *location, int64_t size)
{
    FILE *file = fopen(location->path, "rbe");
    char header[HEADER_BYTES];
    int64_t end = HEADER_BYTES;
    bool opened = file && fread(header, sizeof header, 1, file) == 1;
    for (uint32_t tag[2];
         opened && fseeko(file, end, SEEK_SET) == 0 && fread(tag, sizeof tag, 1, file) == 1;)
        end += (int64_t)sizeof tag +
               (header[HEADER_BYTES - 1] == 'M' ? tag[1] : __builtin_bswap32(tag[1]));
    if (file)
        fclose(file);
    return end <= size ||
           complain(location,
                    "it is truncated: its variables take %" PRId64 " bytes, and there are %" PRId64,
                    end, size);
}

static bool find_variable(const struct location *location, struct state *state)
{
    if (location->member && (state->variable = Mat_VarReadInfo(state->file, location->member)))
        return true;
    struct catalog catalog = {0};
    Mat_Rewind(state->file);
    for (matvar_t *variable; (variable = Mat_VarReadNextInfo(state->file)); Mat_VarFree(variable)) {
        c32_type type;
        if (describe(variable, &type))
            catalog_add(&catalog, variable->name, &type);
    }
    const char *name = *trouble ? NULL : catalog_choose(&catalog, location);
    state->variable = name ? Mat_VarReadInfo(state->file, name) : NULL;
    return state->variable || (*trouble && complain(location, "it is damaged: %s", trouble));
}

static bool mat_open(struct reader *reader)
{
    const struct location *location = reader->location;
    struct state *state = reader->state = start(location);
    struct stat status;
    if (!state)
        return false;
    if (stat(location->path, &status) != 0)
        return complain(location, "cannot read: %s", strerror(errno));
    if (!(state->file = Mat_Open(location->path, MAT_ACC_RDONLY)))
        return complain(location, "it is not a MATLAB file, or it is truncated or damaged");
    if ((Mat_GetVersion(state->file) == MAT_FT_MAT5 && !check_length(location, status.st_size)) ||
        !find_variable(location, state))
        return false;
    if (!(state->element = describe(state->variable, &reader->type)))
        return complain(location, "'%s' is not a full array of numbers, in at most %d axes",
                        location->member, C32_MAX_RANK);
    if (c32_type_bytes(&reader->type, &(size_t){0}) != C32_OK ||
        total_samples(&reader->type) / MOST_ELEMENTS_A_BYTE > status.st_size)
        return complain(location, "it is damaged: it is too short for shape %s",
                        shape_string(&reader->type).text);
    state->parts[0] = state->parts[1] =
        (struct columns){reader->type, NULL, Mat_SizeOfClass(state->element->class), 0};
    return true;
}

/* Not before the first read, since some commands need only the shape. */
static bool load(const struct location *location, struct state *state)
{
    matvar_t *variable = state->variable;
    if (Mat_VarReadDataAll(state->file, variable) != 0 || *trouble || !variable->data)
        return complain(location, "cannot read '%s', which is damaged or too large for memory: %s",
                        variable->name, trouble);
    const mat_complex_split_t *split = variable->data;
    state->parts[0].data = variable->isComplex ? split->Re : variable->data;
    state->parts[1].data = variable->isComplex ? split->Im : NULL;
    return true;
}

/* Each integer lies at the start of its wider place. */
static bool widen(struct reader *reader, char *samples, size_t count)
{
    const struct state *state = reader->state;
    c32_dtype dtype = reader->type.dtype;
    bool complex = sample_is_complex(dtype);
    bool is_signed = state->element->class == MAT_C_INT32 || state->element->class == MAT_C_INT64;
    size_t from = state->parts[0].size, to = c32_dtype_size(dtype) >> complex;
    for (size_t i = 0; i < count << complex; i++) {
        int64_t value = 0;
        memcpy(&value, samples + i * to, from);
        if (is_signed && from == sizeof(int32_t))
            value = (int32_t)value;
        if (value < 0 && !is_signed)
            return complain(reader->location, "it has a uint64 that does not fit int64");
        if (complex)
            sample_put(to == sizeof(float) ? C32_FLOAT32 : C32_FLOAT64, samples, i,
                       (struct sample){(double)value, 0});
        else
            memcpy(samples + i * to, &value, to);
    }
    return true;
}

static bool mat_read(struct reader *reader, void *samples, size_t count, size_t *got)
{
    struct state *state = reader->state;
    if (!state->parts[0].data && !load(reader->location, state))
        return false;
    c32_dtype dtype = reader->type.dtype;
    size_t size = c32_dtype_size(dtype);
    *got = columns_read(&state->parts[0], samples, size, count);
    if (state->parts[1].data)
        columns_read(&state->parts[1], (char *)samples + size / 2, size, count);
    enum matio_classes class = state->element->class;
    bool as_is = class == MAT_C_DOUBLE || class == MAT_C_SINGLE || class == MAT_C_INT8 ||
                 class == MAT_C_INT16;
    return as_is || widen(reader, samples, *got);
}

static bool mat_skip(struct reader *reader, int64_t count)
{
    struct state *state = reader->state;
    state->parts[1].position = state->parts[0].position += count;
    return true;
}

static void mat_close(struct reader *reader)
{
    struct state *state = reader->state;
    if (state && state->file) {
        Mat_VarFree(state->variable);
        Mat_Close(state->file);
    }
    free(state);
}

/* ---- Writing ---- */

static c32_dtype mat_holds(const struct writer *writer, c32_dtype dtype)
{
    return sample_is_whole(dtype) && !sample_is_complex(dtype) ? dtype
                                                               : writer_holds_floats(writer, dtype);
}

static bool check_name(const struct location *location)
{
    const char *name = location->member ? location->member : "";
    size_t length = 0, others = 0;
    while (isalpha((unsigned char)name[length]) ||
           (length && (isdigit((unsigned char)name[length]) || name[length] == '_')))
        length++;
    if (name[length] || length > LONGEST_NAME)
        return complain(location, "'%s' cannot be the name of a MATLAB variable", name);
    mat_t *old = Mat_Open(location->path, MAT_ACC_RDONLY);
    for (matvar_t *variable; old && (variable = Mat_VarReadNextInfo(old)); Mat_VarFree(variable))
        others += !variable->name || strcmp(variable->name, name) != 0;
    if (old)
        Mat_Close(old);
    return catalog_may_replace(location, others);
}

static bool mat_begin(struct writer *writer)
{
    const struct location *location = writer->location;
    c32_dtype dtype = writer->type.dtype;
    int64_t count = total_samples(&writer->type);
    if (count == UNKNOWN_EXTENT)
        return complain(location, "a .mat file cannot grow with a stream: write .h5 or .npy");
    struct state *state = writer->state = start(location);
    if (!state || !check_name(location))
        return false;
    state->element = elements;
    while (state->element->real != (dtype == C32_BOOL ? C32_UINT8 : dtype) &&
           state->element->complex != dtype)
        state->element++;
    size_t size = Mat_SizeOfClass(state->element->class);
    for (int part = 0; part <= sample_is_complex(dtype); part++) {
        state->parts[part] = (struct columns){writer->type, calloc(count + 1, size), size, 0};
        if (!state->parts[part].data)
            return complain(location, "the variable does not fit in memory: write .h5 or .npy");
    }
    return true;
}

static bool mat_write(struct writer *writer, const void *samples, size_t count)
{
    struct state *state = writer->state;
    size_t size = c32_dtype_size(writer->type.dtype);
    for (int part = 0; part < 2 && state->parts[part].data; part++)
        columns_write(&state->parts[part], (const char *)samples + part * size / 2, size, count);
    return true;
}

/* A vector becomes a row, as in SciPy. */
static matvar_t *make_variable(const struct writer *writer, mat_complex_split_t *split)
{
    const struct element *element = ((const struct state *)writer->state)->element;
    const c32_type *type = &writer->type;
    size_t extents[C32_MAX_RANK] = {1, 1};
    int rank = type->rank < 2 ? 2 : type->rank;
    for (int axis = 0; axis < type->rank; axis++)
        extents[rank - type->rank + axis] = type->shape[axis];
    int flags = MAT_F_DONT_COPY_DATA | (split->Im ? MAT_F_COMPLEX : 0) |
                (type->dtype == C32_BOOL ? MAT_F_LOGICAL : 0);
    return Mat_VarCreate(writer->location->member ? writer->location->member : DEFAULT_NAME,
                         element->class, element->type, rank, extents,
                         split->Im ? split : split->Re, flags);
}

static bool mat_finish(struct writer *writer)
{
    struct state *state = writer->state;
    mat_complex_split_t split = {state->parts[0].data, state->parts[1].data};
    size_t bytes = total_samples(&writer->type) * c32_dtype_size(writer->type.dtype);
    matvar_t *variable = make_variable(writer, &split);
    mat_t *file =
        Mat_CreateVer(writer->path, NULL, bytes > LARGEST_VERSION_5 ? MAT_FT_MAT73 : MAT_FT_MAT5);
    bool good = variable && file && Mat_VarWrite(file, variable, MAT_COMPRESSION_NONE) == 0;
    good &= file && Mat_Close(file) == 0;
    Mat_VarFree(variable);
    free(split.Re);
    free(split.Im);
    free(state);
    /* matio does not look at what its writes return. */
    struct stat status;
    good =
        good && stat(writer->path, &status) == 0 && (size_t)status.st_size >= HEADER_BYTES + bytes;
    return good ? bytes > LARGEST_VERSION_5 || check_length(FILE_AT(writer->path), status.st_size)
                : complain(writer->location, "cannot write it whole: is the disk full?");
}

const struct codec module_codec = {mat_open,  mat_read,  mat_skip,  mat_close,
                                   mat_holds, mat_begin, mat_write, mat_finish};
