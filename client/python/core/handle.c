/* The base of _connection.Handle. Releasing an array runs no Python code, so no Ctrl-C can come
 * between, and it only adds the handle to libc32's next request. */
#include "client/python/core/core.h"

static void handle_dealloc(PyObject *self)
{
    struct handle *handle = (struct handle *)self;
    /* Closing the connection empties `held`. */
    PyObject *address = handle->id && handle->held && PyDict_Check(handle->held)
                            ? PyDict_GetItem(handle->held, core.names.address)
                            : NULL;
    if (address)
        c32_array_release(PyLong_AsVoidPtr(address), (c32_array){*handle->id});
    Py_XDECREF(handle->cell);
    Py_XDECREF(handle->type);
    Py_XDECREF(handle->lost);
    Py_XDECREF(handle->lender);
    Py_XDECREF(handle->held);
    Py_XDECREF(handle->connection);
    object_free(self);
}

static PyObject *own(PyObject *self, PyObject *arguments)
{
    struct handle *handle = (struct handle *)self;
    PyObject *cell, *address;
    if (!PyArg_ParseTuple(arguments, "OO!", &cell, &PyLong_Type, &address))
        return NULL;
    handle->id = PyLong_AsVoidPtr(address);
    field_replace(&handle->cell, Py_NewRef(cell));
    Py_RETURN_NONE;
}

struct handle *handle_of(const struct node *node)
{
    bool has = node->handle && PyObject_TypeCheck(node->handle, core.handle_base);
    return has && ((struct handle *)node->handle)->id ? (struct handle *)node->handle : NULL;
}

#define MEMBER(name, kind, field)                                                                  \
    {                                                                                              \
        name, kind, offsetof(struct handle, field), 0, NULL                                        \
    }

static PyMemberDef members[] = {
    MEMBER("connection", T_OBJECT, connection),
    MEMBER("type", T_OBJECT, type),
    MEMBER("lost", T_OBJECT, lost),
    MEMBER("lender", T_OBJECT, lender),
    MEMBER("origin", T_UINT, origin),
    MEMBER("pending", T_BOOL, pending),
    MEMBER("consumed", T_BOOL, consumed),
    MEMBER("_held", T_OBJECT, held),
    MEMBER("_exponent", T_INT, exponent),
    {"_id", T_ULONGLONG, offsetof(struct handle, own_id), READONLY, NULL},
    {"_cell", T_OBJECT, offsetof(struct handle, cell), READONLY, NULL},
    {0},
};

static PyMethodDef methods[] = {{"_own", own, METH_VARARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, handle_dealloc}, {Py_tp_members, members}, {Py_tp_methods, methods}, {0}};

PyType_Spec handle_spec = {"c32._core.Handle", sizeof(struct handle), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
