/* Index-set splitting, for concatenate, stack and their kin. A program has a concatenation as
 * where(index < seam, left, right), so a kernel that fuses it computes every part at every point.
 * This pass cuts a large stored value along its seams, into *pieces*. Each is a value of its own,
 * with only its own part in it, and is stored straight to its place in the whole one's buffer.
 * Pieces then fuse with their producers and their siblings as any other values do. */
#include <math.h>

#include "server/compiler/plan/planner/expression.h"
#include "server/compiler/program/arithmetic.h"
#include "server/compiler/program/builder.h"

enum {
    LEAST_SPLIT_ELEMENTS = 1 << 19, /* with fewer, more launches cost more than the wasted work */
    /* Storing an element and reading it back costs as much as computing this many parts. */
    ROUND_TRIP_PARTS = 12,
    /* A value stays whole if all pieces but the largest hold under 1 / SLIVER of its elements. */
    SLIVER = 64,
    MAX_PIECES = 512,
    MAX_VISITS = 64, /* of a walk down an expression */
};

/* Some of a value's elements. */
struct box {
    int64_t start[MAX_RANK];
    struct shape shape;
};

/* A `where` takes its first value before this position along the axis, and then its second. */
struct seam {
    int axis;
    int64_t position; /* 0 if the value is no such `where` */
};

struct splitter {
    struct planner *planner;
    struct note {
        struct seam seam;
        bool has_seams;     /* itself, or an operand that a walk reaches */
        double evaluations; /* of its elements, by the reader that makes most. 0 if it is dead. */
        int first_added, end_added; /* the ids of its pieces, and of what they are made from */
    } * notes;                      /* by id, for the values that the pass started with */
    const struct planned_value *root;
    LIST(struct box) boxes;
    int visits;
    LIST(struct restricted {
        const struct planned_value *whole;
        struct box box;
        struct planned_value *part;
    })
    memo;
};

/* ---- Finding seams ---- */

static const struct value *under_views(const struct value *value)
{
    while (value->primitive == PRIM_VIEW)
        value = value->operands[0];
    return value;
}

static struct seam seam_of(struct planner *planner, const struct planned_value *planned)
{
    const struct value *value = &planned->value;
    if (!value_is(value, "where") || value_is_known(value->operands[1]) ||
        value_is_known(value->operands[2])) /* padding is better left whole */
        return (struct seam){0};
    const struct value *test = under_views(value->operands[0]);
    if (!value_is(test, "less") || under_views(test->operands[0])->primitive != PRIM_IOTA ||
        test->operands[1]->primitive != PRIM_CONSTANT)
        return (struct seam){0};

    struct emitter *draft = emitter_new(planner, &value->shape);
    const struct index *counters = indices_of_loops(draft);
    emit_value(draft, operand_of(planned, 0), counters);
    const struct instruction *first = draft->stage->code.items;
    for (int axis = 0; first->opcode == OP_INDEX && axis < value->shape.rank; axis++)
        if (value->shape.extent[axis] > 1 && index_equal(first->index, &counters[axis]))
            return (struct seam){axis, most(test->operands[1]->constant.i, 0)};
    return (struct seam){0};
}

/* If the value is a view that only shifts this box, moves the box to where it lies in the source.
 */
static bool shift_box(const struct value *view, struct box *box)
{
    if (view->primitive != PRIM_VIEW || view->shape.rank != view->operands[0]->shape.rank)
        return false;
    struct box shifted = *box;
    for (int from = 0; from < view->shape.rank; from++) {
        for (int own = 0; own < view->shape.rank; own++)
            if (view->shape.extent[own] > 1 && view->view[from].step[own] != (own == from))
                return false;
        int64_t start = shifted.start[from] += view->view[from].start;
        if (start < 0 || start + box->shape.extent[from] > view->operands[0]->shape.extent[from])
            return false;
    }
    *box = shifted;
    return true;
}

/* Counts a visit of a walk. False at a value without seams, at a stored one, or past the budget. */
static bool try_visit(struct splitter *s, const struct planned_value *planned)
{
    return s->notes[planned->value.id].has_seams && (planned == s->root || !is_stored(planned)) &&
           s->visits++ < MAX_VISITS;
}

/* The operand that gives all of the box, if the value has a seam and the box is on one side. */
static struct planned_value *side_of(const struct splitter *s, const struct planned_value *planned,
                                     const struct box *box)
{
    struct seam seam = s->notes[planned->value.id].seam;
    if (!seam.position)
        return NULL;
    int64_t before = seam.position - box->start[seam.axis];
    return before <= 0                              ? operand_of(planned, 2)
           : before >= box->shape.extent[seam.axis] ? operand_of(planned, 1)
                                                    : NULL;
}

/* A seam through the box that leaves long enough runs, counted from the box's start. */
static struct seam find_cut(struct splitter *s, const struct planned_value *planned, struct box box)
{
    struct seam cut = {0};
    if (!try_visit(s, planned))
        return cut;
    const struct planned_value *side = side_of(s, planned, &box);
    if (side || shift_box(&planned->value, &box))
        return find_cut(s, side ? side : operand_of(planned, 0), box);
    if (s->notes[planned->value.id].seam.position) {
        cut = s->notes[planned->value.id].seam;
        cut.position -= box.start[cut.axis];
        int64_t run = least(cut.position, box.shape.extent[cut.axis] - cut.position);
        for (int axis = cut.axis + 1; axis < box.shape.rank; axis++)
            run *= box.shape.extent[axis];
        int64_t size = (int64_t)dtypes[s->root->value.dtype].size;
        return run * size >= LEAST_PIECE_RUN_BYTES ? cut : (struct seam){0};
    }
    for (int i = 0; value_is_elementwise(&planned->value) && i < planned->value.operand_count; i++)
        if (!cut.position)
            cut = find_cut(s, operand_of(planned, i), box);
    return cut;
}

static void cut_into_boxes(struct splitter *s)
{
    s->boxes.count = 0;
    list_push(s->planner->arena, &s->boxes, {.shape = s->root->value.shape});
    for (int i = 0; i < s->boxes.count && s->boxes.count < MAX_PIECES;) {
        s->visits = 0;
        struct box rest = s->boxes.items[i];
        struct seam cut = find_cut(s, s->root, rest);
        if (!cut.position) {
            i++;
            continue;
        }
        s->boxes.items[i].shape.extent[cut.axis] = cut.position;
        rest.start[cut.axis] += cut.position;
        rest.shape.extent[cut.axis] -= cut.position;
        list_push(s->planner->arena, &s->boxes, rest);
    }
}

/* A value that is not stored yet would get a buffer for it. */
static bool is_worth_splitting(const struct splitter *s)
{
    int64_t all = shape_count(&s->root->value.shape), largest = 0;
    for (int i = 0; i < s->boxes.count; i++)
        largest = most(largest, shape_count(&s->boxes.items[i].shape));
    double fused_work = s->notes[s->root->value.id].evaluations * s->boxes.count;
    return s->boxes.count > 1 && all - largest > all / SLIVER &&
           (is_stored(s->root) || fused_work >= ROUND_TRIP_PARTS * (double)all);
}

/* ---- Making pieces ---- */

static struct planned_value *add_like(struct planner *planner, const struct value *model,
                                      enum primitive primitive, const struct box *box,
                                      struct planned_value *const *operands, int count)
{
    struct value value = *model;
    value.primitive = primitive;
    value.shape = box->shape;
    value.operand_count = count;
    struct planned_value *planned = add_planned_value(planner, value);
    for (int i = 0; i < count; i++)
        planned->value.operands[i] = &operands[i]->value;
    return planned;
}

static void note_use(struct splitter *s, const struct value *value, double evaluations)
{
    s->notes[value->id].evaluations = fmax(s->notes[value->id].evaluations, evaluations);
}

/* A slice of a view is one view, so that a broadcast which many pieces read is never stored. */
static struct planned_value *add_slice(struct splitter *s, struct planned_value *whole,
                                       const struct box *box)
{
    bool is_view = whole->value.primitive == PRIM_VIEW && !is_stored(whole);
    struct planned_value *source = is_view ? operand_of(whole, 0) : whole;
    note_use(s, &source->value, (double)shape_count(&whole->value.shape));
    struct view_axis *view =
        arena_new(s->planner->arena, struct view_axis, source->value.shape.rank);
    for (int from = 0; from < source->value.shape.rank; from++) {
        if (is_view)
            view[from] = whole->value.view[from];
        else
            view[from].step[from] = 1;
        for (int own = 0; own < box->shape.rank; own++) {
            view[from].start += view[from].step[own] * box->start[own];
            view[from].step[own] *= box->shape.extent[own] > 1;
        }
    }
    struct planned_value *slice = add_like(s->planner, &whole->value, PRIM_VIEW, box, &source, 1);
    slice->value.view = view;
    return slice;
}

/* A value with the elements in the box, and without the parts that lie outside it. */
static struct planned_value *restrict_to(struct splitter *s, struct planned_value *whole,
                                         const struct box *box)
{
    for (const struct restricted *old = s->memo.items; old < s->memo.items + s->memo.count; old++)
        if (old->whole == whole && !memcmp(old->box.start, box->start, sizeof box->start))
            return old->part;
    struct box shifted = *box;
    const struct value *value = &whole->value;
    struct planned_value *part, *operands[POINTWISE_MAX_OPERANDS];
    if (!(value_is_elementwise(value) || shift_box(value, &shifted)) || !try_visit(s, whole)) {
        part = add_slice(s, whole, box);
    } else if (!value_is_elementwise(value)) {
        part = restrict_to(s, operand_of(whole, 0), &shifted);
    } else if (side_of(s, whole, box)) {
        part = restrict_to(s, side_of(s, whole, box), box);
    } else {
        for (int i = 0; i < value->operand_count; i++)
            operands[i] = restrict_to(s, operand_of(whole, i), box);
        part = add_like(s->planner, value, value->primitive, box, operands, value->operand_count);
    }
    list_push(s->planner->arena, &s->memo, {whole, *box, part});
    return part;
}

static void split(struct splitter *s, struct planned_value *root)
{
    struct planner *planner = s->planner;
    struct note *note = &s->notes[root->value.id];
    struct value **pieces = arena_new(planner->arena, struct value *, s->boxes.count);
    materialize(planner, root);
    note->first_added = planner->values.count;
    for (int i = 0; i < s->boxes.count; i++) {
        const struct box *box = &s->boxes.items[i];
        s->visits = s->memo.count = 0;
        struct planned_value *part = restrict_to(s, root, box);
        struct planned_value *piece = add_like(planner, &root->value, PRIM_CONVERT, box, &part, 1);
        piece->buffer = root->buffer;
        piece->whole = root;
        piece->corner = arena_copy(planner->arena, box->start, sizeof box->start);
        pieces[i] = &piece->value;
    }
    note->end_added = planner->values.count;
    root->value.primitive = PRIM_PIECES;
    root->value.operands = pieces;
    root->value.operand_count = s->boxes.count;
}

/* ---- The pass ---- */

static bool note_seams(struct splitter *s)
{
    bool any = false;
    for (int id = 0; id < s->planner->values.count; id++) {
        const struct planned_value *planned = s->planner->values.items[id];
        const struct value *value = &planned->value;
        struct note *note = &s->notes[id];
        note->seam = seam_of(s->planner, planned);
        note->has_seams = note->seam.position > 0;
        for (int i = 0; i < value->operand_count; i++)
            note->has_seams |= (value_is_elementwise(value) || value->primitive == PRIM_VIEW) &&
                               s->notes[value->operands[i]->id].has_seams;
        any |= note->has_seams && shape_count(&value->shape) >= LEAST_SPLIT_ELEMENTS;
    }
    return any;
}

static void note_operands(struct splitter *s, const struct planned_value *planned)
{
    const struct value *value = &planned->value;
    bool by_points = value_is_elementwise(value) || value_moves_elements(value);
    double own =
        is_stored(planned) ? (double)shape_count(&value->shape) : s->notes[value->id].evaluations;
    for (int i = 0; i < value->operand_count; i++)
        note_use(s, value->operands[i],
                 fmax(1, by_points ? own : (double)shape_count(&value->operands[i]->shape)));
}

/* Drops the values that pieces have replaced, and puts each new one before the value it is for. */
static void sort_values(const struct splitter *s, int old_count)
{
    struct planner *planner = s->planner;
    struct planned_value **unsorted = planner->values.items;
    memset(&planner->values, 0, sizeof planner->values);
    for (int id = 0; id < old_count; id++) {
        for (int added = s->notes[id].first_added; added < s->notes[id].end_added; added++)
            list_push(planner->arena, &planner->values, unsorted[added]);
        /* A call writes all of its results, so they live as long as it does. */
        const struct value *value = &unsorted[id]->value;
        if (s->notes[value->primitive == PRIM_RESULT ? value->operands[0]->id : id].evaluations > 0)
            list_push(planner->arena, &planner->values, unsorted[id]);
    }
    for (int id = 0; id < planner->values.count; id++)
        planner->values.items[id]->value.id = id;
}

void split_concatenations(struct planner *planner)
{
    int count = planner->values.count;
    struct splitter s = {planner, .notes = arena_new(planner->arena, struct note, count)};
    if (!note_seams(&s))
        return;
    for (int id = count - 1; id >= 0; id--) {
        struct planned_value *planned = planner->values.items[id];
        const struct value *value = &planned->value;
        struct note *note = &s.notes[id];
        if (is_stored(planned) &&
            planner->plan->buffers.items[planned->buffer].region != REGION_SCRATCH)
            note_use(&s, value, 1);
        if (note->evaluations == 0)
            continue;
        s.root = planned;
        s.boxes.count = 0;
        if ((is_stored(planned) ? note->has_seams : note->seam.position > 0) &&
            shape_count(&value->shape) >= LEAST_SPLIT_ELEMENTS)
            cut_into_boxes(&s);
        if (is_worth_splitting(&s))
            split(&s, planned);
        else
            note_operands(&s, planned);
    }
    sort_values(&s, count);
}
