#include "server/compiler/plan/transforms/rewriter.h"

#include <assert.h>

#include "server/compiler/plan/plan.h"
#include "server/compiler/program/arithmetic.h"

/* ---- Copying ---- */

struct rewriter *rewriter_new(struct arena *arena, const struct program *program,
                              const struct target *target)
{
    struct rewriter *r = arena_new(arena, struct rewriter, 1);
    *r = (struct rewriter){.g = {.arena = arena, .target = target},
                           .old = program,
                           .uses = program_count_uses(arena, program),
                           .copies = arena_new(arena, struct value *, program->values.count),
                           .notes = arena_new(arena, int, program->values.count)};
    return r;
}

static struct value *copy_value(struct rewriter *r, const struct value *value)
{
    struct value draft = *value;
    draft.operands = arena_new(r->g.arena, struct value *, value->operand_count);
    for (int i = 0; i < value->operand_count; i++)
        draft.operands[i] = r->copies[value->operands[i]->id];
    return build_value(&r->g, draft);
}

const struct program *rewriter_run(struct rewriter *r, fft_rule *rule)
{
    struct arena *arena = r->g.arena;
    const struct program *old = r->old;
    for (int id = 0; id < old->values.count; id++) {
        const struct value *value = old->values.items[id];
        if (value->primitive == PRIM_FFT && r->uses[id])
            r->copies[id] = rule(r, value, r->copies[value->operands[0]->id]);
        if (!r->copies[id])
            r->copies[id] = copy_value(r, value);
    }

    struct program *program = arena_new(arena, struct program, 1);
    program->inputs = old->inputs;
    program->extents_vary = old->extents_vary;
    for (int id = 0; id < r->g.values.count; id++)
        list_push(arena, &program->values, r->g.values.items[id]);
    for (int i = 0; i < old->outputs.count; i++) {
        struct output output = old->outputs.items[i];
        output.value = r->copies[output.value->id];
        output.exponent = output.type.scaled ? r->copies[output.exponent->id] : NULL;
        list_push(arena, &program->outputs, output);
    }
    for (int i = 0; i < old->checks.count; i++) {
        struct check check = old->checks.items[i];
        check.count = r->copies[check.count->id];
        list_push(arena, &program->checks, check);
    }
    return program;
}

/* ---- Questions ---- */

struct feeders find_feeders(const struct value *fft, bool through_views)
{
    struct feeders feeders = {0};
    const struct value *queue[SEARCH_LIMIT] = {fft->operands[0]};
    for (int next = 0, count = 1; next < count; next++) {
        const struct value *value = queue[next];
        if (value->primitive == PRIM_FFT && value->fft.axis == fft->fft.axis &&
            value_fft_length(value) == value_fft_length(fft) && fft_type(value) == fft_type(fft))
            feeders.fft[feeders.count++] = value;
        if (!value_is_elementwise(value) && !(through_views && value->primitive == PRIM_VIEW))
            continue;
        for (int i = 0; i < value->operand_count && count < SEARCH_LIMIT; i++) {
            int seen = 0;
            while (seen < count && queue[seen] != value->operands[i])
                seen++;
            queue[seen] = value->operands[i];
            count += seen == count;
        }
    }
    return feeders;
}

bool holds_lines(const struct target *target, enum scalar type, int64_t points,
                 const struct shape *shape, int axis)
{
    int64_t sector = SECTOR_BYTES / dtypes[scalar_dtype(type)].size;
    return target->fuses_fft(target, type, points,
                             (int)least(fft_split(shape, axis).inner, sector));
}

/* ---- Building ---- */

struct value *new_pointwise(struct rewriter *r, const char *function, struct value **operands,
                            int count)
{
    const struct pointwise *pointwise = pointwise_find(function);
    const struct pointwise_form *form = pointwise->forms;
    for (int matched = 0; matched < count;) {
        assert(form < pointwise->forms + pointwise->form_count);
        bool matches = form->operands[matched] == operands[matched]->type;
        matched = matches ? matched + 1 : 0;
        form += !matches;
    }
    return build_value(&r->g, (struct value){.primitive = PRIM_POINTWISE,
                                             .type = form->result,
                                             .shape = operands[0]->shape,
                                             .operand_count = count,
                                             .operands = operands,
                                             .form = form});
}

struct value *new_filled(struct rewriter *r, const struct value *model, double number)
{
    union number converted =
        number_convert((union number){.d = number}, SCALAR_DOUBLE, model->type);
    return build_constant(&r->g, model->type, converted, &model->shape);
}

struct value *new_like(struct rewriter *r, const struct value *model, struct value **operands)
{
    struct value draft = *model;
    draft.shape = operands[0]->shape;
    draft.operands = operands;
    return build_value(&r->g, draft);
}

struct value *new_stored(struct rewriter *r, enum scalar type, struct value *x)
{
    struct value *stored = build_value(
        &r->g,
        (struct value){.primitive = PRIM_CONVERT, .type = type, .shape = x->shape, OPERANDS(x)});
    stored->must_store = true;
    return stored;
}

struct value *new_fft(struct rewriter *r, struct value *x, struct fft fft)
{
    assert(!fft.real);
    return build_value(
        &r->g,
        (struct value){
            .primitive = PRIM_FFT, .type = x->type, .shape = x->shape, OPERANDS(x), .fft = fft});
}

struct view identity_view(const struct shape *shape)
{
    struct view view = {.shape = *shape};
    for (int axis = 0; axis < shape->rank; axis++)
        view.axes[axis].step[axis] = 1;
    return view;
}

struct value *new_slice(struct rewriter *r, struct value *x, int axis, int64_t start, int64_t count,
                        enum boundary boundary)
{
    struct view view = identity_view(&x->shape);
    view.shape.extent[axis] = count;
    view.axes[axis].start = start;
    view.axes[axis].boundary = boundary;
    view.axes[axis].masked = boundary == BOUNDARY_CLAMP;
    return build_view(&r->g, x, &view);
}

/* x, whose axes are those of the shape from `axis` on, broadcast to that shape. */
static struct value *spread(struct rewriter *r, struct value *x, const struct shape *shape,
                            int axis)
{
    struct view view = {.shape = *shape};
    for (int from = 0; from < x->shape.rank; from++)
        view.axes[from].step[axis + from] = 1;
    return build_view(&r->g, x, &view);
}

struct value *new_index_test(struct rewriter *r, const char *function, const struct shape *shape,
                             int axis, int64_t number)
{
    const struct shape *line = SHAPE(shape->extent[axis]);
    struct value *indices = build_value(
        &r->g, (struct value){.primitive = PRIM_IOTA, .type = SCALAR_INT, .shape = *line});
    struct value *bound = build_constant(&r->g, SCALAR_INT, (union number){.i = number}, line);
    return spread(r, POINTWISE_OF(r, function, indices, bound), shape, axis);
}

struct value *new_zero_padded(struct rewriter *r, struct value *x, int axis, int64_t count)
{
    struct value *longer = new_slice(r, x, axis, 0, count, BOUNDARY_CLAMP);
    const struct shape *shape = &longer->shape;
    return POINTWISE_OF(r, "where", new_index_test(r, "less", shape, axis, x->shape.extent[axis]),
                        longer, new_filled(r, longer, 0));
}

struct value *new_table(struct rewriter *r, enum scalar type, const struct shape *shape,
                        table_writer *writer, const int64_t parameters[2])
{
    struct arena *arena = r->g.arena;
    struct known_table table = {writer, {parameters[0], parameters[1]}, NULL};
    for (int i = 0; i < r->tables.count; i++) {
        const struct known_table *old = &r->tables.items[i];
        if (old->writer == writer && old->parameters[0] == parameters[0] &&
            old->parameters[1] == parameters[1] && old->value->type == type &&
            shape_equal(&old->value->shape, shape))
            return old->value;
    }
    int value_bytes = (int)dtypes[scalar_dtype(type)].size;
    void *values = arena_alloc(arena, shape_count(shape), value_bytes);
    writer(&(struct root_table){arena, shape, parameters, value_bytes, values});
    table.value = build_value(
        &r->g,
        (struct value){.primitive = PRIM_TABLE, .type = type, .shape = *shape, .table = values});
    list_push(arena, &r->tables, table);
    return table.value;
}

struct value *new_product(struct rewriter *r, struct value *x, struct value *factors, int axis,
                          bool conjugate)
{
    factors = conjugate ? POINTWISE_OF(r, "conj", factors) : factors;
    return POINTWISE_OF(r, "multiply", x, spread(r, factors, &x->shape, axis));
}
