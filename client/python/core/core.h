/* c32._core: the parts of the Python package that run for every call or every run. They record a
 * call, describe the graph of a run, and send it. What to do is decided in Python, the first time,
 * and remembered. ../c32/_core.pyi documents the interface.
 *
 * Everything here runs with the GIL held, except the calls into libc32 that may wait. A function
 * that returns an object returns a new reference, or NULL with an exception set. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#include <c32.h>

/* An array on the server, which is released with this object. */
struct handle {
    PyObject ob_base;
    uint64_t *id; /* points to own_id, or into `cell` */
    uint64_t own_id;
    PyObject *cell;
    PyObject *connection, *held, *type, *lost, *lender;
    int exponent;
    unsigned origin;
    char pending, consumed;
};

/* A link of a circular list. */
struct link {
    struct link *previous, *next;
};

/* What a node computes. An input of the graph has no signature (None), operands or scalars. */
struct call {
    PyObject *signature, *operands, *scalars; /* the last two are tuples */
};

struct node {
    PyObject ob_base;
    struct call call;
    PyObject *type, *connection, *handle, *host;
    char is_constant, is_view, is_checked, was_computed, symbolic, is_held;

    /* The backlog and the queued run hold no reference, so the node leaves them when it dies. */
    struct link in_backlog; /* both NULL if it is in none */
    struct node **run_slot;
    struct call saved; /* what it was before its run was queued, or all NULL */

    /* For the survey whose number is `visit`. */
    uint64_t visit;
    Py_ssize_t position, uses, next_operand;
    struct node *parent;
};

struct backlog {
    PyObject ob_base;
    struct link nodes;
    Py_ssize_t cost, new_bytes;
};

// clang-format off
#define NAMES(X) \
    X(_value) X(_view) X(_views) X(_node) X(_order) X(_read_only) X(_shows_strides) X(shadow) \
    X(strides) X(part) X(_held) X(address) X(link) X(backlog) X(cost) X(type) X(packed) \
    X(stored) X(origin) X(tobytes) X(pins_floats) X(__package__)
// clang-format on

/* The module is never unloaded, so these references are never released. */
extern struct core {
    PyTypeObject *node_base, *handle_base, *resource_base, *backlog_type, *run_type;
    /* From `configure`. */
    PyObject *node_class, *handle_class, *variable_class, *per_thread, *several, *dtype_class;
    PyObject *chain_cost, *on_long_chain, *same_connection, *on_failure, *on_ndimage;
    PyObject *out_of_memory; /* as Run.failure */
#define X(name) PyObject *name;
    struct {
        NAMES(X)
    } names;
#undef X
} core;

extern PyType_Spec node_spec, handle_spec, resource_spec, backlog_spec, run_spec;

/* Frees an instance of one of these types, once its fields have been released. */
void object_free(PyObject *self);
/* Takes over `value`, and releases what the field held. */
void field_replace(PyObject **field, PyObject *value);
/* False, with an exception set, unless a function got that many arguments. */
bool has_arguments(Py_ssize_t count, Py_ssize_t wanted);
/* The object as a node, or NULL with an exception set. */
struct node *as_node(PyObject *object);
/* NULL if the node has none. */
struct handle *handle_of(const struct node *node);

/* The node of a call, added to this thread's backlog. `operands` and `scalars` are tuples. */
PyObject *node_record(PyObject *signature, PyObject *operands, PyObject *scalars);
struct backlog *backlog_of_thread(void);
/* Takes the node out of the backlog that it is in, if any. */
void backlog_remove(struct node *node);
/* Removes the oldest node, and returns it with no reference. NULL if there is none. */
struct node *backlog_pop(struct backlog *backlog);

void runs_watch_forks(void);

/* The module's functions. */
typedef PyObject *function(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
function core_record, core_survey, core_send, core_read_next, core_recall, core_remember;
function core_exchange;
PyObject *core_read_capsule(PyObject *module, PyObject *capsule);
PyObject *core_make_capsule(PyObject *module, PyObject *arguments);
PyObject *core_class_of(PyObject *module, PyObject *array);
