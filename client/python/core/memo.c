/* Remembers what a function did with arguments of some types, so that the next such call goes
 * straight to its node. Only a call that made one new node, from exactly its own arrays and floats,
 * is remembered. Integers, strings and dtypes are part of the key. */
#include "client/python/core/core.h"

enum { MOST_ARGUMENTS = 8, MOST_REMEMBERED = 1024 };

/* The fields of a remembered call, which is a tuple. */
enum { MEMO_SIGNATURE, MEMO_CLASS, MEMO_SCALARS, MEMO_ORDER };

struct arguments {
    PyObject *words[6 * MOST_ARGUMENTS]; /* of the key; owned */
    PyObject *operands[MOST_ARGUMENTS];  /* owned */
    PyObject *floats[MOST_ARGUMENTS];    /* borrowed */
    int word_count, operand_count, float_count;
    bool has_data; /* arithmetic on constants alone is done on the host */
};

static bool is_float(PyObject *value)
{
    return PyFloat_CheckExact(value) || PyComplex_CheckExact(value);
}

static bool is_variable(PyObject *value)
{
    return PyObject_TypeCheck(value, (PyTypeObject *)core.variable_class);
}

/* Whether equal values of its class mean the same. */
static bool is_literal(PyObject *value)
{
    if (!PyTuple_CheckExact(value))
        return PyLong_CheckExact(value) || value == Py_None || PyBool_Check(value) ||
               PyUnicode_CheckExact(value) || PyType_Check(value) ||
               PyObject_TypeCheck(value, (PyTypeObject *)core.dtype_class);
    for (Py_ssize_t i = 0; i < PyTuple_Size(value); i++)
        if (!PyLong_CheckExact(PyTuple_GetItem(value, i)))
            return false;
    return true;
}

/* Takes over the reference. False if it is NULL. */
static bool add_word(struct arguments *found, PyObject *word)
{
    if (word)
        found->words[found->word_count++] = word;
    return word != NULL;
}

/* The layout that NumPy would give a result follows from those of its operands. */
static bool add_layout(struct arguments *found, PyObject *variable, bool is_view)
{
    if (!add_word(found, PyObject_GetAttr(variable, core.names._order)))
        return false;
    if (!is_view)
        return add_word(found, Py_NewRef(Py_None));
    PyObject *view = PyObject_GetAttr(variable, core.names._view);
    PyObject *shadow = view ? PyObject_GetAttr(view, core.names.shadow) : NULL;
    bool ok = shadow && add_word(found, PyObject_GetAttr(shadow, core.names.strides)) &&
              add_word(found, PyObject_GetAttr(view, core.names.part));
    Py_XDECREF(shadow);
    Py_XDECREF(view);
    return ok;
}

/* False for a value that cannot be part of a key, and on an exception. */
static bool add_value(struct arguments *found, PyObject *value)
{
    add_word(found, Py_NewRef((PyObject *)Py_TYPE(value)));
    if (is_float(value)) {
        found->floats[found->float_count++] = value;
        return true;
    }
    if (!is_variable(value)) {
        add_word(found, Py_NewRef(value));
        return is_literal(value);
    }
    PyObject *object = PyObject_GetAttr(value, core.names._value);
    bool is_view = object == Py_None;
    if (is_view)
        field_replace(&object, PyObject_GetAttr(value, core.names._node));
    if (object)
        found->operands[found->operand_count++] = object;
    const struct node *node = as_node(object);
    if (!node)
        return false;
    add_word(found, Py_NewRef(node->type));
    found->has_data |= !node->is_constant;
    return add_layout(found, value, is_view);
}

static PyObject *tuple_of(PyObject *const *items, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++)
        PyTuple_SetItem(tuple, i, Py_NewRef(items[i]));
    return tuple;
}

/* NULL, perhaps with no exception, if the call has no key. Follow it with release_arguments. */
static PyObject *key_of(struct arguments *found, PyObject *positional, PyObject *keywords)
{
    found->word_count = found->operand_count = found->float_count = 0;
    found->has_data = false;
    bool has_keywords = keywords != Py_None;
    Py_ssize_t count = PyTuple_Size(positional);
    if (count < 0 || count + (has_keywords ? PyDict_Size(keywords) : 0) > MOST_ARGUMENTS)
        return NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!add_value(found, PyTuple_GetItem(positional, i)))
            return NULL;
    PyObject *name, *value;
    for (Py_ssize_t at = 0; has_keywords && PyDict_Next(keywords, &at, &name, &value);) {
        add_word(found, Py_NewRef(name));
        if (!add_value(found, value))
            return NULL;
    }
    return found->has_data ? tuple_of(found->words, found->word_count) : NULL;
}

static void release_arguments(const struct arguments *found)
{
    for (int i = 0; i < found->operand_count; i++)
        Py_DECREF(found->operands[i]);
    for (int i = 0; i < found->word_count; i++)
        Py_DECREF(found->words[i]);
}

/* ---- Recalling ---- */

/* The remembered scalars, with this call's floats in place of theirs. */
static PyObject *scalars_of(PyObject *remembered, const struct arguments *found)
{
    if (!found->float_count)
        return Py_NewRef(remembered);
    PyObject *scalars = PyTuple_New(PyTuple_Size(remembered));
    for (Py_ssize_t i = 0, next = 0; scalars && i < PyTuple_Size(remembered); i++) {
        PyObject *item = PyTuple_GetItem(remembered, i);
        bool is_replaced = is_float(item) && next < found->float_count;
        PyTuple_SetItem(scalars, i, Py_NewRef(is_replaced ? found->floats[next++] : item));
    }
    return scalars;
}

/* As Variable.__init__ does. */
static bool fill_variable(PyObject *variable, PyObject *node, PyObject *order)
{
    return PyObject_SetAttr(variable, core.names._value, node) == 0 &&
           PyObject_SetAttr(variable, core.names._order, order) == 0 &&
           PyObject_SetAttr(variable, core.names._view, Py_None) == 0 &&
           PyObject_SetAttr(variable, core.names._views, Py_None) == 0 &&
           PyObject_SetAttr(variable, core.names._read_only, Py_False) == 0 &&
           PyObject_SetAttr(variable, core.names._shows_strides, Py_False) == 0;
}

static PyObject *repeat_call(PyObject *memo, const struct arguments *found)
{
    PyObject *operands = tuple_of(found->operands, found->operand_count);
    PyObject *scalars = operands ? scalars_of(PyTuple_GetItem(memo, MEMO_SCALARS), found) : NULL;
    PyObject *node =
        scalars ? node_record(PyTuple_GetItem(memo, MEMO_SIGNATURE), operands, scalars) : NULL;
    PyObject *array =
        node ? PyType_GenericAlloc((PyTypeObject *)PyTuple_GetItem(memo, MEMO_CLASS), 0) : NULL;
    if (array && !fill_variable(array, node, PyTuple_GetItem(memo, MEMO_ORDER)))
        Py_CLEAR(array);
    Py_XDECREF(node);
    Py_XDECREF(scalars);
    Py_XDECREF(operands);
    return array;
}

PyObject *core_recall(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (!has_arguments(count, 3))
        return NULL;
    struct arguments found;
    PyObject *key = key_of(&found, arguments[1], arguments[2]);
    PyObject *memo = key ? Py_XNewRef(PyDict_GetItemWithError(arguments[0], key)) : NULL;
    PyObject *result = memo               ? repeat_call(memo, &found)
                       : PyErr_Occurred() ? NULL
                                          : Py_NewRef(Py_None);
    Py_XDECREF(memo);
    Py_XDECREF(key);
    release_arguments(&found);
    return result;
}

/* ---- Remembering ---- */

static bool has_repeats(PyObject *const *items, int count)
{
    for (int i = 0; i < count; i++)
        for (int j = 0; j < i; j++)
            if (items[i] == items[j])
                return true;
    return false;
}

static bool is_made_from(const struct call *call, const struct arguments *found)
{
    if (call->signature == Py_None || PyTuple_Size(call->operands) != found->operand_count)
        return false;
    for (int i = 0; i < found->operand_count; i++)
        if (PyTuple_GetItem(call->operands, i) != found->operands[i])
            return false;
    int floats = 0;
    for (Py_ssize_t i = 0; i < PyTuple_Size(call->scalars); i++) {
        PyObject *item = PyTuple_GetItem(call->scalars, i);
        if (is_float(item) && (floats == found->float_count || item != found->floats[floats++]))
            return false;
    }
    return floats == found->float_count;
}

/* NULL, perhaps with no exception, if the call cannot be repeated. */
static PyObject *memo_of(PyObject *result, const struct arguments *found, bool has_keywords)
{
    /* A function may reorder its keywords, which would not show if two were the same object. */
    if (!is_variable(result) ||
        (has_keywords && (has_repeats(found->operands, found->operand_count) ||
                          has_repeats(found->floats, found->float_count))))
        return NULL;
    PyObject *value = PyObject_GetAttr(result, core.names._value), *memo = NULL;
    const struct node *node = value == Py_None ? NULL : as_node(value); /* None for a view */
    if (node && is_made_from(&node->call, found)) {
        PyObject *pins = PyObject_GetAttr(node->call.signature, core.names.pins_floats);
        PyObject *order = pins == Py_False ? PyObject_GetAttr(result, core.names._order) : NULL;
        if (order)
            memo =
                PyTuple_Pack(4, node->call.signature, Py_TYPE(result), node->call.scalars, order);
        Py_XDECREF(order);
        Py_XDECREF(pins);
    }
    Py_XDECREF(value);
    return memo;
}

PyObject *core_remember(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (!has_arguments(count, 4))
        return NULL;
    PyObject *memos = arguments[0], *keywords = arguments[2], *result = arguments[3];
    struct arguments found;
    PyObject *key = key_of(&found, arguments[1], keywords);
    bool has_keywords = key && keywords != Py_None && PyDict_Size(keywords) > 0;
    PyObject *memo = key ? memo_of(result, &found, has_keywords) : NULL;
    if (memo && PyDict_Size(memos) >= MOST_REMEMBERED)
        PyDict_Clear(memos);
    if (memo)
        PyDict_SetItem(memos, key, memo);
    Py_XDECREF(memo);
    Py_XDECREF(key);
    release_arguments(&found);
    return PyErr_Occurred() ? NULL : Py_NewRef(result);
}
