/* The base of _node.Node, and the backlog: the nodes that a thread has made since its last run. */
#include "client/python/core/core.h"

/* ---- Nodes ---- */

void backlog_remove(struct node *node)
{
    struct link *link = &node->in_backlog;
    if (!link->next)
        return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    *link = (struct link){0};
}

static void release_call(struct call call)
{
    Py_XDECREF(call.signature);
    Py_XDECREF(call.operands);
    Py_XDECREF(call.scalars);
}

static void node_dealloc(PyObject *self)
{
    struct node *node = (struct node *)self;
    backlog_remove(node);
    if (node->run_slot)
        *node->run_slot = NULL;
    release_call(node->call);
    release_call(node->saved);
    Py_XDECREF(node->type);
    Py_XDECREF(node->handle);
    Py_XDECREF(node->host);
    Py_XDECREF(node->connection);
    object_free(self);
}

struct node *as_node(PyObject *object)
{
    if (object && PyObject_TypeCheck(object, core.node_base) &&
        ((struct node *)object)->call.operands)
        return (struct node *)object;
    if (object)
        PyErr_SetString(PyExc_TypeError, "expected a node");
    return NULL;
}

static bool set_call(struct node *node, PyObject *type, struct call call)
{
    PyObject *connection = Py_None;
    for (Py_ssize_t i = 0; i < PyTuple_Size(call.operands); i++) {
        const struct node *operand = as_node(PyTuple_GetItem(call.operands, i));
        if (!operand)
            return false;
        PyObject *other = operand->connection ?: Py_None;
        if (connection != Py_None && other != Py_None && other != connection) {
            Py_XDECREF(PyObject_CallFunctionObjArgs(core.same_connection, connection, other, NULL));
            return false; /* that has raised */
        }
        if (other != Py_None)
            connection = other;
        if (operand->symbolic)
            node->symbolic = true;
    }
    field_replace(&node->connection, Py_NewRef(connection));
    field_replace(&node->type, Py_NewRef(type));
    field_replace(&node->call.signature, Py_NewRef(call.signature));
    field_replace(&node->call.operands, Py_NewRef(call.operands));
    field_replace(&node->call.scalars, Py_NewRef(call.scalars));
    return true;
}

static int node_init(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    PyObject *type, *scalars = NULL;
    if (!PyArg_ParseTuple(arguments, "O|O!", &type, &PyTuple_Type, &scalars))
        return -1;
    PyObject *empty = PyTuple_New(0);
    bool ok = empty &&
              set_call((struct node *)self, type, (struct call){Py_None, empty, scalars ?: empty});
    Py_XDECREF(empty);
    return ok ? 0 : -1;
}

#define MEMBER(name, kind)                                                                         \
    {                                                                                              \
#name, kind, offsetof(struct node, name), 0, NULL                                          \
    }
#define OF_CALL(name)                                                                              \
    {                                                                                              \
#name, T_OBJECT, offsetof(struct node, call.name), READONLY, NULL                          \
    }

static PyMemberDef node_members[] = {
    OF_CALL(signature),
    OF_CALL(operands),
    OF_CALL(scalars),
    MEMBER(type, T_OBJECT),
    MEMBER(connection, T_OBJECT),
    MEMBER(handle, T_OBJECT),
    MEMBER(host, T_OBJECT),
    MEMBER(is_constant, T_BOOL),
    MEMBER(is_view, T_BOOL),
    MEMBER(is_checked, T_BOOL),
    MEMBER(was_computed, T_BOOL),
    MEMBER(symbolic, T_BOOL),
    MEMBER(is_held, T_BOOL),
    {0},
};

static PyType_Slot node_slots[] = {
    {Py_tp_init, node_init}, {Py_tp_dealloc, node_dealloc}, {Py_tp_members, node_members}, {0}};

PyType_Spec node_spec = {"c32._core.Node", sizeof(struct node), 0,
                         Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, node_slots};

/* ---- The backlog ---- */

static struct node *node_at(struct link *link)
{
    return (struct node *)((char *)link - offsetof(struct node, in_backlog));
}

static void backlog_push(struct backlog *backlog, struct node *node)
{
    struct link *head = &backlog->nodes;
    backlog_remove(node);
    node->in_backlog = (struct link){head->previous, head};
    head->previous->next = &node->in_backlog;
    head->previous = &node->in_backlog;
}

struct node *backlog_pop(struct backlog *backlog)
{
    while (backlog->nodes.next != &backlog->nodes) {
        struct node *node = node_at(backlog->nodes.next);
        backlog_remove(node);
        if (Py_REFCNT((PyObject *)node) > 0) /* in a long chain, Python defers deallocs */
            return node;
    }
    return NULL;
}

static PyObject *backlog_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    struct backlog *backlog = (struct backlog *)PyType_GenericNew(type, arguments, keywords);
    if (backlog)
        backlog->nodes = (struct link){&backlog->nodes, &backlog->nodes};
    return (PyObject *)backlog;
}

static PyObject *backlog_clear(PyObject *self, PyObject *unused)
{
    (void)unused;
    struct backlog *backlog = (struct backlog *)self;
    while (backlog_pop(backlog))
        continue;
    backlog->cost = backlog->new_bytes = 0;
    Py_RETURN_NONE;
}

static void backlog_dealloc(PyObject *self)
{
    Py_DECREF(backlog_clear(self, NULL));
    object_free(self);
}

static PyObject *backlog_add(PyObject *self, PyObject *object)
{
    struct node *node = as_node(object);
    if (!node)
        return NULL;
    backlog_push((struct backlog *)self, node);
    Py_RETURN_NONE;
}

static PyObject *backlog_connection(PyObject *self, PyObject *unused)
{
    (void)unused;
    struct link *head = &((struct backlog *)self)->nodes;
    for (struct link *link = head->next; link != head; link = link->next)
        if (node_at(link)->connection && node_at(link)->connection != Py_None)
            return Py_NewRef(node_at(link)->connection);
    Py_RETURN_NONE;
}

static PyMemberDef backlog_members[] = {
    {"cost", T_PYSSIZET, offsetof(struct backlog, cost), 0, NULL},
    {"new_bytes", T_PYSSIZET, offsetof(struct backlog, new_bytes), 0, NULL},
    {0},
};

static PyMethodDef backlog_methods[] = {
    {"add", backlog_add, METH_O, NULL},
    {"clear", backlog_clear, METH_NOARGS, NULL},
    {"connection", backlog_connection, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot backlog_slots[] = {{Py_tp_new, backlog_new},
                                      {Py_tp_dealloc, backlog_dealloc},
                                      {Py_tp_members, backlog_members},
                                      {Py_tp_methods, backlog_methods},
                                      {0}};

PyType_Spec backlog_spec = {"c32._core.Backlog", sizeof(struct backlog), 0, Py_TPFLAGS_DEFAULT,
                            backlog_slots};

struct backlog *backlog_of_thread(void)
{
    return (struct backlog *)PyObject_GetAttr(core.per_thread, core.names.backlog);
}

/* ---- Recording ---- */

/* Adds the call's cost, and lets Python start a chain that has grown long. */
static bool charge(struct backlog *backlog, PyObject *signature, PyObject *operands)
{
    PyObject *cost = PyObject_GetAttr(signature, core.names.cost);
    if (!cost)
        return false;
    backlog->cost += PyLong_AsSsize_t(cost);
    Py_DECREF(cost);
    if (backlog->cost <= PyLong_AsSsize_t(core.chain_cost))
        return true;
    PyObject *result = PyObject_CallFunctionObjArgs(core.on_long_chain, signature, operands, NULL);
    Py_XDECREF(result);
    return result != NULL;
}

PyObject *node_record(PyObject *signature, PyObject *operands, PyObject *scalars)
{
    struct backlog *backlog = backlog_of_thread();
    PyObject *type = backlog && charge(backlog, signature, operands)
                         ? PyObject_GetAttr(signature, core.names.type)
                         : NULL;
    PyObject *node = type ? PyType_GenericAlloc((PyTypeObject *)core.node_class, 0) : NULL;
    if (node && set_call((struct node *)node, type == Py_None ? core.several : type,
                         (struct call){signature, operands, scalars}))
        backlog_push(backlog, (struct node *)node);
    else
        Py_CLEAR(node);
    Py_XDECREF(type);
    Py_XDECREF((PyObject *)backlog);
    return node;
}

PyObject *core_record(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    PyObject *operands = has_arguments(count, 3) ? PySequence_Tuple(arguments[1]) : NULL;
    PyObject *scalars = operands ? PySequence_Tuple(arguments[2]) : NULL;
    PyObject *node = scalars ? node_record(arguments[0], operands, scalars) : NULL;
    Py_XDECREF(operands);
    Py_XDECREF(scalars);
    return node;
}
