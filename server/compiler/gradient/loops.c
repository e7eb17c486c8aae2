/* The gradient of a loop is a loop that runs the other way. Each of its steps builds the body
 * again, from the carries that the step had, and pulls the gradients back through it.
 *
 * Those carries come from one more forward loop, which gives them as ys. Where they would take too
 * much memory, the loop is first written as a loop of shorter loops. Its gradient then keeps only
 * the *checkpoints* between those, and the carries of one of them at a time. */
#include <math.h>

#include "server/compiler/gradient/rules.h"
#include "server/compiler/graph/cut.h"
#include "server/compiler/program/arithmetic.h"
#include "server/compiler/program/loop_builder.h"

enum {
    /* All the carries are kept if there are this few steps, if they take this little memory, or if
     * they take at most this many times that of the xs and ys. */
    FEW_STEPS = 32,
    FEW_BYTES = 16 << 20,
    ROW_MULTIPLE = 4,
};

/* A loop, and the gradients by its results and operands. */
struct reversal {
    struct lowering *g;
    struct loop loop;
    struct value *const *operands;
    int count, first_capture; /* of the operands */
    bool *wanted;             /* by operand. A carry is if any step's needs a gradient. */
    struct value *const *result_gradients;
    struct value **operand_gradients;
};

static void find_wanted_carries(struct reversal *r)
{
    const struct program *body = r->loop.body;
    struct dependence *dependences = arena_new(r->g->arena, struct dependence, body->values.count);
    for (bool changed = true; changed;) {
        for (int id = 0; id < body->values.count; id++) {
            const struct value *value = body->values.items[id];
            if (value->primitive == PRIM_INPUT && r->wanted[value->input.index])
                dependences[id].kind = DEPENDS_SMOOTHLY;
        }
        find_dependences(body->values.items, body->values.count, dependences);
        changed = false;
        for (int i = 0; i < r->loop.carry_count; i++)
            if (dependences[body->outputs.items[i].value->id].kind == DEPENDS_SMOOTHLY) {
                changed |= !r->wanted[i];
                r->wanted[i] = true;
            }
    }
}

/* ---- Forwards ---- */

static struct value **copy_of(const struct reversal *r, struct value *const *operands)
{
    return arena_copy(r->g->arena, operands, r->count * sizeof *operands);
}

/* Gives the open loop the carries and xs among the operands, and returns a step's arguments. */
static struct value **open_step(const struct reversal *r, struct open_loop *open,
                                struct value *const *operands)
{
    struct value **arguments = copy_of(r, operands);
    for (int i = 0; i < r->first_capture; i++)
        arguments[i] = (i < r->loop.carry_count ? loop_carry : loop_row)(r->g, open, operands[i]);
    return arguments;
}

/* The results of `length` of the loop's steps, of which the lowest has the number `first`. */
static struct value **run_steps(const struct reversal *r, struct value *const *operands,
                                struct array first, int64_t length)
{
    struct open_loop *open = loop_open(r->g, length, r->loop.reverse);
    struct value **arguments = open_step(r, open, operands);
    struct value *step = add(r->g, first, weak(open->step)).value;
    return loop_close(r->g, open, loop_inline(r->g, &r->loop, step, arguments),
                      r->loop.body->outputs.count);
}

/* For each carry, what every step starts from. */
static struct value **all_carries(const struct reversal *r)
{
    int count = r->loop.carry_count;
    struct open_loop *open = loop_open(r->g, r->loop.length, r->loop.reverse);
    struct value **arguments = open_step(r, open, r->operands);
    struct value **outputs = arena_new(r->g->arena, struct value *, 2 * (size_t)count);
    memcpy(outputs, loop_inline(r->g, &r->loop, open->step, arguments), count * sizeof *outputs);
    memcpy(outputs + count, arguments, count * sizeof *outputs);
    return count ? loop_close(r->g, open, outputs, 2 * count) + count : NULL;
}

/* Runs a conditional loop to its end or, if `limit` is not NULL, for that many of its steps.
 * Returns the count of steps, and then the carries. */
static struct value **run_counted(const struct reversal *r, struct value *limit)
{
    struct lowering *g = r->g;
    int count = r->loop.carry_count;
    struct open_loop *open = loop_open(g, ENDLESS, false);
    struct array steps = weak(loop_carry(g, open, weak_int(g, 0).value));
    struct value **arguments = open_step(r, open, r->operands);
    struct value **next = loop_inline(g, &r->loop, steps.value, arguments);
    value_list outputs = {0};
    list_push(g->arena, &outputs, add(g, steps, weak_int(g, 1)).value);
    for (int i = 0; i < count; i++)
        list_push(g->arena, &outputs, next[i]);
    if (limit) {
        loop_carry(g, open, apply(g, "less", weak_int(g, 0), weak(limit)).value);
        list_push(g->arena, &outputs, apply(g, "less", weak(*outputs.items), weak(limit)).value);
    }
    open->loop.conditional = true;
    return loop_close(g, open, outputs.items, outputs.count);
}

/* ---- One step backwards ---- */

struct backward_loop {
    struct open_loop *open;
    value_list carries, ys; /* its outputs */
    /* What is the same in every step, and gets the sum of their gradients. */
    value_list invariants;
    int first_total;          /* among the carries */
    struct value **arguments; /* of the step; a variable for each that is wanted */
    int *position;            /* by operand: which of the carries or ys is its gradient, or -1 */
};

/* Lists what an element-wise step computes from its captures alone and then uses, such as a gain
 * that is broadcast to the channels. Summing their gradients takes no reduction, so the backward
 * loop stays element-wise. */
static void find_invariants(const struct reversal *r, struct backward_loop *b,
                            struct value *const *outputs)
{
    struct lowering *g = r->g;
    enum role { OTHER, INVARIANT, LISTED, VARIES };
    enum role *roles = arena_new(g->arena, enum role, g->values.count);
    for (int i = r->first_capture; i < r->count; i++)
        roles[b->arguments[i]->id] = r->wanted[i] ? INVARIANT : OTHER;
    for (int id = b->open->step->id; id < g->values.count; id++) {
        const struct value *value = g->values.items[id];
        bool varies = value->primitive == PRIM_PARAMETER, is_invariant = roles[id] == INVARIANT;
        for (int i = 0; i < value->operand_count; i++) {
            varies |= roles[value->operands[i]->id] == VARIES;
            is_invariant |= roles[value->operands[i]->id] != OTHER && value_is_floating(value);
        }
        roles[id] = varies ? VARIES : is_invariant ? INVARIANT : OTHER;
        for (int i = 0; varies && i < value->operand_count; i++)
            if (roles[value->operands[i]->id] == INVARIANT)
                roles[value->operands[i]->id] = LISTED;
    }
    for (int i = 0; i < r->loop.body->outputs.count; i++)
        if (roles[outputs[i]->id] == INVARIANT)
            roles[outputs[i]->id] = LISTED;
    for (int id = b->open->step->id; id < g->values.count; id++)
        if (roles[id] == LISTED)
            list_push(g->arena, &b->invariants, g->values.items[id]);
}

/* The gradient by a step's output: a carry of the backward loop, a row of its xs, or NULL. */
static struct value *seed_of(const struct reversal *r, struct backward_loop *b, int output)
{
    struct value *given = r->result_gradients[output];
    if (output >= r->loop.carry_count)
        return given ? loop_row(r->g, b->open, given) : NULL;
    if (!r->wanted[output])
        return NULL;
    return loop_carry(r->g, b->open, given ? given : zeros_like(r->g, r->operands[output]).value);
}

static void pull_step(const struct reversal *r, struct backward_loop *b, struct value *step)
{
    struct lowering *g = r->g;
    struct pullback request = {.independent = true};
    for (int i = 0; i < r->count; i++) {
        if (!r->wanted[i])
            continue;
        b->arguments[i] = new_variable(g, b->arguments[i]);
        if (i < r->first_capture)
            list_push(g->arena, &request.variables, b->arguments[i]);
        else if (!r->loop.elementwise)
            list_push(g->arena, &b->invariants, b->arguments[i]);
    }
    struct value **outputs = loop_inline(g, &r->loop, step, b->arguments);
    if (r->loop.elementwise)
        find_invariants(r, b, outputs);
    for (int i = 0; i < b->invariants.count; i++)
        list_push(g->arena, &request.variables, b->invariants.items[i]);
    for (int i = 0; i < r->loop.body->outputs.count; i++) {
        list_push(g->arena, &request.outputs, outputs[i]);
        list_push(g->arena, &request.seeds, seed_of(r, b, i));
    }

    struct value **gradients = pull_back(g, &request);
    b->position = arena_new(g->arena, int, r->first_capture);
    for (int i = 0; i < r->first_capture; i++) {
        bool is_carry = i < r->loop.carry_count;
        struct value *gradient = r->wanted[i] ? *gradients++ : NULL;
        if (!gradient && is_carry && r->wanted[i])
            gradient = zeros_like(g, r->operands[i]).value;
        value_list *list = is_carry ? &b->carries : &b->ys;
        b->position[i] = gradient ? list->count : -1;
        if (gradient)
            list_push(g->arena, list, gradient);
    }
    b->first_total = b->carries.count;
    int reached = 0;
    for (int i = 0; i < b->invariants.count; i++) {
        if (!gradients[i])
            continue;
        b->invariants.items[reached++] = b->invariants.items[i];
        struct value *total = loop_carry(g, b->open, zeros_like(g, gradients[i]).value);
        list_push(g->arena, &b->carries, add(g, weak(total), weak(gradients[i])).value);
    }
    b->invariants.count = reached;
}

/* A step that is linear in its carries does not read them, and then needs no forward loop. */
static void drop_unread_rows(struct lowering *g, struct open_loop *open, const value_list *outputs)
{
    bool *is_read = arena_new(g->arena, bool, g->values.count);
    for (int i = 0; i < outputs->count; i++)
        is_read[outputs->items[i]->id] = true;
    for (int id = g->values.count - 1; id > open->step->id; id--)
        for (int i = 0; is_read[id] && i < g->values.items[id]->operand_count; i++)
            is_read[g->values.items[id]->operands[i]->id] = true;
    int kept = 0;
    for (int i = 0; i < open->xs.count; i++)
        if (is_read[open->xs.items[i].parameter->id])
            open->xs.items[kept++] = open->xs.items[i];
    open->xs.count = kept;
}

static void close_backward(const struct reversal *r, struct backward_loop *b)
{
    struct lowering *g = r->g;
    int carry_count = b->carries.count;
    value_list *outputs = &b->carries;
    for (int i = 0; i < b->ys.count; i++)
        list_push(g->arena, outputs, b->ys.items[i]);
    if (outputs->count == 0)
        return;
    drop_unread_rows(g, b->open, outputs);
    struct value **results = loop_close(g, b->open, outputs->items, outputs->count);
    for (int i = 0; i < r->first_capture; i++)
        if (b->position[i] >= 0)
            r->operand_gradients[i] =
                results[b->position[i] + (i < r->loop.carry_count ? 0 : carry_count)];

    struct pullback request = {.outputs = b->invariants, .independent = true};
    for (int i = 0; i < b->invariants.count; i++)
        list_push(g->arena, &request.seeds, results[b->first_total + i]);
    for (int i = r->first_capture; i < r->count; i++)
        if (r->wanted[i])
            list_push(g->arena, &request.variables, b->arguments[i]);
    struct value **gradients = pull_back(g, &request);
    for (int i = r->first_capture; i < r->count; i++)
        r->operand_gradients[i] = r->wanted[i] ? *gradients++ : NULL;
}

/* ---- The three ways back ---- */

static void pull_from_all_carries(const struct reversal *r)
{
    struct value **carries = all_carries(r);
    struct backward_loop b = {.open = loop_open(r->g, r->loop.length, !r->loop.reverse),
                              .arguments = copy_of(r, r->operands)};
    for (int i = 0; i < r->first_capture; i++)
        b.arguments[i] =
            loop_row(r->g, b.open, i < r->loop.carry_count ? carries[i] : r->operands[i]);
    pull_step(r, &b, b.open->step);
    close_backward(r, &b);
}

/* For a conditional loop inside another loop, whose count of steps no plan can know. Each step
 * backwards runs forwards again from the start, which takes no memory. */
static void pull_from_the_start(const struct reversal *r, struct value *steps)
{
    struct lowering *g = r->g;
    struct backward_loop b = {.open = loop_open(g, ENDLESS, false),
                              .arguments = copy_of(r, r->operands)};
    struct array step = subtract(g, subtract(g, weak(steps), weak_int(g, 1)), weak(b.open->step));
    memcpy(b.arguments, run_counted(r, step.value) + 1, r->loop.carry_count * sizeof *b.arguments);
    pull_step(r, &b, step.value);
    loop_carry(g, b.open, apply(g, "less", weak_int(g, 0), weak(steps)).value);
    list_push(g->arena, &b.carries, apply(g, "less", weak_int(g, 0), step).value);
    b.open->loop.conditional = true;
    close_backward(r, &b);
}

/* Near the square root of the length, and a divisor of it if one is near. */
static int64_t segment_length(int64_t length)
{
    int64_t root = (int64_t)ceil(sqrt((double)length));
    for (int64_t divisor = root; divisor <= root + least(root / 2, FEW_STEPS); divisor++)
        if (length % divisor == 0)
            return divisor;
    return root;
}

/* Runs steps [first, first + count * length) as `count` segments. Takes the carries from the
 * operands and leaves the next ones there. Adds the ys to the request, with their gradients. */
static void run_segments(const struct reversal *r, struct value **operands, int64_t first,
                         int64_t count, int64_t length, struct pullback *request)
{
    struct lowering *g = r->g;
    struct value **parts = copy_of(r, operands);
    int carry_count = r->loop.carry_count, output_count = r->loop.body->outputs.count;
    for (int i = carry_count; i < r->first_capture; i++) {
        struct array rows = slice(g, weak(parts[i]), 0, first, count * length);
        parts[i] = move_axis(g, frames(g, rows, 0, length, length), rank_of(rows), 1).value;
    }
    struct open_loop *open = loop_open(g, count, r->loop.reverse);
    struct array start =
        add(g, multiply(g, weak(open->step), weak_int(g, length)), weak_int(g, first));
    struct value **results =
        loop_close(g, open, run_steps(r, open_step(r, open, parts), start, length), output_count);
    memcpy(operands, results, carry_count * sizeof *results);
    for (int i = carry_count; i < output_count; i++) {
        if (!r->result_gradients[i])
            continue;
        struct array rows = slice(g, weak(r->result_gradients[i]), 0, first, count * length);
        list_push(g->arena, &request->outputs, results[i]);
        list_push(g->arena, &request->seeds, reshape(g, rows, &results[i]->shape).value);
    }
}

static void pull_from_checkpoints(const struct reversal *r)
{
    struct lowering *g = r->g;
    struct pullback request = {.independent = true};
    struct value **operands = copy_of(r, r->operands);
    for (int i = 0; i < r->count; i++)
        if (r->wanted[i])
            list_push(g->arena, &request.variables, operands[i] = new_variable(g, operands[i]));

    int64_t length = segment_length(r->loop.length);
    int64_t count = r->loop.length / length, rest = r->loop.length % length;
    run_segments(r, operands, r->loop.reverse ? rest : 0, count, length, &request);
    if (rest)
        run_segments(r, operands, r->loop.reverse ? 0 : count * length, 1, rest, &request);
    for (int i = 0; i < r->loop.carry_count; i++) {
        list_push(g->arena, &request.outputs, operands[i]);
        list_push(g->arena, &request.seeds, r->result_gradients[i]);
    }
    struct value **gradients = pull_back(g, &request);
    for (int i = 0; i < r->count; i++)
        r->operand_gradients[i] = r->wanted[i] ? *gradients++ : NULL;
}

static bool needs_checkpoints(const struct reversal *r)
{
    const struct program *body = r->loop.body;
    double carries = 0, rows = 0;
    for (int i = 0; i < r->first_capture; i++)
        *(i < r->loop.carry_count ? &carries : &rows) +=
            (double)array_data_bytes(&body->inputs.items[i]);
    for (int i = r->loop.carry_count; i < body->outputs.count; i++)
        rows += r->result_gradients[i] ? (double)array_data_bytes(&body->outputs.items[i].type) : 0;
    return r->loop.length > FEW_STEPS && carries * (double)r->loop.length > FEW_BYTES &&
           carries > ROW_MULTIPLE * rows;
}

void pull_loop(struct lowering *g, struct value *call, const bool *wanted,
               struct value *const *result_gradients, struct value **operand_gradients)
{
    const struct loop *loop = call->loop;
    struct reversal r = {g,
                         *loop,
                         call->operands,
                         call->operand_count,
                         loop->carry_count + loop->xs_count,
                         arena_copy(g->arena, wanted, call->operand_count * sizeof *wanted),
                         result_gradients,
                         operand_gradients};
    find_wanted_carries(&r);
    if (loop->conditional) {
        struct value *steps = run_counted(&r, NULL)[0];
        if (value_is_in_loop(g, steps)) {
            pull_from_the_start(&r, steps);
            return;
        }
        /* The graph is cut for the count of steps, which decides no shape of a result. */
        bool guessed = g->guessed;
        r.loop.length = ask_int(g, weak(steps), 1);
        g->guessed = guessed;
    }
    if (r.loop.length == 0)
        memcpy(operand_gradients, result_gradients, loop->carry_count * sizeof *result_gradients);
    else if (needs_checkpoints(&r))
        pull_from_checkpoints(&r);
    else
        pull_from_all_carries(&r);
}
