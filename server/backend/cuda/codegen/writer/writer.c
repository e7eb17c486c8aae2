#include "server/backend/cuda/codegen/writer/writer.h"

#include <string.h>

/* A field that later requests for the same thing may share. */
struct known_field {
    enum { KNOWN_BUFFER, KNOWN_NUMBER } kind;
    int role;
    int64_t value;
    const char *name;
};

const char *scalar_c_type(enum scalar type)
{
    return (const char *[]){
        "bool", "c32_int", "float", "double", "c32_cfloat", "c32_cdouble"}[type];
}

void writer_include(struct writer *writer, const char *header)
{
    const char *line = arena_format(writer->arena, "#include \"%s\"\n", header);
    if (!strstr(text_string(&writer->includes), line))
        text_add(&writer->includes, "%s", line);
}

static void add_index_value(struct writer *writer, uint64_t value)
{
    uint32_t narrow = (uint32_t)value;
    size_t size = writer->wide ? sizeof value : sizeof narrow;
    launch_value(writer->arena, writer->launch, writer->wide ? (void *)&value : &narrow, size,
                 size);
}

void field_index(struct writer *writer, const char *name, int64_t value)
{
    text_add(&writer->fields, "    index %s;\n", name);
    add_index_value(writer, value);
}

void field_indices(struct writer *writer, const char *name, const int64_t *values, int count)
{
    text_add(&writer->fields, "    index %s[%d];\n", name, count);
    for (int i = 0; i < count; i++)
        add_index_value(writer, values[i]);
}

void field_divisors(struct writer *writer, const char *name, const int64_t *values, int count)
{
    text_add(&writer->fields, "    Divisor<index> %s[%d];\n", name, count);
    for (int i = 0; i < count; i++) {
        int64_t power = power_of_two(values[i]);
        unsigned __int128 excess = (unsigned __int128)(power - values[i])
                                   << (writer->wide ? 64 : 32);
        add_index_value(writer, values[i]);
        add_index_value(writer, (uint64_t)(excess / values[i]) + 1);
        add_index_value(writer, __builtin_ctzll(power));
    }
}

void field_pointer(struct writer *writer, const char *type, const char *name,
                   struct address address)
{
    text_add(&writer->fields, "    %s *%s;\n", type, name);
    launch_pointer(writer->arena, writer->launch, address);
}

/* Sets field->name. Returns true if the field is new, so that the caller must declare it. */
static bool is_new(struct writer *writer, struct known_field *field, const char *stem)
{
    for (int i = 0; i < writer->known.count; i++) {
        const struct known_field *old = &writer->known.items[i];
        if (old->kind == field->kind && old->role == field->role && old->value == field->value) {
            field->name = old->name;
            return false;
        }
    }
    field->name = arena_format(writer->arena, "%s%d", stem, writer->known.count);
    list_push(writer->arena, &writer->known, *field);
    return true;
}

const char *field_buffer(struct writer *writer, int buffer)
{
    struct known_field field = {.kind = KNOWN_BUFFER, .value = buffer};
    const char *dtype = dtypes[writer_buffer(writer, buffer)->dtype].name;
    if (is_new(writer, &field, "array"))
        field_pointer(writer, arena_format(writer->arena, "c32_stored_%s", dtype), field.name,
                      plan_address(buffer));
    return field.name;
}

const char *field_number(struct writer *writer, int role, int64_t value)
{
    struct known_field field = {.kind = KNOWN_NUMBER, .role = role, .value = value};
    if (is_new(writer, &field, role == NONE ? "n" : "stride"))
        field_index(writer, field.name, value);
    return field.name;
}

const char *field_constant(struct writer *writer, enum scalar type, union number value)
{
    size_t size = dtypes[scalar_dtype(type)].size;
    launch_value(writer->arena, writer->launch, &value, size, size);
    const char *name =
        arena_format(writer->arena, "constant%zu", writer->launch->parameters.count - size);
    text_add(&writer->fields, "    %s %s;\n", scalar_c_type(type), name);
    return name;
}

const char *field_scalar(struct writer *writer, enum scalar type, int scalar)
{
    struct launch *launch = writer->launch;
    const char *name = field_constant(writer, type, (union number){0});
    size_t size = dtypes[scalar_dtype(type)].size;
    list_push(writer->arena, &launch->scalars, {launch->parameters.count - size, size, scalar});
    return name;
}
