/* Owns an object of libc32's, and frees it with itself. That is done here because Python drops a
 * Ctrl-C that arrives in a finalizer written in Python. See Resource in _core.pyi. */
#include "client/python/core/core.h"

#include <string.h>
#include <sys/queue.h>

enum kind { CONNECTION, GRAPH, PREPARED, REQUEST, STREAM, SHARED_MEMORY, GPU_MEMORY, KIND_COUNT };

static const char *const kind_names[KIND_COUNT] = {"conn",   "graph",  "prepared", "request",
                                                   "stream", "shared", "gpu"};

struct resource {
    PyObject ob_base;
    enum kind kind;
    void *pointer;
    c32_conn *conn; /* of shared memory */
    PyObject *needs;

    /* A prepared graph does not keep its connection open, so whichever goes first frees it. */
    LIST_HEAD(, resource) prepared; /* of a connection */
    LIST_ENTRY(resource) link;      /* of a prepared graph; le_prev is NULL if it is in no list */
};

/* It does not wait, so the GIL is kept, and the connection cannot be freed meanwhile. */
static void free_prepared(struct resource *resource)
{
    if (resource->link.le_prev)
        LIST_REMOVE(resource, link);
    resource->link.le_prev = NULL;
    c32_prepared_free(resource->pointer);
    resource->pointer = NULL;
}

/* These may wait for the daemon or the GPU. */
static void free_without_gil(enum kind kind, void *pointer, c32_conn *conn)
{
    PyThreadState *state = PyEval_SaveThread();
    if (kind == CONNECTION)
        c32_conn_free(pointer);
    else if (kind == REQUEST)
        c32_request_free(pointer);
    else if (kind == STREAM)
        c32_stream_free(pointer);
    else if (kind == SHARED_MEMORY)
        c32_shared_free(conn, pointer);
    else
        c32_gpu_free(pointer);
    PyEval_RestoreThread(state);
}

static void release(struct resource *resource)
{
    if (resource->kind == PREPARED)
        free_prepared(resource);
    while (!LIST_EMPTY(&resource->prepared))
        free_prepared(LIST_FIRST(&resource->prepared));
    void *pointer = resource->pointer;
    resource->pointer = NULL;
    if (resource->kind == GRAPH)
        c32_graph_free(pointer);
    else if (pointer)
        free_without_gil(resource->kind, pointer, resource->conn);
    Py_CLEAR(resource->needs);
}

static int resource_init(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    struct resource *resource = (struct resource *)self, *connection = NULL;
    const char *name;
    PyObject *needs = Py_None;
    if (!PyArg_ParseTuple(arguments, "s|O!O", &name, core.resource_base, &connection, &needs))
        return -1;
    enum kind kind = 0;
    while (kind < KIND_COUNT && strcmp(name, kind_names[kind]) != 0)
        kind++;
    if (kind == KIND_COUNT) {
        PyErr_Format(PyExc_ValueError, "libc32 has no objects of the kind '%s'", name);
        return -1;
    }
    release(resource);
    resource->kind = kind;
    if (!connection)
        return 0;
    if (kind == PREPARED) {
        LIST_INSERT_HEAD(&connection->prepared, resource, link);
        return 0;
    }
    resource->conn = connection->pointer;
    resource->needs = PyTuple_Pack(2, needs, connection);
    return resource->needs ? 0 : -1;
}

static void resource_dealloc(PyObject *self)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback); /* a long wait calls Python's signal handlers */
    release((struct resource *)self);
    PyErr_Restore(type, value, traceback);
    object_free(self);
}

static PyObject *resource_free(PyObject *self, PyObject *unused)
{
    (void)unused;
    release((struct resource *)self);
    Py_RETURN_NONE;
}

static PyObject *get_slot(PyObject *self, void *unused)
{
    (void)unused;
    return PyLong_FromVoidPtr(&((struct resource *)self)->pointer);
}

_Static_assert(sizeof(unsigned long) == sizeof(void *), "Python sees the pointer as an integer");

static PyMemberDef members[] = {
    {"pointer", T_ULONG, offsetof(struct resource, pointer), 0, NULL},
    {"_as_parameter_", T_ULONG, offsetof(struct resource, pointer), READONLY, NULL},
    {0},
};

static PyGetSetDef properties[] = {{.name = "slot", .get = get_slot}, {0}};
static PyMethodDef methods[] = {{"free", resource_free, METH_NOARGS, NULL}, {0}};

static PyType_Slot slots[] = {{Py_tp_init, resource_init}, {Py_tp_dealloc, resource_dealloc},
                              {Py_tp_members, members},    {Py_tp_getset, properties},
                              {Py_tp_methods, methods},    {0}};

PyType_Spec resource_spec = {"c32._core.Resource", sizeof(struct resource), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
