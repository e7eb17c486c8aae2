/* Versions 4 to 7, through matio. From version 5 on, a file is a header and then one tagged data
 * element for each variable. An update copies the other variables' elements byte for byte, since
 * matio cannot read and write back every class. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "client/cli/modules/mat/variables.h"

enum {
    TAG_BYTES = 8,
    SUBSYSTEM_OFFSET_AT = 116, /* in the header: where the data of objects is */
    /* Deflate packs 1032 bytes into one at best, and MATLAB may store a double as a byte. */
    MOST_ELEMENTS_A_BYTE = 1032,
    LEADING_BYTES = 1024, /* of a variable: enough for its flags, extents and name */
};

/* matio reports some failures only to its log. */
static char trouble[256];

static void note_trouble(int level, const char *message)
{
    if (level <= MATIO_LOG_LEVEL_CRITICAL && !*trouble)
        snprintf(trouble, sizeof trouble, "%s", message);
}

static void start_log(void)
{
    /* Versions of matio differ in whether the message is const. */
    Mat_LogInitFunc("c32ctl", (void *)note_trouble);
    *trouble = '\0';
}

/* matio fills what is missing from a file with zeros, and does not look at what its writes return.
 * So the variables' lengths are checked against the file's. */
static bool check_length(const struct location *location, const char *path)
{
    FILE *file = fopen(path, "rbe");
    char header[MAT_HEADER_BYTES];
    int64_t end = MAT_HEADER_BYTES;
    bool opened = file && fread(header, sizeof header, 1, file) == 1;
    for (uint32_t tag[2];
         opened && fseeko(file, end, SEEK_SET) == 0 && fread(tag, sizeof tag, 1, file) == 1;)
        end += (int64_t)sizeof tag +
               (header[MAT_HEADER_BYTES - 1] == 'M' ? tag[1] : __builtin_bswap32(tag[1]));
    int64_t size = opened && fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : 0;
    if (file)
        fclose(file);
    return end <= size ||
           complain(location,
                    "it is truncated: its variables take %" PRId64 " bytes, and there are %" PRId64,
                    end, size);
}

/* ---- Reading ---- */

/* NULL if it is no full array of numbers. */
static const struct element *describe(const matvar_t *variable, c32_type *type)
{
    const struct element *element = elements;
    while (element->name && element->class != variable->class_type)
        element++;
    if (!element->name || !variable->dims || variable->rank > C32_MAX_RANK)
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

static void visit(struct mat_array *array, struct walk *walk, matvar_t *variable)
{
    if (walk_arrives(walk)) {
        array->field = variable;
        array->element = describe(variable, &array->type);
        return;
    }
    enum matio_classes class = variable->class_type;
    if (class >= MAT_C_SPARSE && class <= MAT_C_UINT64) {
        c32_type type;
        walk_list(walk, describe(variable, &type) ? &type : NULL);
    }
    if ((class != MAT_C_STRUCT && class != MAT_C_CELL) || !variable->data)
        return;
    /* Its data is a pointer for each cell, or for each field of each element. */
    matvar_t **children = variable->data;
    size_t count = variable->nbytes / sizeof(matvar_t *), length = strlen(walk->name);
    size_t fields = class == MAT_C_STRUCT ? Mat_VarGetNumberOfFields(variable) : 0;
    char *const *names = Mat_VarGetStructFieldnames(variable);
    for (size_t i = 0; i < count; i++) {
        bool inside = !fields ? walk_enter(walk, "{%zu}", i + 1)
                      : count == fields
                          ? walk_enter(walk, ".%s", names[i])
                          : walk_enter(walk, "(%zu).%s", i / fields + 1, names[i % fields]);
        if (inside && children[i])
            visit(array, walk, children[i]);
        walk_leave(walk, length);
    }
}

static bool open_file(const struct location *location, struct mat_array *array)
{
    start_log();
    if (!(array->file = Mat_Open(location->path, MAT_ACC_RDONLY)))
        return complain(location, "it is not a MATLAB file, or it is truncated or damaged");
    return Mat_GetVersion(array->file) != MAT_FT_MAT5 || check_length(location, location->path);
}

static bool walk_file(const struct location *location, struct mat_array *array, struct walk *walk)
{
    Mat_Rewind(array->file);
    while (!walk->found) {
        Mat_VarFree(array->variable);
        if (!(array->variable = Mat_VarReadNextInfo(array->file)))
            break;
        /* The data of objects is in a variable with no name. */
        const char *name = array->variable->name;
        if (name && *name) {
            if (walk_enter(walk, "%s", name))
                visit(array, walk, array->variable);
            walk_leave(walk, 0);
        }
    }
    struct stat status;
    if (array->element && (c32_type_bytes(&array->type, &(size_t){0}) != C32_OK ||
                           stat(location->path, &status) != 0 ||
                           total_samples(&array->type) / MOST_ELEMENTS_A_BYTE > status.st_size))
        return complain(location, "it is damaged: it is too short for shape %s",
                        shape_string(&array->type).text);
    return walk->found || !*trouble || complain(location, "it is damaged: %s", trouble);
}

static bool load(const struct location *location, struct mat_array *array)
{
    const matvar_t *field = array->field;
    if (Mat_VarReadDataAll(array->file, array->variable) != 0 || *trouble || !field->data)
        return complain(location, "cannot read '%s', which is damaged or too large for memory: %s",
                        array->variable->name, trouble);
    const mat_complex_split_t *split = field->data;
    array->parts[0].data = field->isComplex ? split->Re : field->data;
    array->parts[1].data = field->isComplex ? split->Im : NULL;
    return true;
}

static void close_file(struct mat_array *array)
{
    Mat_VarFree(array->variable);
    if (array->file)
        Mat_Close(array->file);
}

/* ---- Writing ---- */

/* Reads the start of the variable whose element is at `at`, inflating it if need be. */
static bool read_leading(int fd, int64_t at, const uint32_t tag[2], uint32_t *words)
{
    if (tag[0] != MAT_T_COMPRESSED)
        return pread(fd, words, LEADING_BYTES, at) >= TAG_BYTES;
    unsigned char packed[4 * LEADING_BYTES];
    ssize_t size = pread(fd, packed, sizeof packed, at + TAG_BYTES);
    z_stream stream = {.next_in = packed,
                       .avail_in = size > 0 ? size : 0,
                       .next_out = (unsigned char *)words,
                       .avail_out = LEADING_BYTES};
    int status = inflateInit(&stream) == Z_OK ? inflate(&stream, Z_SYNC_FLUSH) : Z_MEM_ERROR;
    inflateEnd(&stream);
    return status == Z_OK || status == Z_STREAM_END;
}

/* A variable's name is its first subelement of type int8. False if there is none. */
static bool compare_name(int fd, int64_t at, const uint32_t tag[2], const char *name, bool *same)
{
    uint32_t words[LEADING_BYTES / 4] = {0};
    if (!read_leading(fd, at, tag, words) || words[0] != MAT_T_MATRIX)
        return false;
    for (size_t i = 2; 4 * i + TAG_BYTES + strlen(name) < LEADING_BYTES;) {
        /* Up to 4 bytes of data may share the tag, whose first word then has their number too. */
        bool small = words[i] >> 16;
        size_t size = small ? words[i] >> 16 : words[i + 1];
        if ((words[i] & 0xffff) == MAT_T_INT8) {
            *same = size == strlen(name) && memcmp(&words[i + 2 - small], name, size) == 0;
            return true;
        }
        i += small ? 2 : 2 + (size + 7) / 8 * 2;
    }
    return false;
}

/* Appends every variable but the named one, and puts the old header in place. */
static bool keep_others(struct writer *writer, const struct update *update, const char *name)
{
    char header[MAT_HEADER_BYTES];
    int fd = fileno(writer->file);
    if (pread(update->old, header, sizeof header, 0) != sizeof header)
        return writer_failed(writer);
    int64_t subsystem;
    memcpy(&subsystem, header + SUBSYSTEM_OFFSET_AT, sizeof subsystem);
    uint32_t tag[2];
    for (int64_t at = sizeof header; at < update->status.st_size;
         at += TAG_BYTES + (int64_t)tag[1]) {
        bool replaced;
        if (pread(update->old, tag, sizeof tag, at) != sizeof tag ||
            !compare_name(update->old, at, tag, name, &replaced))
            return complain(writer->location,
                            "it is damaged at byte %" PRId64 ", so it is left as it is", at);
        if (at == subsystem)
            memcpy(header + SUBSYSTEM_OFFSET_AT, &(int64_t){lseek(fd, 0, SEEK_END)}, sizeof at);
        if (!replaced && !update_copy(update, writer, at, TAG_BYTES + (int64_t)tag[1]))
            return false;
    }
    return pwrite(fd, header, sizeof header, 0) == sizeof header || writer_failed(writer);
}

static bool store(struct writer *writer, const struct update *update, const char *name,
                  const struct mat_array *array)
{
    start_log();
    c32_type type = matlab_shape(&array->type);
    size_t extents[C32_MAX_RANK];
    for (int axis = 0; axis < type.rank; axis++)
        extents[axis] = type.shape[axis];
    mat_complex_split_t split = {array->parts[0].data, array->parts[1].data};
    int flags = MAT_F_DONT_COPY_DATA | (split.Im ? MAT_F_COMPLEX : 0) |
                (type.dtype == C32_BOOL ? MAT_F_LOGICAL : 0);
    matvar_t *variable = Mat_VarCreate(name, array->element->class, array->element->type, type.rank,
                                       extents, split.Im ? &split : split.Re, flags);
    mat_t *file = Mat_CreateVer(writer->path, NULL, MAT_FT_MAT5);
    bool good = variable && file && Mat_VarWrite(file, variable, MAT_COMPRESSION_NONE) == 0;
    good &= file && Mat_Close(file) == 0;
    Mat_VarFree(variable);
    struct stat status;
    if (!good || stat(writer->path, &status) != 0 ||
        status.st_size <
            MAT_HEADER_BYTES + total_samples(&type) * (int64_t)c32_dtype_size(type.dtype))
        return complain(writer->location, "cannot write it whole: is the disk full?");
    return check_length(writer->location, writer->path) &&
           (update->old < 0 || keep_others(writer, update, name));
}

const struct version version5 = {open_file, walk_file, load, close_file, store};
