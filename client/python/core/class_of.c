/* The getter of Array.__class__, which `isinstance` reads whenever the true type does not match.
 * That is often, so the common case is in C. ../c32/_scipy.py says what it is for. */
#include "client/python/core/core.h"

PyObject *core_class_of(PyObject *module, PyObject *array)
{
    (void)module;
    PyObject *globals = PyEval_GetGlobals();
    PyObject *caller = globals ? PyDict_GetItem(globals, core.names.__package__) : NULL;
    if (caller && PyUnicode_Check(caller) &&
        PyUnicode_CompareWithASCIIString(caller, "scipy.ndimage") == 0) {
        PyObject *result =
            PyObject_CallFunctionObjArgs(core.on_ndimage, array, PyEval_GetFrame(), NULL);
        if (!result)
            return NULL;
        Py_DECREF(result);
    }
    return Py_NewRef((PyObject *)Py_TYPE(array));
}
