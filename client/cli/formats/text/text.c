/* Text and CSV. A table is float64 or complex128, and has one axis if it is one row or one column.
 * Any other array gets a first line such as "# dtype=complex64 shape=-1x3x4". */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "client/cli/formats/text/lines.h"
#include "client/cli/formats/text/table.h"

struct text_state {
    struct table table;
    int64_t position;
};

static c32_dtype text_holds(const struct writer *writer, c32_dtype dtype)
{
    if (!sample_is_whole(dtype) || sample_is_complex(dtype))
        return writer_holds_floats(writer, dtype);
    return dtype == C32_UINT64 ? dtype : C32_INT64;
}

/* ---- Reading ---- */

/* If the text begins with our "# dtype=... shape=..." line, fills `declared` from it. */
static void read_declaration(const char *text, struct location *declared)
{
    char name[16], shape[sizeof(struct shape_string)];
    _Static_assert(sizeof shape > 350, "the width below");
    c32_type type = {0};
    if (sscanf(text, " # dtype=%15[a-z0-9] shape=%350[-0-9x()]", name, shape) == 2 &&
        c32_dtype_parse(name, &type.dtype) == C32_OK &&
        text_holds(NULL, type.dtype) == type.dtype &&
        (strcmp(shape, "()") == 0 || shape_parse(shape, &type))) {
        declared->shape = type;
        declared->reshaped = true;
    }
}

static bool text_open(struct reader *reader)
{
    const struct location *location = reader->location;
    struct text_state *state = reader->state = calloc(1, sizeof *state);
    if (!state)
        return complain(location, "out of memory");
    char *text = lines_load(location->path);
    if (!text)
        return false;
    struct location declared = {.path = location->path};
    if (!location->columns)
        read_declaration(text, &declared);
    c32_dtype dtype = declared.shape.dtype;
    struct location plain = *location;
    plain.decimal = dtype && !location->decimal && !strchr(text, ';') ? '.' : location->decimal;
    const struct table *table = &state->table;
    bool good = table_parse(&plain, text, dtype == C32_INT64, &state->table);
    free(text);
    if (!good)
        return false;
    if (!table->rows && !dtype)
        return complain(location, "it has no numbers");
    if (dtype && table->complex && !sample_is_complex(dtype))
        return complain(location, "line 1 says %s, but it has complex numbers",
                        c32_dtype_name(dtype));

    dtype = dtype ? dtype : table->complex ? C32_COMPLEX128 : C32_FLOAT64;
    reader->type = table->rows > 1 && table->columns > 1
                       ? (c32_type){dtype, 2, {table->rows, table->columns}}
                       : (c32_type){dtype, 1, {table->rows * table->columns}};
    return location_reshape(&declared, &reader->type);
}

static bool text_read(struct reader *reader, void *samples, size_t count, size_t *got)
{
    struct text_state *state = reader->state;
    for (size_t i = 0; i < count; i++) {
        const union entry *entry = &state->table.entries[state->position++];
        if (reader->type.dtype == C32_INT64)
            ((int64_t *)samples)[i] = entry->whole;
        else if (!sample_put(reader->type.dtype, samples, i, entry->sample))
            return complain(reader->location, "value %" PRId64 " is too large for line 1's dtype",
                            state->position);
    }
    *got = count;
    return true;
}

static void text_close(struct reader *reader)
{
    if (reader->state)
        free(((struct text_state *)reader->state)->table.entries);
    free(reader->state);
}

/* ---- Writing ---- */

static bool text_begin(struct writer *writer)
{
    const c32_type *type = &writer->type;
    bool plain_shape = type->rank == 1
                           ? type->shape[0] != 0
                           : type->rank == 2 && type->shape[0] > 1 && type->shape[1] > 1;
    if (plain_shape && (type->dtype == C32_FLOAT64 || type->dtype == C32_COMPLEX128))
        return true;
    fprintf(writer->file, "# dtype=%s shape=%s", c32_dtype_name(type->dtype),
            type->rank ? "" : "()");
    /* Axis 0 is left open, so that rows can be added or taken away. */
    for (int axis = 0; axis < type->rank; axis++)
        fprintf(writer->file, axis ? "x%" PRId64 : "%" PRId64,
                axis || !row_samples(type) ? type->shape[axis] : UNKNOWN_EXTENT);
    return fputc('\n', writer->file) != EOF || writer_failed(writer);
}

/* With the digits that give any reader the same double, and a point that marks a comma as a
 * separator. */
static void write_real(FILE *file, double value, bool with_sign)
{
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, with_sign ? "%+.*g" : "%.*g", digits,
                 isnan(value) ? NAN : value);
        if (strtod(text, NULL) == value)
            break;
    }
    int mantissa = (int)strcspn(text, "e");
    fprintf(file, "%.*s%s%s", mantissa, text, strpbrk(text, ".n") ? "" : ".0", text + mantissa);
}

static bool text_write(struct writer *writer, const void *samples, size_t count)
{
    const c32_type *type = &writer->type;
    const char *dot = strrchr(writer->location->path, '.');
    char separator = !dot                       ? ' '
                     : !strcasecmp(dot, ".csv") ? ','
                     : !strcasecmp(dot, ".tsv") ? '\t'
                                                : ' ';
    int64_t columns = type->rank > 1 && row_samples(type) ? type->shape[type->rank - 1] : 1;
    for (size_t i = 0; i < count; i++) {
        struct sample value = sample_get(type->dtype, samples, i, 0);
        if (type->dtype == C32_INT64)
            fprintf(writer->file, "%" PRId64, ((const int64_t *)samples)[i]);
        else if (type->dtype == C32_UINT64)
            fprintf(writer->file, "%" PRIu64, ((const uint64_t *)samples)[i]);
        else
            write_real(writer->file, value.real, false);
        if (sample_is_complex(type->dtype)) {
            write_real(writer->file, value.imag, true);
            fputc('j', writer->file);
        }
        fputc((writer->written + (int64_t)i + 1) % columns ? separator : '\n', writer->file);
    }
    return !ferror(writer->file) || writer_failed(writer);
}

const struct codec text_codec = {text_open,  text_read,  NULL,       text_close,
                                 text_holds, text_begin, text_write, NULL};
