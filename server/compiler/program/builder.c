#include "server/compiler/program/builder.h"

#include <string.h>

#include "server/compiler/program/arithmetic.h"

enum { FIRST_SLOT_COUNT = 64, MAX_WARNINGS = 16 };

void warn(struct lowering *g, const char *format, ...)
{
    if (g->result->warnings.count == MAX_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(g->arena, format, arguments);
    va_end(arguments);
    for (int i = 0; i < g->result->warnings.count; i++)
        if (strcmp(g->result->warnings.items[i], text) == 0)
            return;
    list_push(g->arena, &g->result->warnings, text);
}

static void push_check(struct lowering *g, const struct value *subject, struct check check)
{
    check.count = build_pinned(g, check.count);
    if (check.count->primitive == PRIM_CONSTANT && check.count->constant.i == 0)
        return;
    check.text = arena_format(g->arena, "%s at node %d (%s)", check.text, g->node, g->op_name);
    /* A view may be merged into the next one, after which nothing would seem to need it. */
    while (subject->primitive == PRIM_VIEW || subject->primitive == PRIM_RESHAPE)
        subject = subject->operands[0];
    list_push(g->arena, &g->checks, {check, .subject = subject});
}

void add_check(struct lowering *g, const struct value *subject, struct value *count, bool fatal,
               const char *what)
{
    push_check(g, subject, (struct check){.count = count, .fatal = fatal, .text = what});
}

void add_check_as(struct lowering *g, enum error_kind kind, const struct value *subject,
                  struct value *count, const char *what)
{
    push_check(g, subject,
               (struct check){.count = count, .fatal = true, .text = what, .kind = kind});
}

const struct shape *checked_shape(struct lowering *g, const struct shape *shape)
{
    struct error error;
    if (!shape_check(shape, &error))
        arena_fail(g->arena, error.status, "%s", error.text);
    return shape;
}

bool value_is(const struct value *value, const char *function)
{
    return value->primitive == PRIM_POINTWISE && strcmp(value->form->name, function) == 0;
}

bool value_is_number(const struct value *value, double number)
{
    if (value->primitive != PRIM_CONSTANT)
        return false;
    union number wide = number_convert(value->constant, value->type, SCALAR_CDOUBLE);
    return wide.cd[0] == number && wide.cd[1] == 0;
}

/* ---- Making each value once ---- */

/* The attributes that distinguish a value from others with the same operands. */
struct identity {
    int count;
    uint64_t word[4 + MAX_RANK + MAX_RANK * (MAX_RANK + 2)];
};

static void note(struct identity *identity, uint64_t word)
{
    identity->word[identity->count++] = word;
}

static void note_view(struct identity *identity, const struct value *view)
{
    for (int from = 0; from < view->operands[0]->shape.rank; from++) {
        note(identity, view->view[from].start);
        note(identity, view->view[from].boundary << 1 | view->view[from].masked);
        for (int axis = 0; axis < view->shape.rank; axis++)
            note(identity, view->view[from].step[axis]);
    }
}

static void identify(const struct value *value, struct identity *identity)
{
    identity->count = 0;
    note(identity, value->primitive << 16 | value->type << 8 | value->dtype);
    note(identity, value->shape.rank);
    for (int axis = 0; axis < value->shape.rank; axis++)
        note(identity, value->shape.extent[axis]);

    switch (value->primitive) {
    case PRIM_INPUT:
        note(identity, 2 * value->input.index + value->input.exponent);
        break;
    case PRIM_TABLE:
        note(identity, (uintptr_t)value->table);
        break;
    case PRIM_CONSTANT:
        memcpy(identity->word + identity->count, &value->constant, sizeof value->constant);
        identity->count += sizeof value->constant / sizeof *identity->word;
        break;
    case PRIM_SCALAR:
        note(identity, value->scalar);
        break;
    case PRIM_POINTWISE:
        note(identity, value->form->id);
        break;
    case PRIM_VIEW:
        note_view(identity, value);
        break;
    case PRIM_UPDATE:
        note(identity, value->view->start);
        for (int axis = 0; axis < value->operands[UPDATE_PATCH]->shape.rank; axis++)
            note(identity, value->view->step[axis]);
        break;
    case PRIM_SLICE:
    case PRIM_GATHER:
        note(identity, value->axis);
        break;
    case PRIM_REDUCE:
        note(identity, value->reduce.axes << 8 | value->reduce.reducer);
        note(identity, value->reduce.for_range);
        break;
    case PRIM_FFT:
        note(identity, value->fft.axis << 2 | value->fft.real << 1 | value->fft.inverse);
        note(identity, value->fft.outer_axes);
        break;
    case PRIM_FILTER:
        note(identity, value->filter.axis << 8 | value->filter.method);
        note(identity, value->filter.first);
        note(identity, value->filter.up);
        note(identity, value->filter.down);
        break;
    case PRIM_MATMUL:
        note(identity, value->tf32);
        break;
    case PRIM_CALL:
        /* Launches of a client's kernel are never merged. */
        note(identity,
             value->call->kernel ? (uintptr_t)value->call : (uintptr_t)value->call->routine);
        for (int i = 0; i < value->call->routine->attribute_count; i++)
            note(identity, value->call->attributes.all[i].integer); /* a real one by its bits */
        break;
    case PRIM_RESULT:
        note(identity, value->result);
        break;
    case PRIM_LOOP:
        note(identity, (uintptr_t)value->loop);
        break;
    case PRIM_PARAMETER:
        note(identity, value->parameter);
        break;
    case PRIM_MARK:
        note(identity, value->mark);
        break;
    case PRIM_IOTA:
    case PRIM_CONVERT:
    case PRIM_ROUND:
    case PRIM_RESHAPE:
    case PRIM_PIECES:
        break;
    }
}

static bool is_same(const struct value *a, const struct identity *identity, const struct value *b)
{
    if (a->primitive != b->primitive || a->operand_count != b->operand_count)
        return false;
    for (int i = 0; i < a->operand_count; i++)
        if (a->operands[i] != b->operands[i])
            return false;
    struct identity other;
    identify(b, &other);
    return other.count == identity->count &&
           memcmp(other.word, identity->word, other.count * sizeof *other.word) == 0;
}

/* The slot of the hash table that holds an equal value, or else the empty one for it. */
static struct value **find_slot(struct lowering *g, const struct value *value)
{
    struct identity identity;
    identify(value, &identity);
    uint64_t hash = 0;
    for (int i = 0; i < value->operand_count; i++)
        hash = hash_mix(hash, value->operands[i]->id + 1);
    for (int i = 0; i < identity.count; i++)
        hash = hash_mix(hash, identity.word[i]);
    for (hash = hash_mix(hash, 0);; hash++) {
        struct value **slot = &g->slots[hash & (g->slot_count - 1)];
        if (!*slot || is_same(value, &identity, *slot))
            return slot;
    }
}

static void make_room(struct lowering *g)
{
    if (2 * (size_t)g->values.count < g->slot_count)
        return;
    g->slot_count = g->slot_count ? 4 * g->slot_count : FIRST_SLOT_COUNT;
    g->slots = arena_new(g->arena, struct value *, g->slot_count);
    for (int i = 0; i < g->values.count; i++)
        *find_slot(g, g->values.items[i]) = g->values.items[i];
}

struct value *build_value(struct lowering *g, struct value draft)
{
    if (shape_count(checked_shape(g, &draft.shape)) == 0)
        draft =
            (struct value){.primitive = PRIM_CONSTANT, .type = draft.type, .shape = draft.shape};
    if (draft.dtype == DTYPE_NONE)
        draft.dtype = scalar_dtype(draft.type);

    make_room(g);
    struct value **slot = find_slot(g, &draft);
    if (*slot)
        return *slot;

    draft.id = g->values.count;
    draft.op = draft.op ? draft.op : g->op_name;
    if (draft.primitive == PRIM_VIEW)
        draft.view =
            arena_copy(g->arena, draft.view, draft.operands[0]->shape.rank * sizeof *draft.view);
    draft.operands =
        arena_copy(g->arena, draft.operands, draft.operand_count * sizeof *draft.operands);
    *slot = arena_copy(g->arena, &draft, sizeof draft);
    list_push(g->arena, &g->values, *slot);
    return *slot;
}
