/* Makes the module, and holds what its files share. */
#include "client/python/core/core.h"

struct core core;

void object_free(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

void field_replace(PyObject **field, PyObject *value)
{
    PyObject *old = *field;
    *field = value;
    Py_XDECREF(old);
}

bool has_arguments(Py_ssize_t count, Py_ssize_t wanted)
{
    if (count != wanted)
        PyErr_Format(PyExc_TypeError, "expected %zd arguments, but got %zd", wanted, count);
    return count == wanted;
}

static PyObject *configure(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    (void)module;
    (void)arguments;
#define SETTING(name)                                                                              \
    {                                                                                              \
#name, &core.name                                                                          \
    }
    const struct {
        const char *name;
        PyObject **value;
    } settings[] = {SETTING(node_class), SETTING(handle_class),  SETTING(variable_class),
                    SETTING(per_thread), SETTING(several),       SETTING(dtype_class),
                    SETTING(chain_cost), SETTING(on_long_chain), SETTING(same_connection),
                    SETTING(on_failure), SETTING(out_of_memory), SETTING(on_ndimage)};
    for (size_t i = 0; keywords && i < sizeof settings / sizeof *settings; i++) {
        PyObject *value = PyDict_GetItemString(keywords, settings[i].name);
        if (value)
            field_replace(settings[i].value, Py_NewRef(value));
    }
    Py_RETURN_NONE;
}

#define METHOD(name, function, flags)                                                              \
    {                                                                                              \
        name, (PyCFunction)(void (*)(void))(function), flags, NULL                                 \
    }

static PyMethodDef functions[] = {
    METHOD("configure", configure, METH_VARARGS | METH_KEYWORDS),
    METHOD("record", core_record, METH_FASTCALL),
    METHOD("survey", core_survey, METH_FASTCALL),
    METHOD("send", core_send, METH_FASTCALL),
    METHOD("read_next", core_read_next, METH_FASTCALL),
    METHOD("recall", core_recall, METH_FASTCALL),
    METHOD("remember", core_remember, METH_FASTCALL),
    METHOD("exchange", core_exchange, METH_FASTCALL),
    METHOD("read_capsule", core_read_capsule, METH_O),
    METHOD("make_capsule", core_make_capsule, METH_VARARGS),
    METHOD("class_of", core_class_of, METH_O),
    {0},
};

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type)
{
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

static bool intern_names(void)
{
#define X(name) &&(core.names.name = PyUnicode_InternFromString(#name))
    return true NAMES(X);
#undef X
}

PyMODINIT_FUNC PyInit__core(void) // NOLINT(bugprone-reserved-identifier): Python's name for it
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "c32._core", .m_size = -1,
                                     .m_methods = functions};
    runs_watch_forks();
    PyObject *module = PyModule_Create(&definition);
    if (module && !(intern_names() && add_type(module, &node_spec, &core.node_base) &&
                    add_type(module, &handle_spec, &core.handle_base) &&
                    add_type(module, &resource_spec, &core.resource_base) &&
                    add_type(module, &backlog_spec, &core.backlog_type) &&
                    add_type(module, &run_spec, &core.run_type)))
        Py_CLEAR(module);
    return module;
}
