/* Reads and makes the DLPack capsules of GPU tensors. The structs follow DLPack's ABI, version 1.
 *
 * A capsule that nobody has consumed calls its tensor's deleter when it is freed. So one that comes
 * in is never consumed: whoever holds it keeps the tensor allocated. */
#include "client/python/core/core.h"

#include <stdlib.h>

enum { MAJOR_VERSION = 1, DEVICE_CUDA = 2 };

static const char PLAIN[] = "dltensor", VERSIONED[] = "dltensor_versioned";

struct dl_tensor {
    char *data;
    int32_t device_type, ordinal, rank;
    uint32_t dtype; /* the code, the bits and the lanes, from the low byte up */
    int64_t *shape, *strides;
    uint64_t byte_offset;
};

struct dl_plain {
    struct dl_tensor tensor;
    void *owner;
    void (*deleter)(struct dl_plain *);
};

struct dl_versioned {
    uint32_t major, minor;
    void *owner;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    struct dl_tensor tensor;
};

/* What a class of tensors may offer as __dlpack_c_exchange_api__. A function returns 0, or sets a
 * Python exception. */
struct dl_exchange {
    uint32_t major, minor;
    void *older_table, *allocate;
    int (*from_object)(PyObject *, struct dl_versioned **);
    void *to_object, *view_of_object;
    int (*current_stream)(int device_type, int32_t ordinal, void **stream);
};

/* A consumer renames the capsule, and then calls the deleter itself. */
static void free_capsule(PyObject *capsule)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (PyCapsule_IsValid(capsule, VERSIONED)) {
        struct dl_versioned *managed = PyCapsule_GetPointer(capsule, VERSIONED);
        if (managed->deleter)
            managed->deleter(managed);
    } else if (PyCapsule_IsValid(capsule, PLAIN)) {
        struct dl_plain *managed = PyCapsule_GetPointer(capsule, PLAIN);
        managed->deleter(managed);
    }
    PyErr_Restore(type, value, traceback);
}

/* ---- In ---- */

static PyObject *tuple_of_integers(const int64_t *values, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static bool is_in_c_order(const struct dl_tensor *tensor)
{
    uint64_t count = 1;
    for (int axis = tensor->rank - 1; tensor->strides && axis >= 0; axis--) {
        if (tensor->shape[axis] > 1 && (uint64_t)tensor->strides[axis] != count)
            return false;
        count *= (uint64_t)tensor->shape[axis];
    }
    return true;
}

/* NULL with an exception set if it is not an unused capsule of DLPack's. */
static const struct dl_tensor *tensor_in(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, PLAIN))
        return &((struct dl_plain *)PyCapsule_GetPointer(capsule, PLAIN))->tensor;
    const struct dl_versioned *managed =
        PyCapsule_IsValid(capsule, VERSIONED) ? PyCapsule_GetPointer(capsule, VERSIONED) : NULL;
    if (managed && managed->major == MAJOR_VERSION)
        return &managed->tensor;
    PyErr_SetString(PyExc_BufferError, "__dlpack__ gave no unused capsule of DLPack 0 or 1");
    return NULL;
}

/* In elements. CuPy divides a negative stride in bytes as if it were unsigned, and multiplying it
 * back restores the sign. */
static PyObject *strides_of(const struct dl_tensor *tensor)
{
    int64_t size = (tensor->dtype >> 8 & 0xff) / 8 ?: 1, strides[C32_MAX_RANK];
    if (tensor->rank > C32_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "the tensor has more than %d axes", C32_MAX_RANK);
    for (int axis = 0; axis < tensor->rank; axis++)
        strides[axis] = (int64_t)((uint64_t)tensor->strides[axis] * (uint64_t)size) / size;
    return tuple_of_integers(strides, tensor->rank);
}

PyObject *core_read_capsule(PyObject *module, PyObject *capsule)
{
    (void)module;
    const struct dl_tensor *tensor = tensor_in(capsule);
    if (!tensor)
        return NULL;
    PyObject *shape = tuple_of_integers(tensor->shape, tensor->rank);
    PyObject *strides = is_in_c_order(tensor) ? Py_NewRef(Py_None) : strides_of(tensor);
    unsigned long long address = (uintptr_t)tensor->data + tensor->byte_offset;
    return Py_BuildValue("KINN", address, tensor->dtype, shape, strides);
}

PyObject *core_exchange(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    static const char name[] = "dlpack_exchange_api";
    if (!has_arguments(count, 2))
        return NULL;
    const struct dl_exchange *table =
        PyCapsule_IsValid(arguments[0], name) ? PyCapsule_GetPointer(arguments[0], name) : NULL;
    if (!table || table->major != MAJOR_VERSION)
        Py_RETURN_NONE;
    struct dl_versioned *managed;
    if (table->from_object(arguments[1], &managed) != 0)
        return NULL;
    PyObject *capsule = PyCapsule_New(managed, VERSIONED, free_capsule);
    if (!capsule && managed->deleter)
        managed->deleter(managed);
    void *stream = NULL;
    if (capsule &&
        table->current_stream(managed->tensor.device_type, managed->tensor.ordinal, &stream) != 0)
        Py_CLEAR(capsule);
    return capsule ? Py_BuildValue("NK", capsule, (unsigned long long)(uintptr_t)stream) : NULL;
}

/* ---- Out ---- */

struct exported {
    union {
        struct dl_plain plain;
        struct dl_versioned versioned;
    };
    int64_t shape[C32_MAX_RANK], strides[C32_MAX_RANK];
};

/* On any thread, with or without the GIL, and perhaps after Python has ended. */
static void free_exported(void *exported, PyObject *owner)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(owner);
        PyGILState_Release(state);
    }
    free(exported);
}

static void delete_plain(struct dl_plain *managed)
{
    free_exported(managed, managed->owner);
}

static void delete_versioned(struct dl_versioned *managed)
{
    free_exported(managed, managed->owner);
}

/* False with an exception set. */
static bool lay_out(struct exported *exported, PyObject *shape)
{
    if (PyTuple_Size(shape) > C32_MAX_RANK) {
        PyErr_SetString(PyExc_ValueError, "the shape has too many axes");
        return false;
    }
    uint64_t count = 1;
    for (Py_ssize_t axis = PyTuple_Size(shape) - 1; axis >= 0; axis--) {
        exported->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        exported->strides[axis] = (int64_t)count;
        count *= exported->shape[axis] ? (uint64_t)exported->shape[axis] : 1;
    }
    return !PyErr_Occurred();
}

PyObject *core_make_capsule(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct dl_tensor tensor = {.device_type = DEVICE_CUDA};
    PyObject *owner, *address, *shape;
    int is_versioned;
    if (!PyArg_ParseTuple(arguments, "OOIO!ip", &owner, &address, &tensor.dtype, &PyTuple_Type,
                          &shape, &tensor.ordinal, &is_versioned))
        return NULL;
    struct exported *exported = malloc(sizeof *exported);
    if (!exported)
        return PyErr_NoMemory();
    tensor.data = PyLong_AsVoidPtr(address);
    tensor.rank = (int32_t)PyTuple_Size(shape);
    tensor.shape = exported->shape;
    tensor.strides = exported->strides;
    if (is_versioned)
        exported->versioned =
            (struct dl_versioned){MAJOR_VERSION, 0, owner, delete_versioned, .tensor = tensor};
    else
        exported->plain = (struct dl_plain){tensor, owner, delete_plain};
    PyObject *capsule =
        lay_out(exported, shape)
            ? PyCapsule_New(exported, is_versioned ? VERSIONED : PLAIN, free_capsule)
            : NULL;
    if (capsule)
        Py_INCREF(owner);
    else
        free(exported);
    return capsule;
}
