/* Gathers the families into one table, once. */
#include "server/compiler/graph/op.h"

#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPS = 640, MAX_NAMES = 2 * MAX_OPS, MAX_DEFAULT_ITEMS = 64 };

static const struct family *const families[] = {
    &pointwise_family,     &composite_family,   &creation_family,   &grid_family,
    &shape_family,         &reinterpret_family, &join_family,       &insert_family,
    &pad_family,           &index_family,       &mask_family,       &set_family,
    &assignment_family,    &put_family,         &choice_family,     &sorting_family,
    &reduction_family,     &quantile_family,    &cumulative_family, &bin_family,
    &norm_family,          &random_family,      &difference_family, &fft_family,
    &dct_family,           &nufft_family,       &product_family,    &matmul_family,
    &factorisation_family, &spectral_family,    &signal_family,     &fftconvolve_family,
    &resample_family,      &spectra_family,     &czt_family,        &baseline_family,
    &peak_family,          &window_family,      &iir_family,        &iir_design_family,
    &ndimage_family,       &convolve2d_family,  &spline_family,     &loop_family,
    &gradient_family,      &launch_family,      &syntax_family,
};

static struct {
    pthread_once_t once;
    int count, name_count;
    struct signature signatures[MAX_OPS];
    struct op_name {
        char text[MAX_WORD];
        int index;
    } names[MAX_NAMES]; /* sorted */
    int item_count;
    struct term items[MAX_DEFAULT_ITEMS]; /* of the defaults that are tuples */
} table = {.once = PTHREAD_ONCE_INIT};

/* Copies text up to one of the `ends`, and moves the cursor there. */
static void read_word(const char **cursor, const char *ends, char word[MAX_WORD])
{
    size_t length = strcspn(*cursor, ends);
    assert(length < MAX_WORD);
    memcpy(word, *cursor, length);
    *cursor += length;
}

static struct term parse_tuple(char *text)
{
    struct term tuple = {.is = TERM_TUPLE, .items = &table.items[table.item_count]};
    for (; *text; tuple.count++) {
        assert(table.item_count < MAX_DEFAULT_ITEMS);
        table.items[table.item_count++] = int_term(strtoll(text + 1, &text, 10));
    }
    return tuple;
}

static struct term parse_fallback(char *text)
{
    if (text[0] == '(')
        return parse_tuple(text);
    if (text[0] == '\'') {
        text[strlen(text) - 1] = '\0';
        return (struct term){.is = TERM_TEXT, .text = text + 1};
    }
    if (text[0] == 'N')
        return (struct term){.is = TERM_NONE};
    if (isupper(text[0]))
        return (struct term){.is = TERM_NUMBER, .type = SCALAR_BOOL, .number.b = *text == 'T'};
    if (strpbrk(text, ".ei"))
        return (struct term){
            .is = TERM_NUMBER, .type = SCALAR_DOUBLE, .number.d = strtod(text, NULL)};
    return int_term(strtoll(text, NULL, 10));
}

static void parse_parameters(struct signature *signature)
{
    signature->starred = INT_MAX;
    for (const char *cursor = signature->op.parameters; *cursor; cursor += strspn(cursor, ", ")) {
        assert(signature->count < MAX_PARAMETERS);
        struct parameter *parameter = &signature->parameters[signature->count++];
        bool starred = *cursor == '*';
        if (starred)
            signature->starred = signature->count - 1;
        cursor += starred;
        read_word(&cursor, "|=,", parameter->name);
        read_word(&cursor, "=,", parameter->synonyms);
        parameter->required = *cursor != '=' && !starred;
        if (*cursor == '=') {
            cursor++;
            read_word(&cursor, *cursor == '(' ? ")" : ",", parameter->fallback_text);
            cursor += *cursor == ')';
            parameter->fallback = parse_fallback(parameter->fallback_text);
        }
    }
    if (signature->starred == INT_MAX)
        signature->starred = signature->count;
}

static void hide_synonyms(struct signature *signature)
{
    assert(strlen(signature->op.parameters) < sizeof signature->shown);
    char *shown = signature->shown;
    for (const char *c = signature->op.parameters; *c; c += *c == '|' ? strcspn(c, "=,") : 0)
        *shown++ = *c++;
    signature->op.parameters = signature->shown;
}

bool parameter_is_named(const struct parameter *parameter, const char *keyword)
{
    for (const char *word = parameter->synonyms; *word;) {
        size_t length = strcspn(++word, "|");
        if (strlen(keyword) == length && strncmp(word, keyword, length) == 0)
            return true;
        word += length;
    }
    return strcmp(parameter->name, keyword) == 0;
}

static void add_names(const char *words)
{
    for (const char *cursor = words; *cursor; cursor += *cursor == ' ') {
        assert(table.name_count < MAX_NAMES);
        struct op_name *name = &table.names[table.name_count++];
        read_word(&cursor, " ", name->text);
        name->index = table.count;
    }
}

static void add_dotted_names(const struct op *op)
{
    for (const char *cursor = op->namespaces; *cursor; cursor += *cursor == ' ') {
        char module[MAX_WORD] = "", dotted[4 * MAX_WORD];
        read_word(&cursor, " ", module);
        snprintf(dotted, sizeof dotted, "%s.%s", module, op->name);
        add_names(dotted);
    }
}

static void add_op(const struct family *family, struct op op)
{
    assert(table.count < MAX_OPS);
    op.aliases = op.aliases ? op.aliases : "";
    op.namespaces = op.namespaces ? op.namespaces : "";
    struct signature *signature = &table.signatures[table.count];
    *signature = (struct signature){.op = op, .family = family};
    parse_parameters(signature);
    hide_synonyms(signature);
    add_names(op.name);
    add_names(op.aliases);
    add_dotted_names(&op);
    table.count++;
}

static void add_pointwise(const struct pointwise *row)
{
    struct op op = {.name = row->name,
                    .parameters = row->parameters,
                    .lower = lower_pointwise,
                    .summary = row->summary,
                    .aliases = row->aliases};
    for (const struct op *refined = pointwise_family.ops; refined->name; refined++) {
        if (strcmp(refined->name, row->name) != 0)
            continue;
        if (refined->summary)
            return;
        op.parameters = refined->parameters ? refined->parameters : op.parameters;
        op.lower = refined->lower;
    }
    add_op(&pointwise_family, op);
}

/* A name starts with its text, so this also compares a string with a name. */
static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void build_table(void)
{
    for (int i = 0; i < pointwise_count; i++)
        if (pointwise_table[i].summary)
            add_pointwise(&pointwise_table[i]);
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        for (const struct op *op = families[i]->ops; op->name; op++)
            if (op->summary)
                add_op(families[i], *op);
    qsort(table.names, table.name_count, sizeof *table.names, compare_names);
    for (int i = 1; i < table.name_count; i++)
        assert(strcmp(table.names[i - 1].text, table.names[i].text) != 0);
}

int graph_op_count(void)
{
    pthread_once(&table.once, build_table);
    return table.count;
}

const struct signature *op_signature(int index)
{
    int count = graph_op_count();
    assert(index >= 0 && index < count);
    return &table.signatures[index];
}

struct term call_op_with(struct lowering *g, const char *name, const struct term *arguments,
                         int count)
{
    const struct signature *signature = op_signature(graph_op_find(name, NULL));
    assert(signature->starred == signature->count && count <= signature->count);
    struct term all[MAX_PARAMETERS];
    for (int i = 0; i < signature->count; i++) {
        all[i] = i < count ? arguments[i] : signature->parameters[i].fallback;
        all[i].name = all[i].name ? all[i].name : signature->parameters[i].name;
    }
    const struct op *caller = g->op;
    g->op = &signature->op;
    struct term result = g->op->lower(g, all);
    g->op = caller;
    return result;
}

struct op_summary graph_op(int index)
{
    const struct signature *signature = op_signature(index);
    const struct op *op = &signature->op;
    return (struct op_summary){
        op->name,      op->aliases, op->parameters, op->summary, signature->family->name,
        op->namespaces};
}

static char **split_words(struct arena *arena, const char *text, size_t *count)
{
    LIST(char *) words = {0};
    char *rest = arena_format(arena, "%s", text);
    for (char *word; (word = strtok_r(NULL, " ", &rest));)
        list_push(arena, &words, word);
    *count = (size_t)words.count;
    return words.items;
}

C32__V1__Op *graph_op_message(struct arena *arena, int index)
{
    struct op_summary summary = graph_op(index);
    C32__V1__Op *op = arena_new(arena, C32__V1__Op, 1);
    c32__v1__op__init(op);
    op->name = (char *)summary.name;
    op->parameters = (char *)summary.parameters;
    op->summary = (char *)summary.summary;
    op->group = (char *)summary.family;
    op->aliases = split_words(arena, summary.aliases, &op->n_aliases);
    op->namespaces = split_words(arena, summary.namespaces, &op->n_namespaces);
    return op;
}

/* How many letters must be added, dropped, changed or swapped to turn `typed` into `name`. */
static int distance(const char *typed, const char *name)
{
    int rows = (int)strnlen(typed, MAX_WORD), columns = (int)strlen(name);
    int cost[MAX_WORD + 1][MAX_WORD + 1];
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            int best = i + j;
            if (i && j) {
                best = cost[i - 1][j - 1] + (tolower((unsigned char)typed[i - 1]) != name[j - 1]);
                best = cost[i - 1][j] < best ? cost[i - 1][j] + 1 : best;
                best = cost[i][j - 1] < best ? cost[i][j - 1] + 1 : best;
            }
            if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] && typed[i - 2] == name[j - 1])
                best = cost[i - 2][j - 2] < best ? cost[i - 2][j - 2] + 1 : best;
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

static const char *nearest_name(const char *typed)
{
    const char *nearest = NULL;
    int least = INT_MAX;
    for (int i = 0; i < table.name_count; i++) {
        const char *name = table.names[i].text;
        /* Among equals, prefer one that starts the same. */
        int score = 2 * distance(typed, name) + (typed[0] != name[0]);
        if (score < least) {
            least = score;
            nearest = name;
        }
    }
    return nearest;
}

int graph_op_find(const char *name, struct error *error)
{
    pthread_once(&table.once, build_table);
    const struct op_name *found =
        bsearch(name, table.names, table.name_count, sizeof *table.names, compare_names);
    if (found)
        return found->index;
    error_format(error, STATUS_INVALID, "unknown op '%.64s'; did you mean '%s'?", name,
                 nearest_name(name));
    return -1;
}
