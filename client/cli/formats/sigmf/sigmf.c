/* SigMF: samples in NAME.sigmf-data, described by the JSON in NAME.sigmf-meta. An archive,
 * NAME.sigmf, holds such pairs. */
#include <float.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "client/cli/formats/binary/dense.h"
#include "client/cli/formats/core/samples.h"
#include "client/cli/formats/sigmf/origin.h"

static const char VERSION[] = "1.2.0";

/* Those that c32 has no dtype for are widened to floats that hold them exactly. */
static const struct sigmf_datatype {
    const char *name;
    size_t size;
    c32_dtype real, complex;
} parts[] = {
    {"f32", 4, C32_FLOAT32, C32_COMPLEX64},
    {"f64", 8, C32_FLOAT64, C32_COMPLEX128},
    {"i8", 1, C32_INT8, C32_CI8},
    {"u8", 1, C32_UINT8, C32_CU8},
    {"i16", 2, C32_INT16, C32_CI16},
    {"u16", 2, C32_FLOAT32, C32_COMPLEX64},
    {"i32", 4, C32_FLOAT64, C32_COMPLEX128},
    {"u32", 4, C32_FLOAT64, C32_COMPLEX128},
    {0},
};

/* Captures may have headers of their own, in among the samples. */
struct gaps {
    int64_t position; /* in samples, as are the gaps' positions */
    size_t next, count;
    struct gap {
        int64_t at, bytes;
    } gap[];
};

/* The metadata, while it is being read. */
struct meta {
    const struct location *file;
    json_t *global, *captures, *annotations;
    int64_t channels;
    char member[PATH_MAX]; /* its name in an archive; else empty */
};

/* ---- Finding the metadata ---- */

static json_t *parse_metadata(const struct location *file, FILE *stream)
{
    char *text = NULL;
    /* It stops at a NUL, so a large binary file is refused at once. */
    ssize_t size = getdelim(&text, &(size_t){0}, '\0', stream);
    json_t *root = NULL;
    if (ferror(stream)) {
        location_say(file, "cannot read: %m");
    } else if (size <= 0) {
        location_say(file, "it is empty");
    } else if (!text[size - 1]) {
        location_say(file, "it is binary or UTF-16, and not UTF-8 text");
    } else {
        const char *json = text + (strncmp(text, "\ufeff", 3) == 0 ? 3 : 0);
        json_error_t error;
        root = json_loads(json, JSON_REJECT_DUPLICATES, &error);
        /* SigMF's counts are unsigned, and jansson's integers are not. */
        if (!root && json_error_code(&error) == json_error_numeric_overflow)
            root = json_loads(json, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
        if (!root)
            location_say(file, "line %d, column %d: it is not valid JSON: %s", error.line,
                         error.column, error.text);
    }
    free(text);
    return root;
}

static bool load_from_file(struct reader *reader, const struct location *file)
{
    FILE *stream = fopen(file->path, "re");
    if (!stream)
        return complain(file, "cannot read: %m");
    reader->sigmf = parse_metadata(file, stream);
    fclose(stream);
    return reader->sigmf;
}

/* The length of the stem of a name that ends in .sigmf-meta, and 0 for any other name. */
static int stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, ".sigmf-meta") == 0 ? (int)(dot - name) : 0;
}

struct archive_search {
    struct reader *reader;
    struct meta *meta;
    int matches;
    char names[512]; /* of all recordings, for a message */
};

/* Parses the first recording that the user may mean, and goes on to count the others. */
static bool visit_member(const char *name, const struct member *member, void *context)
{
    struct archive_search *search = context;
    const struct location *location = search->reader->location;
    const char *base = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    /* The tar of macOS adds a file "._NAME" for each that has attributes. */
    if (!stem_length(base) || strncmp(base, "._", 2) == 0)
        return false;
    size_t used = strlen(search->names);
    snprintf(search->names + used, sizeof search->names - used, "%s%.*s", used ? ", " : "",
             stem_length(name), name);
    const char *wanted = location->member, *own = wanted && strchr(wanted, '/') ? name : base;
    bool matches = !wanted || (strlen(wanted) == (size_t)stem_length(own) &&
                               strncmp(wanted, own, strlen(wanted)) == 0);
    if (matches && !search->matches++) {
        snprintf(search->meta->member, sizeof search->meta->member, "%s", name);
        search->reader->sigmf = parse_metadata(location, member->file);
    }
    return false;
}

static bool load_from_archive(struct reader *reader, struct meta *meta)
{
    struct archive_search search = {.reader = reader, .meta = meta};
    if (!member_search(reader->location->path, visit_member, &search, &(struct member){0}))
        return false;
    if (!*search.names)
        return complain(reader->location, "it holds no .sigmf-meta file");
    if (search.matches != 1)
        return complain(reader->location, "add :NAME to choose one of its recordings: %s",
                        search.names);
    return reader->sigmf;
}

/* ---- Reading the metadata ---- */

/* Leaves the value alone if the key is absent or null. */
static bool get_real(const struct meta *meta, const json_t *object, const char *key, double *value)
{
    const json_t *item = json_object_get(object, key);
    if (json_is_number(item))
        *value = json_number_value(item);
    return !item || json_is_null(item) || json_is_number(item) ||
           complain(meta->file, "%s is not a number", key);
}

static bool get_count(const struct meta *meta, const json_t *object, const char *key,
                      int64_t *count)
{
    double value = (double)*count;
    if (!get_real(meta, object, key, &value))
        return false;
    if (value < 0 || value > 0x1p62 || value != floor(value))
        return complain(meta->file, "%s is %g, which is no count", key, value);
    *count = (int64_t)value;
    return true;
}

static bool read_datatype(struct reader *reader, const struct meta *meta)
{
    struct dense *dense = reader->state;
    const char *text = json_string_value(json_object_get(meta->global, "core:datatype"));
    if (!text)
        return complain(meta->file, "it has no core:datatype in its 'global' object");
    bool complex = strspn(text, "cC") == 1, real = strspn(text, "rR") == 1;
    for (const struct sigmf_datatype *part = parts; (complex || real) && part->name; part++) {
        if (strncasecmp(text + 1, part->name, strlen(part->name)) != 0)
            continue;
        const char *order = text + 1 + strlen(part->name);
        dense->big_endian = strcasecmp(order, "_be") == 0;
        if (!dense->big_endian && strcasecmp(order, "_le") != 0 && (*order || part->size > 1))
            return complain(meta->file, "core:datatype '%s' must end in _le or _be", text);
        reader->type.dtype = complex ? part->complex : part->real;
        reader->is_capture = true;
        dense->sample_size = part->size << complex;
        if (dense->sample_size != c32_dtype_size(reader->type.dtype))
            dense->widen = *part->name == 'u' ? dense_widen_unsigned : dense_widen_signed;
        return true;
    }
    return complain(meta->file, "core:datatype '%s' is none of SigMF's, such as cf32_le", text);
}

/* Takes the captures' headers off `bytes`. The frequency is that of the first sample to be read. */
static bool read_captures(struct reader *reader, const struct meta *meta, int64_t *bytes)
{
    struct dense *dense = reader->state;
    size_t count = json_array_size(meta->captures);
    struct gaps *gaps = dense->own = calloc(1, sizeof *gaps + count * sizeof *gaps->gap);
    if (!gaps)
        return complain(meta->file, "out of memory");
    int64_t first = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *capture = json_array_get(meta->captures, i);
        int64_t start = 0, header = 0;
        if (!get_count(meta, capture, "core:sample_start", &start) ||
            !get_count(meta, capture, "core:header_bytes", &header) ||
            (!i && !get_count(meta, meta->global, "core:offset", &first)))
            return false;
        /* Some recorders count from core:offset, and others from 0. */
        first = i || start >= first ? first : 0;
        start -= first;
        if ((!i || start <= reader->location->offset) &&
            !get_real(meta, capture, "core:frequency", &reader->metadata.frequency))
            return false;
        if (!header)
            continue;
        if (header > *bytes || start > *bytes / meta->channels)
            return complain(reader->location, "it is truncated: it ends before capture %zu", i);
        start *= meta->channels;
        if (start < (gaps->count ? gaps->gap[gaps->count - 1].at : 0))
            return complain(meta->file, "capture %zu is out of order", i);
        gaps->gap[gaps->count++] = (struct gap){start, header};
        *bytes -= header;
    }
    return true;
}

/* The end, in samples, of the last capture or annotation in the list. */
static double reach_of(const json_t *list)
{
    double reach = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        reach = fmax(reach, json_number_value(json_object_get(item, "core:sample_start")) +
                                json_number_value(json_object_get(item, "core:sample_count")));
    }
    return reach;
}

/* The metadata gives no length, so this is the only sign of a file that was cut between samples. */
static void warn_if_short(const struct reader *reader, const struct meta *meta, int64_t samples)
{
    double reach = fmax(reach_of(meta->captures), reach_of(meta->annotations)) -
                   json_number_value(json_object_get(meta->global, "core:offset"));
    if (reach > (double)samples)
        location_say(reader->location,
                     "warning: it may be truncated: it has %" PRId64
                     " samples, but its metadata speaks of %.0f",
                     samples, reach);
}

static bool has_name(const char *name, const struct member *member, void *wanted)
{
    (void)member;
    return strcasecmp(name, wanted) == 0;
}

static bool open_member(struct reader *reader, char *name)
{
    struct member member = {0};
    if (!member_search(reader->location->path, has_name, name, &member))
        return false;
    return member.file ? dense_open_member(reader, member) != NULL
                       : complain(reader->location, "it does not hold %s", name);
}

static bool open_dataset(struct reader *reader, const struct meta *meta)
{
    char path[PATH_MAX];
    if (*meta->member)
        snprintf(path, sizeof path, "%.*s.sigmf-data", stem_length(meta->member), meta->member);
    else
        snprintf(path, sizeof path, "%s", reader->location->path);
    const char *name = json_string_value(json_object_get(meta->global, "core:dataset"));
    if (json_is_true(json_object_get(meta->global, "core:metadata_only")) && !*meta->member &&
        access(path, F_OK) != 0)
        return complain(meta->file, "it is core:metadata_only, and has no samples");
    if (name && strchr(name, '/'))
        return complain(meta->file, "core:dataset must be a file beside it, and is '%s'", name);
    if (name) {
        char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
        const char *here = base == path && !*meta->member ? "./" : ""; /* it may be called "-" */
        snprintf(base, path + sizeof path - base, "%s%s", here, name);
    }
    return *meta->member ? open_member(reader, path) : dense_open(reader, path) != NULL;
}

static bool read_meta(struct reader *reader, struct meta *meta)
{
    int64_t trailer = 0;
    if (!json_is_object(meta->global))
        return complain(meta->file, "it is not SigMF: it has no 'global' object");
    if (meta->captures && !json_is_array(meta->captures))
        return complain(meta->file, "its 'captures' is not a list");
    if (!open_dataset(reader, meta) || !read_datatype(reader, meta) ||
        !get_count(meta, meta->global, "core:num_channels", &meta->channels) ||
        !get_count(meta, meta->global, "core:trailing_bytes", &trailer) ||
        !get_real(meta, meta->global, "core:sample_rate", &reader->metadata.sample_rate))
        return false;
    if (meta->channels < 1 || meta->channels > INT32_MAX || reader->metadata.sample_rate < 0)
        return complain(meta->file, "core:num_channels or core:sample_rate is out of range");

    struct dense *dense = reader->state;
    int64_t bytes = dense_bytes_left(dense), row = meta->channels * (int64_t)dense->sample_size;
    if (bytes == UNKNOWN_EXTENT)
        return complain(reader->location, "it is not a regular file");
    if ((bytes -= trailer) < 0)
        return complain(reader->location,
                        "it is truncated: it is shorter than core:trailing_bytes");
    if (!read_captures(reader, meta, &bytes))
        return false;
    if (bytes % row)
        dense_warn_of_rest(reader, (size_t)(bytes % row));
    warn_if_short(reader, meta, bytes / row);
    reader->type =
        (c32_type){reader->type.dtype, meta->channels > 1 ? 2 : 1, {bytes / row, meta->channels}};
    return dense_start(reader);
}

static bool sigmf_open(struct reader *reader)
{
    const struct location *location = reader->location;
    struct location file = *location;
    file.path = location->is_archive ? location->path : location->companion;
    struct meta meta = {.file = &file, .channels = 1};
    if (location->is_archive ? !load_from_archive(reader, &meta) : !load_from_file(reader, &file))
        return false;
    meta.global = json_object_get(reader->sigmf, "global");
    meta.captures = json_object_get(reader->sigmf, "captures");
    meta.annotations = json_object_get(reader->sigmf, "annotations");
    return read_meta(reader, &meta);
}

static void sigmf_close(struct reader *reader)
{
    json_decref(reader->sigmf);
    dense_close(reader);
}

/* ---- Reading the samples ---- */

/* Steps over any gap that is here, and cuts `count` to the samples before the next. */
static bool next_run(struct reader *reader, int64_t *count)
{
    struct dense *dense = reader->state;
    struct gaps *gaps = dense->own;
    for (; gaps->next < gaps->count && gaps->gap[gaps->next].at == gaps->position; gaps->next++)
        if (!dense_skip_bytes(reader, gaps->gap[gaps->next].bytes))
            return false;
    int64_t room = gaps->next < gaps->count ? gaps->gap[gaps->next].at - gaps->position : *count;
    *count = room < *count ? room : *count;
    gaps->position += *count;
    return true;
}

static bool sigmf_read(struct reader *reader, void *samples, size_t count, size_t *got)
{
    size_t size = c32_dtype_size(reader->type.dtype), more = 1;
    for (*got = 0; *got < count && more; *got += more) {
        int64_t run = (int64_t)(count - *got);
        if (!next_run(reader, &run) ||
            !dense_read(reader, (char *)samples + *got * size, run, &more))
            return false;
    }
    return true;
}

static bool sigmf_skip(struct reader *reader, int64_t count)
{
    for (int64_t run; (run = count) > 0; count -= run)
        if (!next_run(reader, &run) || !dense_skip(reader, run))
            return false;
    return true;
}

/* ---- Writing ---- */

static const struct sigmf_datatype *part_of(c32_dtype dtype)
{
    const struct sigmf_datatype *part = parts;
    while (part->name && part->real != dtype && part->complex != dtype)
        part++;
    return part->name ? part : NULL;
}

/* The integer dtype that bits= asks for. units= alone asks for 16 bits, unless it is one already.
 */
static c32_dtype integer_dtype(const struct location *location, c32_dtype dtype)
{
    const struct sigmf_datatype *own = sample_is_whole(dtype) ? part_of(dtype) : NULL;
    if (own && (!location->bits || own->size * CHAR_BIT == (size_t)location->bits))
        return dtype;
    if (location->bits == 8)
        return sample_is_complex(dtype) ? C32_CI8 : C32_INT8;
    if (location->bits == 16 || !location->bits)
        return sample_is_complex(dtype) ? C32_CI16 : C32_INT16;
    location_say(location, "SigMF is written with bits=8 or bits=16, or as floats");
    return 0;
}

static c32_dtype sigmf_holds(const struct writer *writer, c32_dtype dtype)
{
    if (shape_is_row(&writer->type) && !writer->location->reshaped)
        location_say(writer->location,
                     "warning: shape %s is one sample of that many channels: " ROW_ADVICE,
                     shape_string(&writer->type).text);
    if (writer->type.rank > 2 || !row_samples(&writer->type)) {
        location_say(writer->location, "SigMF holds (samples,) or (samples, channels), and not %s",
                     shape_string(&writer->type).text);
        return 0;
    }
    if (writer->location->bits || writer->location->units != UNITS_DEFAULT)
        return integer_dtype(writer->location, dtype);
    return part_of(dtype) ? dtype : writer_holds_floats(writer, dtype);
}

/* With the fewest digits that keep every number, so that 0.1 stays 0.1. The caller frees it. */
static char *print_metadata(const json_t *root)
{
    for (int digits = DBL_DIG;; digits++) {
        char *text = json_dumps(root, JSON_INDENT(4) | JSON_REAL_PRECISION(digits));
        json_t *back = text ? json_loads(text, 0, NULL) : NULL;
        bool exact = json_equal(back, root);
        json_decref(back);
        if (exact || digits == DBL_DECIMAL_DIG)
            return text;
        free(text);
    }
}

static bool sigmf_finish(struct writer *writer)
{
    const struct sigmf_datatype *part = part_of(writer->type.dtype);
    double rate = writer->metadata.sample_rate;
    char datatype[16];
    snprintf(datatype, sizeof datatype, "%c%s%s", sample_is_complex(writer->type.dtype) ? 'c' : 'r',
             part->name, part->size > 1 ? "_le" : "");
    json_t *root = origin_carry(writer), *global = json_object_get(root, "global");
    json_t *facts = json_pack("{ss, sI, so*}", "core:datatype", datatype, "core:num_channels",
                              (json_int_t)row_samples(&writer->type), "core:sample_rate",
                              rate ? json_real(rate) : NULL);
    json_t *defaults = json_pack("{ss, ss}", "core:version", VERSION, "core:recorder", "c32ctl");
    bool built =
        !json_object_update(global, facts) && !json_object_update_missing(global, defaults);
    char *text = built ? print_metadata(root) : NULL;
    bool good = (text && fprintf(writer->companion, "%s\n", text) > 0) || writer_failed(writer);
    free(text);
    json_decref(defaults);
    json_decref(facts);
    json_decref(root);
    return good;
}

const struct codec sigmf_codec = {sigmf_open,  sigmf_read, sigmf_skip,  sigmf_close,
                                  sigmf_holds, NULL,       dense_write, sigmf_finish};
