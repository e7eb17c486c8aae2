/* Lists the nodes of a run, and makes a key of all that decides how they are run. No Python code
 * runs meanwhile, so the graph and the reference counts stand still. */
#include "client/python/core/core.h"

struct survey {
    uint64_t number;
    struct node *first, *last; /* in order, linked by `parent` once they have been placed */
    Py_ssize_t count, operand_count;
};

static void enter(const struct survey *survey, struct node *node, struct node *parent)
{
    node->visit = survey->number;
    node->uses = node->next_operand = 0;
    node->parent = parent;
}

/* Places the node after its operands. Chains may be deeper than the stack, so this is a loop. */
static void place(struct survey *survey, struct node *node)
{
    if (node->visit == survey->number)
        return;
    enter(survey, node, NULL);
    while (node) {
        if (node->next_operand < PyTuple_Size(node->call.operands)) {
            struct node *operand =
                (struct node *)PyTuple_GetItem(node->call.operands, node->next_operand++);
            if (operand->visit != survey->number) {
                enter(survey, operand, node);
                node = operand;
            }
            operand->uses++;
            continue;
        }
        struct node *parent = node->parent;
        node->parent = NULL;
        node->position = survey->count++;
        survey->operand_count += node->next_operand;
        *(survey->last ? &survey->last->parent : &survey->first) = node;
        survey->last = node;
        node = parent;
    }
}

static bool is_pending_call(const struct node *node, const PyObject *connection)
{
    return node->call.signature != Py_None && !node->symbolic &&
           (node->connection == Py_None || node->connection == connection);
}

static uintptr_t flags_of(const struct node *node, const PyObject *connection, bool is_spare)
{
    const struct handle *handle = handle_of(node);
    bool is_call = node->call.signature != Py_None;
    const bool flags[] = {node->is_held,
                          is_spare,
                          handle != NULL,
                          handle && handle->connection != connection,
                          handle && handle->lender && handle->lender != Py_None,
                          is_call && node->is_constant,
                          is_call && node->is_view,
                          is_call && node->is_checked,
                          is_call && node->was_computed};
    uintptr_t word = 0;
    for (size_t i = 0; i < sizeof flags; i++)
        word |= (uintptr_t)flags[i] << i;
    return word;
}

/* A signature fixes the number of operands, so the words need no separators. */
static PyObject *key_of(const struct survey *survey, PyObject *wanted, const PyObject *connection,
                        const PyObject *spare, long mode)
{
    Py_ssize_t wanted_count = PyTuple_Size(wanted);
    Py_ssize_t words = 2 + wanted_count + 3 * survey->count + survey->operand_count;
    PyObject *key = PyBytes_FromStringAndSize(NULL, words * (Py_ssize_t)sizeof(uintptr_t));
    if (!key)
        return NULL;
    uintptr_t *word = (uintptr_t *)PyBytes_AsString(key);
    *word++ = (uintptr_t)mode * 2 + (spare != Py_None);
    *word++ = (uintptr_t)wanted_count;
    for (Py_ssize_t i = 0; i < wanted_count; i++)
        *word++ = (uintptr_t)((struct node *)PyTuple_GetItem(wanted, i))->position;
    for (struct node *node = survey->first; node; node = node->parent) {
        node->is_held = Py_REFCNT((PyObject *)node) > node->uses ? 1 : 0;
        *word++ = (uintptr_t)node->call.signature;
        *word++ = (uintptr_t)node->type;
        *word++ = flags_of(node, connection, (PyObject *)node == spare);
        for (Py_ssize_t i = 0; i < node->next_operand; i++)
            *word++ = (uintptr_t)((struct node *)PyTuple_GetItem(node->call.operands, i))->position;
    }
    return key;
}

PyObject *core_survey(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    static uint64_t surveys;
    if (!has_arguments(count, 4))
        return NULL;
    PyObject *connection = arguments[0], *wanted = arguments[1], *spare = arguments[2];
    long mode = PyLong_AsLong(arguments[3]);
    for (Py_ssize_t i = 0; i < PyTuple_Size(wanted) && !PyErr_Occurred(); i++)
        as_node(PyTuple_GetItem(wanted, i));
    /* Making a list may start the garbage collector, so that comes before the walk. */
    PyObject *nodes = PyErr_Occurred() ? NULL : PyList_New(0);
    struct backlog *backlog = nodes ? backlog_of_thread() : NULL;
    if (!backlog) {
        Py_XDECREF(nodes);
        return NULL;
    }

    struct survey survey = {.number = ++surveys};
    for (Py_ssize_t i = 0; i < PyTuple_Size(wanted); i++)
        place(&survey, (struct node *)PyTuple_GetItem(wanted, i));
    for (struct node *node; (node = backlog_pop(backlog));)
        if (is_pending_call(node, connection))
            place(&survey, node);
    backlog->cost = backlog->new_bytes = 0;

    PyObject *key = key_of(&survey, wanted, connection, spare, mode);
    for (struct node *node = survey.first; node && key; node = node->parent)
        if (PyList_Append(nodes, (PyObject *)node) != 0)
            Py_CLEAR(key);
    PyObject *result = key ? PyTuple_Pack(2, nodes, key) : NULL;
    Py_XDECREF(key);
    Py_DECREF(nodes);
    Py_DECREF(backlog);
    return result;
}
