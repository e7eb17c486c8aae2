/* No graph stops the daemon. Seeded graphs of every op, with extents up to the limits, are lowered,
 * planned and turned into code for each target. Nothing runs, so they need no memory and no GPU.
 * Each must be refused, or give launches that a GPU accepts. UBSan finds overflows on the way.
 *
 * Usage: graph_test_limits [TRIES [SEED]] */
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "server/backend/cpu/cpu.h"
#include "server/backend/cuda/codegen/generator.h"
#include "server/backend/cuda/codegen/linalg/linalg.h"
#include "tests/graph/support.h"

enum { INPUTS = 3, MOST_NODES = 12, GRAPH_TEXT = 4096, TARGETS = 3 };
enum { MOST_SECONDS = 5 }; /* of CPU time for one graph, far above what any needs */

static int tries = 8000;
static uint64_t seed = 1;

static struct device *cpu;
static char text[GRAPH_TEXT];
static struct binding inputs[INPUTS];
static int64_t extents[3]; /* that the graph's inputs and sizes share, so that shapes often match */

static int below(int bound)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (int)(seed >> 33) % bound;
}

#define ONE_OF(type, ...)                                                                          \
    ((type[]){__VA_ARGS__})[below(sizeof((type[]){__VA_ARGS__}) / sizeof(type))]

/* ---- Random graphs ---- */

static int64_t random_extent(void)
{
    if (below(3) == 0)
        return ONE_OF(int, 1, 2, 3, 8, 17, 33, 64, 129, 1000, 1024, 4096, 4099, 8192);
    int64_t power = INT64_C(1) << ONE_OF(int, 1 + below(18), 1 + below(28), 1 + below(56), 31, 32);
    return ONE_OF(int64_t, power, power, power - 1, power + 1, power / 8 * 5 + 1);
}

static int64_t shared_extent(void)
{
    return extents[below(sizeof extents / sizeof *extents)];
}

static struct binding random_binding(void)
{
    struct binding binding = {.type.dtype = 1 + below(DTYPE_COUNT - 1)};
    if (below(3) == 0)
        binding.type.dtype = ONE_OF(enum dtype, DTYPE_COMPLEX32, DTYPE_COMPLEX64, DTYPE_INT64);
    binding.type.scaled = binding.type.dtype == DTYPE_COMPLEX32 && below(4) == 0;
    binding.type.shape.rank = ONE_OF(int, 0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, MAX_RANK);
    for (int axis = 0; axis < binding.type.shape.rank; axis++)
        binding.type.shape.extent[axis] = axis < 4 && below(6) ? shared_extent() : 1 + below(2);
    struct error error;
    return shape_check(&binding.type.shape, &error) ? binding : random_binding();
}

static bool is_one_of(const char *word, const char *words)
{
    return strstr(words, arena_format(&arena, " %s ", word));
}

/* A value that suits a parameter of that name, more often than not. */
static const char *random_argument(const char *name, int nodes)
{
    if (is_one_of(name, " axis axes time_axis freq_axis axis1 axis2 source destination "))
        return ONE_OF(const char *, "0", "0", "1", "-1", "-1", "-2", "2");
    if (is_one_of(name, " dtype "))
        return dtypes[1 + below(DTYPE_COUNT - 1)].name;
    if (is_one_of(name, " mode "))
        return ONE_OF(const char *, "same", "valid", "full", "reflect", "wrap", "edge", "constant");
    if (is_one_of(name, " method "))
        return ONE_OF(const char *, "auto", "direct", "fft");
    if (is_one_of(name, " subscripts "))
        return ONE_OF(const char *, "ij,jk", "ij,kj", "...i,...j->j...i", "ii->i", "bij,bjk->bki");
    if (is_one_of(name, " boundary "))
        return ONE_OF(const char *, "zeros", "even", "odd", "None");
    if (is_one_of(name, " padtype "))
        return ONE_OF(const char *, "constant", "antisymmetric", "line", "mean");
    if (is_one_of(name, " window "))
        return "hann";
    if (is_one_of(name, " detrend scaling average "))
        return name[0] == 'd' ? "linear" : name[0] == 's' ? "spectrum" : "median";
    bool is_array = is_one_of(
        name,
        " x y a b h in1 in2 volume data Zxx peaks arrays operands indices values condition index ");
    if (is_array ? below(16) : below(4) == 0)
        return arena_format(&arena, "%%%d", below(2) ? nodes - 1 : below(nodes));
    if (below(4) == 0)
        return ONE_OF(const char *, "None", "0", "1", "2", "-1", "0.25", "9223372036854775807",
                      "-9223372036854775808");
    int64_t size = below(2) ? shared_extent() : random_extent();
    return arena_format(&arena, "%" PRId64, below(8) ? size : -size);
}

/* Most ops are pointwise and alike, so those that shape a plan get more turns. */
static int random_op(void)
{
    if (below(3))
        return below(graph_op_count());
    return graph_op_find(ONE_OF(const char *, "tuple", "slice", "getitem", "broadcast_to",
                                "transpose", "reshape", "outer", "multiply", "sum", "argmax", "fft",
                                "ifft", "matmul", "solve", "convolve", "upfirdn", "welch",
                                "scatter_add"),
                         &failure);
}

static void write_node(char *end, struct op_summary op, int nodes)
{
    end += sprintf(end, ";%s", op.name);
    char *rest = copy_text(op.parameters);
    for (bool skipped = false; rest;) {
        char *parameter = strsep(&rest, ",");
        char *name = strsep(&parameter, "=");
        name += strspn(name, " (");
        if (*name == '-' || (parameter && below(2))) { /* the tail of (-2, -1), or a default */
            skipped = true;
        } else if (*name == '*') {
            for (int count = 1 + below(3); count > 0; count--)
                end += sprintf(end, " %s", random_argument(name + 1, nodes));
        } else {
            end += sprintf(end, " %s%s%s", skipped ? name : "", skipped ? "=" : "",
                           random_argument(name, nodes));
        }
    }
}

/* ---- What must hold ---- */

/* NOLINTBEGIN(bugprone-signal-handler): a handler calls it only as the process ends */
static void print_graph(void)
{
    for (int i = 0; i < INPUTS; i++)
        fprintf(stderr, "%c: %s %s\n", 'a' + i, dtypes[inputs[i].type.dtype].name,
                shape_text(&inputs[i].type.shape).text);
    fprintf(stderr, "%s\n", text);
}
/* NOLINTEND(bugprone-signal-handler) */

/* Shows the graph behind a failed assert, or a sanitizer's report with abort_on_error=1. */
static void on_abort(int signal_number)
{
    (void)signal_number;
    print_graph();
    _exit(1);
}

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            print_graph();                                                                         \
            fail_msg("%s", #condition);                                                            \
        }                                                                                          \
    } while (0)

static void check_launch(const struct launch *launch, const struct recipe *recipe,
                         const struct target *target)
{
    REQUIRE(launch->grid[0] >= 1 && launch->grid[0] <= INT32_MAX);
    REQUIRE(launch->grid[1] >= 1 && launch->grid[1] <= UINT16_MAX);
    REQUIRE(launch->grid[2] >= 1 && launch->grid[2] <= UINT16_MAX);
    uint64_t threads = (uint64_t)launch->block[0] * launch->block[1] * launch->block[2];
    REQUIRE(threads >= 1 && threads <= 1024);
    REQUIRE(launch->shared_bytes <= target->shared_bytes);
    for (int i = 0; i < launch->pointers.count; i++) {
        const struct address *address = &launch->pointers.items[i].address;
        if (address->space == ADDRESS_WORKSPACE)
            REQUIRE(address->offset < recipe->workspace_bytes);
    }
}

/* A daemon loads only what fits in memory. Long transforms would need real tables. */
static bool loads_on_cpu(const struct plan *plan)
{
    for (int i = 0; i < plan->program->values.count; i++) {
        const struct value *value = plan->program->values.items[i];
        if (value->primitive == PRIM_FFT && value->shape.extent[value->fft.axis] > 4099)
            return true;
    }
    if (plan->peak_bytes > UINT64_C(1) << 44)
        return true;
    struct executable *executable = cpu->ops->load(cpu, plan, &failure);
    if (!executable)
        return false;
    REQUIRE(executable->scratch_bytes >= plan->scratch_bytes &&
            executable->scratch_bytes <= INT64_MAX);
    cpu->ops->unload(cpu, executable);
    return true;
}

/* Whether the program could run. A NULL one can. */
static bool compiles(const struct program *program, const struct target *target)
{
    if (!program)
        return true;
    const struct plan *plan = plan_build(&arena, program, target, &failure);
    if (!plan || !plan_print(&arena, plan, &failure))
        return false;
    if (!target->architecture)
        return loads_on_cpu(plan);
    const struct recipe *recipe = recipe_write(&arena, plan, target, &failure);
    if (!recipe)
        return false;
    REQUIRE(recipe->workspace_bytes <= INT64_MAX - plan->peak_bytes);
    for (int i = 0; i < recipe->actions.count; i++)
        if (recipe->actions.items[i].kind == ACTION_LAUNCH)
            check_launch(recipe->actions.items[i].launch, recipe, target);
    return recipe_print(&arena, recipe, false, &failure);
}

/* A plan must not grow with the extents, unless they are how many arrays an op gives. Multiplying
 * a tuple by a number repeats it. */
static bool may_list_parts(void)
{
    return strstr(text, "unstack") || strstr(text, "split") ||
           fnmatch("*;multiply [0-9][0-9][0-9][0-9]*", text, 0) == 0 ||
           fnmatch("*;multiply %+([0-9]) [0-9][0-9][0-9][0-9]*", text, FNM_EXTMATCH) == 0;
}

/* Tries each target, and counts those that take the graph. False if it is no valid graph. */
static bool try_targets(int *accepted)
{
    const struct target targets[TARGETS] = {cpu_target(), recipe_default_target(),
                                            recipe_target(75, 40, 64 << 10)};
    const struct graph *graph = graph_check(&arena, parse_graph(text), &failure);
    for (int i = 0; graph && i < TARGETS; i++) {
        clock_t start = clock();
        const struct lowered *lowered = graph_lower(&arena, graph, inputs, &targets[i], &failure);
        size_t held = arena.held;
        bool runs = lowered && compiles(lowered->hoisted, &targets[i]) &&
                    compiles(lowered->program, &targets[i]);
        REQUIRE(clock() - start < MOST_SECONDS * CLOCKS_PER_SEC);
        REQUIRE(arena.held - held < arena.limit / 8 || may_list_parts());
        if (!lowered)
            return false;
        *accepted += runs;
    }
    return graph;
}

static void start_graph(void)
{
    for (size_t i = 0; i < sizeof extents / sizeof *extents; i++)
        extents[i] = random_extent();
    for (int i = 0; i < INPUTS; i++)
        inputs[i] = random_binding();
    snprintf(text, sizeof text, "input a;input b;input c");
}

static void any_extents_are_refused_or_launchable(void **state)
{
    (void)state;
    print_message("seed %" PRIu64 "\n", seed);
    int *accepted = calloc(graph_op_count(), sizeof *accepted), nodes = MOST_NODES, ops = 0;
    for (int i = 0; i < tries; i++) {
        if (nodes == MOST_NODES) {
            start_graph();
            nodes = INPUTS;
        }
        int op = random_op();
        if (strcmp(graph_op(op).name, "input") == 0)
            continue;
        char *end = strchr(text, '\0');
        write_node(end, graph_op(op), nodes);
        /* A slice is no output, but later nodes can use it. */
        if (try_targets(&accepted[op]) || strncmp(failure.text, "output", 6) == 0)
            nodes++;
        else
            *end = '\0';
        arena_free(&arena);
    }
    for (int op = 0; op < graph_op_count(); op++)
        if (accepted[op])
            ops++;
        else
            print_message("never compiled: %s\n", graph_op(op).name);
    free(accepted);
    assert_true(ops > graph_op_count() * 9 / 10);
}

/* The team of a reduction was once counted in an int, which 1e11 terms overflowed. */
static void whole_sums_of_any_length_compile(void **state)
{
    (void)state;
    snprintf(text, sizeof text, "input a;input b;input c;outer %%0 %%0;abs %%3;sum %%4");
    for (int64_t length = 3; length * length <= MAX_ELEMENTS; length += length / 2) {
        for (int i = 0; i < INPUTS; i++)
            inputs[i] = (struct binding)ARRAY(COMPLEX64, length);
        int accepted = 0;
        REQUIRE(try_targets(&accepted) && accepted == TARGETS);
        arena_free(&arena);
    }
}

/* With a block for each of these results, the grid would be too long. */
static void many_long_sums_compile(void **state)
{
    (void)state;
    snprintf(text, sizeof text, "input a;input b;input c;outer %%0 %%1;abs %%3;sum %%4 1");
    inputs[0] = (struct binding)ARRAY(COMPLEX64, 3000000000);
    inputs[1] = inputs[2] = (struct binding)ARRAY(COMPLEX64, 100000);
    int accepted = 0;
    REQUIRE(try_targets(&accepted) && accepted == TARGETS);
}

int main(int count, char **words)
{
    tries = count > 1 ? (int)strtol(words[1], NULL, 10) : tries;
    seed = count > 2 ? strtoull(words[2], NULL, 10) : seed;
    signal(SIGABRT, on_abort);
    const struct CMUnitTest tests[] = {TEST(whole_sums_of_any_length_compile),
                                       TEST(many_long_sums_compile),
                                       TEST(any_extents_are_refused_or_launchable)};
    cpu = cpu_open(&(struct device_options){.threads = 4}, &failure);
    int failed = !cpu || cmocka_run_group_tests(tests, NULL, NULL);
    if (cpu)
        cpu->ops->close(cpu);
    return failed;
}
