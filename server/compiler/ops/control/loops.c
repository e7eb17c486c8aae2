/* scan and while_loop, with JAX's arguments. What is carried, read and given may be nested in
 * tuples and lists, with None for nothing. The arrays in such a *tree* are its *leaves*. */
#include <assert.h>
#include <inttypes.h>

#include "server/compiler/graph/function.h"
#include "server/compiler/program/loop_builder.h"
#include "server/compiler/stream/hints.h"
#include "server/compiler/timing/timing_rules.h"

enum {
    MAX_TREE_DEPTH = 32,
    MAX_TREE_ITEMS = 1024,
    MAX_RETYPINGS = 8, /* how often a step is lowered again because its carries' types changed */
};

/* ---- Trees ---- */

struct tree {
    struct term outline; /* the tree as it was given, for its nesting */
    LIST(struct array) leaves;
    int items;
};

static void collect_leaves(struct lowering *g, struct tree *tree, struct term x, int depth)
{
    if (depth > MAX_TREE_DEPTH || ++tree->items > MAX_TREE_ITEMS)
        arena_fail(g->arena, STATUS_LIMIT, "%s may have at most %d items, nested %d deep", x.name,
                   MAX_TREE_ITEMS, MAX_TREE_DEPTH);
    for (int i = 0; is_sequence(x) && i < x.count; i++)
        collect_leaves(g, tree, item_at(g, x, i), depth + 1);
    if (!is_sequence(x) && !is_none(x))
        list_push(g->arena, &tree->leaves, in_own_precision(g, as_array(g, x)));
}

static struct tree as_tree(struct lowering *g, struct term x, const char *name)
{
    struct tree tree = {.outline = x};
    x.name = name;
    collect_leaves(g, &tree, x, 0);
    return tree;
}

static struct term place_leaves(struct lowering *g, struct term outline, const struct array **next)
{
    if (!is_sequence(outline))
        return is_none(outline) ? outline : array_term(*(*next)++);
    struct term *items, sequence = new_list(g, outline.count, &items);
    for (int i = 0; i < outline.count; i++)
        items[i] = place_leaves(g, outline.items[i], next);
    sequence.is = outline.is;
    return sequence;
}

/* The tree, with other leaves. */
static struct term with_leaves(struct lowering *g, const struct tree *tree,
                               const struct array *leaves)
{
    return place_leaves(g, tree->outline, &leaves);
}

static bool is_nested_alike(struct term a, struct term b)
{
    if (!is_sequence(a) || !is_sequence(b))
        return is_sequence(a) == is_sequence(b) && is_none(a) == is_none(b);
    bool alike = a.count == b.count;
    for (int i = 0; alike && i < a.count; i++)
        alike = is_nested_alike(a.items[i], b.items[i]);
    return alike;
}

/* x with another value. Where that lies in time is not known. */
static struct array standing_for(struct array x, struct value *value)
{
    return (struct array){value, x.dtype, .origin = x.origin, .widener = x.widener};
}

/* ---- The types of the carries ---- */

static _Noreturn void refuse_carry(struct lowering *g, const struct tree *init, int leaf,
                                   struct array next)
{
    struct array first = init->leaves.items[leaf];
    refuse_as(g, ERROR_TYPE, "%s must keep its dtype and shape, but a step turns %s %s into %s %s",
              init->leaves.count > 1 ? arena_format(g->arena, "item %d of the carry", leaf)
                                     : "the carry",
              dtypes[dtype_of(first)].name, SHAPE_TEXT(first), dtypes[dtype_of(next)].name,
              SHAPE_TEXT(next));
}

/* Whether a first carry takes whatever dtype the step gives it, as 0 or zeros(n) does. */
static bool adapts(const struct lowering *g, struct array first)
{
    return is_weak(first) || (!g->graph->numpy_rules && !first.origin &&
                              (kind_of(first) >= KIND_REAL || value_is_known(first.value)));
}

/* Gives a first carry the type of the next one, where it may change. Returns whether it did. */
static bool retype_carry(struct lowering *g, struct tree *init, int leaf, struct array next)
{
    struct array first = init->leaves.items[leaf], common[] = {first, next};
    promote(g, KIND_BOOL, common, 2);
    struct array typed = in_own_precision(g, common[0]);
    if (rank_of(first) == 0)
        typed = broadcast(g, typed, shape_of(next));
    if ((dtype_of(typed) != dtype_of(first) && !adapts(g, first)) ||
        (rank_of(next) > 0 && !shape_equal(shape_of(typed), shape_of(next))))
        refuse_carry(g, init, leaf, next);
    init->leaves.items[leaf] = typed;
    return typed.value->type != first.value->type || typed.dtype != first.dtype ||
           typed.origin != first.origin || rank_of(typed) != rank_of(first);
}

/* ---- Steps ---- */

struct loop_lowering {
    int64_t length;
    bool reverse;
    struct tree init, xs;
    /* Of the step that was lowered last. */
    struct open_loop *open;
    LIST(struct value *) outputs; /* the next carries, and then a row of each ys */
};

/* Opens the loop anew, and gives the step's carry and x. */
static void open_step(struct lowering *g, struct loop_lowering *l, struct term arguments[2])
{
    l->open = loop_open(g, l->length, l->reverse);
    struct array *carries = arena_new(g->arena, struct array, l->init.leaves.count);
    for (int i = 0; i < l->init.leaves.count; i++) {
        struct array first = l->init.leaves.items[i];
        carries[i] = standing_for(first, loop_carry(g, l->open, first.value));
    }
    struct array *rows = arena_new(g->arena, struct array, l->xs.leaves.count);
    for (int i = 0; i < l->xs.leaves.count; i++) {
        struct array xs = l->xs.leaves.items[i];
        rows[i] = standing_for(xs, loop_row(g, l->open, xs.value));
    }
    arguments[0] = with_leaves(g, &l->init, carries);
    arguments[1] = with_leaves(g, &l->xs, rows);
}

/* Takes what a step gave as its carry. False if the step must be lowered again, for other types. */
static bool accept_carry(struct lowering *g, struct loop_lowering *l, struct term carry)
{
    struct tree next = as_tree(g, carry, "the carry");
    if (!is_nested_alike(l->init.outline, carry))
        refuse_as(g, ERROR_TYPE, "a step must give a carry that is nested as init is");
    bool retyped = false;
    assert(next.leaves.count == l->init.leaves.count);
    for (int i = 0; i < next.leaves.count; i++)
        retyped |= retype_carry(g, &l->init, i, next.leaves.items[i]);
    if (retyped) {
        g->checks.count = l->open->first_check;
        return false;
    }
    for (int i = 0; i < next.leaves.count; i++) {
        struct array first = l->init.leaves.items[i];
        struct array typed = in_dtype_of(g, next.leaves.items[i], first);
        list_push(g->arena, &l->outputs, broadcast(g, typed, shape_of(first)).value);
    }
    return true;
}

static void count_retyping(struct lowering *g, int *count)
{
    if (++*count > MAX_RETYPINGS)
        refuse_as(g, ERROR_TYPE, "the carry's dtypes keep changing: give init those of a step");
}

/* The last carry, from the loop's first results. */
static struct term last_carry(struct lowering *g, const struct loop_lowering *l,
                              struct value *const *results)
{
    struct array *leaves = arena_new(g->arena, struct array, l->init.leaves.count);
    for (int i = 0; i < l->init.leaves.count; i++)
        leaves[i] = generated(standing_for(l->init.leaves.items[i], results[i]));
    return with_leaves(g, &l->init, leaves);
}

/* ---- scan ---- */

static int64_t scan_length(struct lowering *g, const struct tree *xs, struct term given)
{
    int64_t length = is_none(given) ? -1 : as_size(g, given, 0);
    for (int i = 0; i < xs->leaves.count; i++) {
        struct array x = xs->leaves.items[i];
        if (rank_of(x) == 0)
            refuse(g, "xs must be arrays with an axis to scan along, not single numbers");
        if (length >= 0 && extent_of(x, 0) != length)
            refuse(g, "there are %" PRId64 " steps, but xs has an array of shape %s", length,
                   SHAPE_TEXT(x));
        length = extent_of(x, 0);
    }
    if (length < 0)
        refuse(g, "without xs, length must be given");
    return length;
}

/* Row t of the ys lies where row t of the xs does. The step may have shifted any frequency. */
static const struct timing *time_ys(struct lowering *g, const struct tree *xs, struct array ys)
{
    const struct timing *all = NULL;
    for (int i = 0; i < xs->leaves.count; i++) {
        struct array x = xs->leaves.items[i];
        int to[MAX_RANK] = {0};
        for (int axis = 1; axis < rank_of(x); axis++)
            to[axis] = shape_equal(shape_of(x), shape_of(ys)) ? axis : -1;
        struct timing *own = timing_move_axes(g, x, to, shape_of(ys));
        for (struct timing *each = own; each; each = each->next)
            each->keeps_frequency = false;
        all = timing_merge(g, all, own, false);
    }
    return all;
}

/* A scan along a stream starts from the carry with which the last chunk ended. */
static struct recurrence resume_scan(struct lowering *g, struct loop_lowering *l, struct term init)
{
    bool goes_on = !l->reverse && l->xs.leaves.count > 0;
    for (int i = 0; i < l->init.leaves.count; i++)
        goes_on &= !depends_on_probe(g, l->init.leaves.items[i].value);
    if (!goes_on)
        return (struct recurrence){0};
    struct recurrence r = recurrence_begin(g, l->xs.leaves.items[0], 0, init);
    for (int i = 0; i < l->init.leaves.count; i++)
        l->open->carries.items[i].operand = recurrence_load(g, &r, l->init.leaves.items[i]).value;
    return r;
}

static struct term lower_scan(struct lowering *g, const struct term *arg)
{
    struct loop_lowering l = {.init = as_tree(g, arg[1], "init"), .xs = as_tree(g, arg[2], "xs")};
    l.length = scan_length(g, &l.xs, arg[3]);
    l.reverse = as_bool(g, arg[4]);
    struct term arguments[2], pair;
    int tries = 0;
    do {
        count_retyping(g, &tries);
        open_step(g, &l, arguments);
        pair = call_in_loop(g, arg[0], arguments, 2, l.open->step);
        if (!is_sequence(pair) || pair.count != 2)
            refuse_as(g, ERROR_TYPE, "f must return a pair: the next carry, and y or None");
    } while (!accept_carry(g, &l, pair.items[0]));

    struct tree ys = as_tree(g, pair.items[1], "y");
    for (int i = 0; i < ys.leaves.count; i++)
        list_push(g->arena, &l.outputs, ys.leaves.items[i].value);
    struct recurrence r = resume_scan(g, &l, arg[1]);
    struct value **results = loop_close(g, l.open, l.outputs.items, l.outputs.count);
    for (int i = 0; i < l.init.leaves.count; i++)
        recurrence_store(g, &r, weak(results[i]));
    for (int i = 0; i < ys.leaves.count; i++) {
        struct array *y = &ys.leaves.items[i];
        *y = generated(standing_for(*y, results[l.init.leaves.count + i]));
        y->timing = time_ys(g, &l.xs, *y);
        recurrence_end(g, &r, y, 0);
    }
    struct term both[] = {last_carry(g, &l, results), with_leaves(g, &ys, ys.leaves.items)};
    return tuple_term(g, both, 2);
}

/* ---- while_loop ---- */

/* `step` is NULL for the test before the first step. */
static struct value *test_carry(struct lowering *g, struct term cond, const struct tree *init,
                                struct value *const *values, struct value *step)
{
    struct array *leaves = arena_new(g->arena, struct array, init->leaves.count);
    for (int i = 0; i < init->leaves.count; i++)
        leaves[i] = standing_for(init->leaves.items[i], values[i]);
    struct term carry = with_leaves(g, init, leaves);
    struct term result = call_in_loop(g, cond, &carry, 1, step);
    result.name = "what cond_fun returns";
    if (is_sequence(result) || kind_of(as_array(g, result)) != KIND_BOOL ||
        rank_of(as_array(g, result)) > 0)
        refuse_type(g, result, "one bool");
    return as_array(g, result).value;
}

static struct term lower_while_loop(struct lowering *g, const struct term *arg)
{
    struct loop_lowering l = {.length = ENDLESS, .init = as_tree(g, arg[2], "init_val")};
    struct term arguments[2];
    int tries = 0;
    do {
        count_retyping(g, &tries);
        open_step(g, &l, arguments);
    } while (!accept_carry(g, &l, call_in_loop(g, arg[1], arguments, 1, l.open->step)));

    struct value **firsts = arena_new(g->arena, struct value *, l.init.leaves.count);
    for (int i = 0; i < l.init.leaves.count; i++)
        firsts[i] = l.init.leaves.items[i].value;
    list_push(g->arena, &l.outputs, test_carry(g, arg[0], &l.init, l.outputs.items, l.open->step));
    loop_carry(g, l.open, test_carry(g, arg[0], &l.init, firsts, NULL));
    l.open->loop.conditional = true;
    return last_carry(g, &l, loop_close(g, l.open, l.outputs.items, l.outputs.count));
}

static const struct op ops[] = {
    ROW("scan", "f, init, xs=None, length=None, reverse=False, unroll=1", lower_scan,
        "Runs carry, y = f(carry, x) for each row x of xs. Gives the last carry and the stacked "
        "ys."),
    ROW("while_loop", "cond_fun, body_fun, init_val", lower_while_loop,
        "Runs val = body_fun(val) as long as cond_fun(val), and gives the last val."),
    {0},
};

const struct family loop_family = {"Loops", ops, time_as_lowered};
