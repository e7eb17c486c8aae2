/* Every op, with seeded arguments that mostly make no sense. Each graph must be refused, or give
 * a program that keeps the promises of program.h. */
#include <stdio.h>

#include "tests/graph/support.h"

enum { TRIES = 20000, MOST_NODES = 24, GRAPH_TEXT = 4096 };

static uint64_t seed = 1;

static int below(int bound)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (int)(seed >> 33) % bound;
}

static const char *random_literal(void)
{
    static const char *const literals[] = {"0",
                                           "1",
                                           "1",
                                           "2",
                                           "2",
                                           "3",
                                           "-1",
                                           "-1",
                                           "-2",
                                           "5",
                                           "16",
                                           "17",
                                           "40",
                                           "0.5",
                                           "0.25",
                                           "2j",
                                           "1.e300",
                                           "None",
                                           "None",
                                           "None",
                                           "268435456",
                                           "72057594037927936",
                                           "9223372036854775807",
                                           "-9223372036854775808",
                                           "complex32",
                                           "int32",
                                           "float64",
                                           "bool",
                                           "auto",
                                           "same",
                                           "valid",
                                           "reflect",
                                           "wrap",
                                           "edge",
                                           "hann",
                                           "ortho",
                                           "ij,jk",
                                           "...i,...j->j...i",
                                           "ii->i"};
    return literals[below(sizeof literals / sizeof *literals)];
}

static void write_node(char *end, int nodes)
{
    static const char *const common[] = {"tuple", "slice", "getitem", "broadcast_to"};
    struct error error;
    struct op_summary op =
        graph_op(below(4) ? below(graph_op_count()) : graph_op_find(common[below(4)], &error));
    end += sprintf(end, ";%s", op.name);
    const char *rest = op.parameters;
    for (int i = 0; rest; i++, rest = strchr(rest + 1, ',')) {
        if (rest[strcspn(rest + 1, "=,") + 1] == '=' && below(3) == 0)
            break;
        for (int count = rest[strspn(rest, ", ")] == '*' ? below(4) : 1; count > 0; count--)
            end += below(i ? 2 : 8) ? sprintf(end, " %%%d", below(nodes))
                                    : sprintf(end, " %s", random_literal());
    }
}

static struct binding random_binding(void)
{
    struct binding binding = {.type.dtype = 1 + below(DTYPE_COUNT - 1), .loop_variance = below(3)};
    binding.type.scaled = binding.type.dtype == DTYPE_COMPLEX32 && below(2);
    binding.type.shape.rank = (int[]){0, 1, 1, 1, 2, 2, 3, MAX_RANK - 1, MAX_RANK}[below(9)];
    for (int axis = 0; axis < binding.type.shape.rank; axis++)
        binding.type.shape.extent[axis] =
            (int[]){2, 1, 5, 5, 40, 0, 1 << 16}[below(axis < 2 ? 7 : 3)];
    struct error error;
    return shape_check(&binding.type.shape, &error) ? binding : random_binding();
}

static void assert_view_stays_inside(const struct value *value)
{
    const struct shape *source = &value->operands[0]->shape;
    for (int from = 0; from < source->rank; from++) {
        const struct view_axis *place = &value->view[from];
        int64_t ends[] = {place->start, place->start};
        for (int axis = 0; axis < value->shape.rank; axis++)
            ends[place->step[axis] > 0] += place->step[axis] * (value->shape.extent[axis] - 1);
        if (place->boundary == BOUNDARY_NEVER)
            assert_true(ends[0] >= 0 && ends[1] < source->extent[from]);
    }
}

static void assert_sound(const struct program *program)
{
    for (int id = 0; program && id < program->values.count; id++) {
        const struct value *value = program->values.items[id];
        assert_int_equal(value->id, id);
        assert_true(shape_count(&value->shape) > 0 || value->primitive == PRIM_CONSTANT);
        for (int i = 0; i < value->operand_count; i++) {
            const struct value *operand = value->operands[i];
            assert_true(operand->id < id && program->values.items[operand->id] == operand);
            assert_true(shape_count(&operand->shape) > 0);
            if (value->primitive == PRIM_POINTWISE)
                assert_true(shape_equal(&operand->shape, &value->shape) &&
                            operand->type == value->form->operands[i]);
            if (value->primitive == PRIM_RESHAPE)
                assert_int_equal(shape_count(&operand->shape), shape_count(&value->shape));
        }
        if (value->primitive == PRIM_VIEW)
            assert_view_stays_inside(value);
    }
    for (int i = 0; program && i < program->outputs.count; i++) {
        const struct output *output = &program->outputs.items[i];
        assert_true(shape_equal(&output->type.shape, &output->value->shape));
        assert_int_equal(dtypes[dtypes[output->type.dtype].computed].kind,
                         dtypes[scalar_dtype(output->value->type)].kind);
    }
}

static void any_graph_is_refused_or_sound(void **state)
{
    (void)state;
    static char text[GRAPH_TEXT];
    struct binding inputs[3];
    int nodes = MOST_NODES, accepted = 0;
    for (int i = 0; i < TRIES; i++) {
        if (nodes == MOST_NODES) {
            for (nodes = 0; nodes < 3; nodes++)
                inputs[nodes] = random_binding();
            snprintf(text, sizeof text, "input a;input b;input c");
        }
        char *end = strchr(text, '\0');
        write_node(end, nodes);
        const struct lowered *lowered = strncmp(end, ";input", 6) ? try_lower(text, inputs) : NULL;
        if (lowered) {
            assert_sound(lowered->program);
            assert_sound(lowered->hoisted);
            accepted++;
        }
        /* A slice is no output, but later nodes can use it. */
        if (lowered || (end[1] != 'i' && strncmp(failure.text, "output", 6) == 0))
            nodes++;
        else
            *end = '\0';
        arena_free(&arena);
    }
    assert_true(accepted > TRIES / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(any_graph_is_refused_or_sound)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
