/* Sends a run by its recipe (_recipe.py) as an ordered request, and reads the reply later. Each
 * kept node has its handle from the moment of sending, so later runs can use it at once. */
#include "client/python/core/core.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* The first fields of a Recipe, and the fields of its Input and Output. */
enum {
    RECIPE_ADDRESS,
    RECIPE_INPUTS,
    RECIPE_OUTPUTS,
    RECIPE_COMPUTED,
    RECIPE_FETCHES,
    RECIPE_CAN_UNDO
};
enum { INPUT_NAME, INPUT_POSITION, INPUT_ROLE };
enum { OUTPUT_POSITION, OUTPUT_KEPT };
enum { ROLE_READ = -1, ROLE_CONSUME = -2 }; /* any other role is the position of a scalar */

enum {
    POLL_MS = 50,  /* between checks for Ctrl-C */
    YIELD_US = 50, /* between looks at a run that another thread is waiting for */
};

struct run {
    PyObject ob_base;
    PyObject *link; /* keeps the c32_conn alive */
    PyObject *recipe;
    /* The owners of the GPU memory that it reads and writes. Its caller may be interrupted, and let
     * go of them while the device is at work. NULL if there are none, or once it is done. */
    PyObject *lenders;
    c32_request *request; /* NULL once it is done */
    c32_job *job;
    struct node **kept; /* by output; NULL if it is not kept, or has died */
    Py_ssize_t output_count;
    unsigned long thread;
    unsigned taken_in; /* `generation` while a thread uses the request, and otherwise 0 */

    /* Python reads the rest: see Run in _core.pyi. */
    char done, eventful, cancelled;
    PyObject *data, *failure, *warnings, *retyped;
    int exponent;
};

static Py_ssize_t integer_at(PyObject *tuple, Py_ssize_t index)
{
    return PyLong_AsSsize_t(PyTuple_GetItem(tuple, index));
}

static bool is_true_at(PyObject *tuple, Py_ssize_t index)
{
    return PyTuple_GetItem(tuple, index) == Py_True;
}

static struct node *node_at(PyObject *nodes, PyObject *tuple, Py_ssize_t index)
{
    return as_node(PyList_GetItem(nodes, integer_at(tuple, index)));
}

/* Type.packed has the bytes of a c32_type. */
static bool read_type(const struct node *node, c32_type *type)
{
    PyObject *packed = PyObject_GetAttr(node->type, core.names.packed);
    const char *bytes = packed ? PyBytes_AsString(packed) : NULL;
    if (bytes)
        memcpy(type, bytes, sizeof *type);
    Py_XDECREF(packed);
    return bytes != NULL;
}

/* ---- Sending ---- */

static bool bind_scalar(c32_job *job, const char *name, PyObject *value)
{
    if (!value)
        return false;
    if (PyFloat_Check(value))
        c32_job_bind_real(job, name, PyFloat_AsDouble(value));
    else if (PyBool_Check(value))
        c32_job_bind_bool(job, name, value == Py_True);
    else if (PyComplex_Check(value))
        c32_job_bind_complex(job, name, PyComplex_RealAsDouble(value),
                             PyComplex_ImagAsDouble(value));
    else
        c32_job_bind_int(job, name, PyLong_AsLongLong(value));
    return !PyErr_Occurred();
}

/* `copies` holds the bytes until the request is sent. */
static bool bind_host(c32_job *job, const char *name, const struct node *node, PyObject *copies)
{
    c32_type type;
    PyObject *bytes = read_type(node, &type) ? PyObject_CallMethodObjArgs(node->host ?: Py_None,
                                                                          core.names.tobytes, NULL)
                                             : NULL;
    bool ok = bytes && PyList_Append(copies, bytes) == 0;
    if (ok)
        c32_job_bind_data(job, name, &type, PyBytes_AsString(bytes));
    Py_XDECREF(bytes);
    return ok;
}

/* Makes the list if need be. */
static bool append(PyObject **list, PyObject *item)
{
    return (*list || (*list = PyList_New(0))) && PyList_Append(*list, item) == 0;
}

static bool bind_input(struct run *run, PyObject *input, PyObject *nodes, PyObject *copies)
{
    c32_job *job = run->job;
    const struct node *node = node_at(nodes, input, INPUT_POSITION);
    const char *name = PyBytes_AsString(PyTuple_GetItem(input, INPUT_NAME));
    Py_ssize_t role = integer_at(input, INPUT_ROLE);
    if (!node || !name)
        return false;
    if (role >= 0)
        return bind_scalar(job, name, PyTuple_GetItem(node->call.scalars, role));
    struct handle *handle = handle_of(node);
    if (!handle)
        return bind_host(job, name, node, copies);
    if (handle->lost && handle->lost != Py_None) {
        Py_XDECREF(PyObject_CallMethod(node->handle, "check", NULL)); /* which raises */
        return false;
    }
    handle->consumed = role == ROLE_CONSUME ? 1 : 0;
    (handle->consumed ? c32_job_consume : c32_job_bind)(job, name, (c32_array){*handle->id});
    if (handle->origin)
        c32_job_set_origin(job, name, handle->origin);
    return !handle->lender || append(&run->lenders, handle->lender);
}

/* A handle for the node's value, which has no id yet. */
static struct handle *new_handle(const struct node *node, PyObject *connection, PyObject *held)
{
    struct handle *handle =
        (struct handle *)PyType_GenericAlloc((PyTypeObject *)core.handle_class, 0);
    if (!handle)
        return NULL;
    handle->id = &handle->own_id;
    handle->connection = Py_NewRef(connection);
    handle->held = Py_NewRef(held);
    handle->pending = true;
    handle->type = PyObject_GetAttr(node->type, core.names.stored);
    PyObject *origin = handle->type ? PyObject_GetAttr(node->type, core.names.origin) : NULL;
    if (!origin) {
        Py_DECREF(handle);
        return NULL;
    }
    handle->origin = (unsigned)PyLong_AsUnsignedLong(origin);
    Py_DECREF(origin);
    return handle;
}

/* Gives a tuple with the new handle of each output that is kept, and None for the others. */
static PyObject *add_outputs(struct run *run, PyObject *nodes, PyObject *connection, PyObject *held)
{
    PyObject *outputs = PyTuple_GetItem(run->recipe, RECIPE_OUTPUTS);
    PyObject *handles = PyTuple_New(run->output_count);
    if (is_true_at(run->recipe, RECIPE_FETCHES))
        c32_job_fetch(run->job, 0);
    for (Py_ssize_t i = 0; handles && i < run->output_count; i++) {
        PyObject *output = PyTuple_GetItem(outputs, i);
        const struct node *node = node_at(nodes, output, OUTPUT_POSITION);
        if (node && !is_true_at(output, OUTPUT_KEPT)) {
            PyTuple_SetItem(handles, i, Py_NewRef(Py_None));
            continue;
        }
        struct handle *handle = node ? new_handle(node, connection, held) : NULL;
        if (handle) {
            handle->own_id = c32_job_reserve(run->job, (size_t)i).id;
            PyTuple_SetItem(handles, i, (PyObject *)handle);
        } else {
            Py_CLEAR(handles);
        }
    }
    return handles;
}

static void forget_saved(struct node *node)
{
    Py_CLEAR(node->saved.signature);
    Py_CLEAR(node->saved.operands);
    Py_CLEAR(node->saved.scalars);
}

/* Turns the kept nodes into inputs. */
static void keep_outputs(struct run *run, PyObject *nodes, PyObject *handles, PyObject *empty)
{
    PyObject *computed = PyTuple_GetItem(run->recipe, RECIPE_COMPUTED);
    for (Py_ssize_t i = 0; i < PyTuple_Size(computed); i++) {
        struct node *node = node_at(nodes, computed, i);
        node->was_computed = true;
        backlog_remove(node); /* another thread's, which must not run it from consumed inputs */
    }
    PyObject *outputs = PyTuple_GetItem(run->recipe, RECIPE_OUTPUTS);
    for (Py_ssize_t i = 0; i < run->output_count; i++) {
        struct node *node = node_at(nodes, PyTuple_GetItem(outputs, i), OUTPUT_POSITION);
        PyObject *handle = PyTuple_GetItem(handles, i);
        if (handle == Py_None || handle_of(node)) /* another thread has run it meanwhile */
            continue;
        field_replace(&node->handle, Py_NewRef(handle));
        node->saved = node->call;
        node->call = (struct call){Py_NewRef(Py_None), Py_NewRef(empty), Py_NewRef(empty)};
        run->kept[i] = node;
        node->run_slot = &run->kept[i];
        if (!is_true_at(run->recipe, RECIPE_CAN_UNDO))
            forget_saved(node);
    }
}

static bool send_request(struct run *run)
{
    PyThreadState *state = PyEval_SaveThread();
    c32_status status = c32_request_send(run->request);
    PyEval_RestoreThread(state);
    if (status)
        Py_XDECREF(PyObject_CallFunction(core.on_failure, "i", (int)status)); /* which raises */
    return status == C32_OK;
}

static bool start(struct run *run, PyObject *connection, PyObject *held, PyObject *nodes,
                  PyObject *into)
{
    run->request = c32_request_new(PyLong_AsVoidPtr(PyDict_GetItem(held, core.names.address)));
    c32_request_set_ordered(run->request);
    run->job = c32_request_add_prepared(
        run->request, PyLong_AsVoidPtr(PyTuple_GetItem(run->recipe, RECIPE_ADDRESS)));

    if (into != Py_None)
        c32_job_fetch_gpu(run->job, 0, PyLong_AsVoidPtr(PyTuple_GetItem(into, 0)),
                          (size_t)integer_at(into, 1), NULL);

    PyObject *inputs = PyTuple_GetItem(run->recipe, RECIPE_INPUTS);
    PyObject *empty = PyTuple_New(0), *copies = PyList_New(0);
    bool ok = empty && copies && (into == Py_None || append(&run->lenders, into));
    for (Py_ssize_t i = 0; ok && i < PyTuple_Size(inputs); i++)
        ok = bind_input(run, PyTuple_GetItem(inputs, i), nodes, copies);
    PyObject *handles = ok ? add_outputs(run, nodes, connection, held) : NULL;
    ok = handles && send_request(run);
    if (ok)
        keep_outputs(run, nodes, handles, empty);
    Py_XDECREF(handles);
    Py_XDECREF(copies);
    Py_XDECREF(empty);
    return ok;
}

static struct run *new_run(PyObject *recipe, PyObject *held)
{
    PyObject *link = PyDict_GetItem(held, core.names.link);
    if (!link) {
        PyErr_SetString(PyExc_RuntimeError, "the connection was closed during a call");
        return NULL;
    }
    Py_INCREF(link);
    struct run *run = (struct run *)PyType_GenericAlloc(core.run_type, 0);
    if (!run) {
        Py_DECREF(link);
        return NULL;
    }
    run->link = link;
    run->recipe = Py_NewRef(recipe);
    run->thread = PyThread_get_thread_ident();
    Py_ssize_t count = PyTuple_Size(PyTuple_GetItem(recipe, RECIPE_OUTPUTS));
    run->kept = PyMem_Calloc((size_t)count, sizeof(struct node *));
    if (!run->kept) {
        Py_DECREF(run);
        return (struct run *)PyErr_NoMemory();
    }
    run->output_count = count;
    return run;
}

PyObject *core_send(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (!has_arguments(count, 5))
        return NULL;
    PyObject *connection = arguments[0], *recipe = arguments[1], *nodes = arguments[2];
    PyObject *held = PyObject_GetAttr(connection, core.names._held);
    struct run *run = held ? new_run(recipe, held) : NULL;
    if (run && !(start(run, connection, held, nodes, arguments[4]) &&
                 PyList_Append(arguments[3], (PyObject *)run) == 0))
        Py_CLEAR(run);
    Py_XDECREF(held);
    return (PyObject *)run;
}

/* ---- The reply ---- */

/* Appends `item`, which it takes over, and makes the list if need be. The run is then eventful. */
static bool note(struct run *run, PyObject **list, PyObject *item)
{
    run->eventful = true;
    bool ok = item && append(list, item);
    Py_XDECREF(item);
    return ok;
}

/* Ends the node's tie to the run, and returns a reference to it. */
static struct node *take_kept(struct run *run, Py_ssize_t output)
{
    struct node *node = run->kept[output];
    run->kept[output] = NULL;
    if (node)
        node->run_slot = NULL;
    if (!node || Py_REFCNT((PyObject *)node) == 0) /* dead, but Python has deferred its dealloc */
        return NULL;
    return (struct node *)Py_NewRef((PyObject *)node);
}

static bool settle_output(struct run *run, Py_ssize_t output)
{
    struct node *node = take_kept(run, output);
    if (!node)
        return true;
    const c32_type *made = c32_job_type(run->job, (size_t)output);
    c32_type expected;
    bool ok = read_type(node, &expected);
    bool is_expected = ok && made->dtype == expected.dtype && made->rank == expected.rank &&
                       memcmp(made->shape, expected.shape, made->rank * sizeof(int64_t)) == 0;
    if (ok && !is_expected)
        ok = note(run, &run->retyped, Py_BuildValue("Oy#", node, made, (Py_ssize_t)sizeof *made));
    struct handle *handle = handle_of(node);
    if (handle) {
        handle->exponent = c32_job_exponent(run->job, (size_t)output);
        handle->pending = false;
    }
    forget_saved(node);
    Py_DECREF(node);
    return ok;
}

static bool read_results(struct run *run)
{
    bool ok = true;
    for (Py_ssize_t i = 0; ok && i < run->output_count; i++)
        ok = settle_output(run, i);
    const char *text;
    for (size_t i = 0; ok && (text = c32_job_warning(run->job, i)); i++)
        ok = note(run, &run->warnings,
                  PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace"));
    run->exponent = c32_job_exponent(run->job, 0);
    if (!ok || !is_true_at(run->recipe, RECIPE_FETCHES))
        return ok;
    size_t size = 0;
    c32_type_bytes(c32_job_type(run->job, 0), &size);
    run->data = PyByteArray_FromStringAndSize(c32_job_data(run->job, 0), (Py_ssize_t)size);
    return run->data != NULL;
}

static bool read_failure(struct run *run, c32_status status)
{
    run->eventful = true;
    run->failure = Py_BuildValue("yss", c32_error(), c32_status_name(status), c32_error_kind());
    return run->failure != NULL;
}

/* Goes up at a fork, since the child has none of the threads that had taken runs. */
static unsigned generation = 1;

static void note_fork(void)
{
    generation++;
}

void runs_watch_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

/* Whether the reply came, and has been read. The caller has taken the run. */
static bool read_reply(struct run *run, int milliseconds)
{
    PyThreadState *state = PyEval_SaveThread();
    bool answered = c32_request_poll(run->request, milliseconds);
    c32_status status = answered ? c32_request_wait(run->request) : C32_OK;
    PyEval_RestoreThread(state);
    if (!answered)
        return false;
    if (!(status ? read_failure(run, status) : read_results(run))) {
        PyErr_Clear(); /* only memory can have run out */
        run->eventful = true;
        field_replace(&run->failure, Py_NewRef(core.out_of_memory));
    }
    c32_request_free(run->request);
    run->request = NULL;
    Py_CLEAR(run->lenders);
    return true;
}

PyObject *core_read_next(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (!has_arguments(count, 3))
        return NULL;
    PyObject *runs = arguments[0], *eventful = arguments[1];
    bool wait = arguments[2] == Py_True;
    if (PyList_Size(runs) <= 0 || !PyObject_TypeCheck(PyList_GetItem(runs, 0), core.run_type))
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_False);
    struct run *run = (struct run *)PyList_GetItem(runs, 0);
    if (run->taken_in == generation) {
        PyThreadState *state = PyEval_SaveThread();
        usleep(wait ? YIELD_US : 0);
        PyEval_RestoreThread(state);
        Py_RETURN_FALSE;
    }
    Py_INCREF((PyObject *)run);
    run->taken_in = generation;
    bool done = !run->request || read_reply(run, wait ? POLL_MS : 0);
    bool ok = !done || ((!run->eventful || PyList_Append(eventful, (PyObject *)run) == 0) &&
                        PyList_SetSlice(runs, 0, 1, NULL) == 0);
    run->done = done && ok ? 1 : 0;
    run->taken_in = 0;
    Py_DECREF((PyObject *)run);
    return ok ? PyBool_FromLong(done) : NULL;
}

static PyObject *run_cancel(PyObject *self, PyObject *unused)
{
    (void)unused;
    struct run *run = (struct run *)self;
    if (!run->request || run->taken_in == generation)
        Py_RETURN_NONE;
    run->cancelled = true;
    run->taken_in = generation;
    PyThreadState *state = PyEval_SaveThread();
    c32_request_cancel(run->request);
    PyEval_RestoreThread(state);
    run->taken_in = 0;
    Py_RETURN_NONE;
}

static PyObject *run_undo(PyObject *self, PyObject *unused)
{
    (void)unused;
    struct run *run = (struct run *)self;
    PyObject *nodes = PyList_New(0);
    for (Py_ssize_t i = 0; nodes && i < run->output_count; i++) {
        struct node *node = take_kept(run, i);
        if (node && node->saved.signature) {
            struct call input = node->call;
            node->call = node->saved;
            node->saved = input;
            forget_saved(node);
            Py_CLEAR(node->handle);
        }
        if (node && PyList_Append(nodes, (PyObject *)node) != 0)
            Py_CLEAR(nodes);
        Py_XDECREF((PyObject *)node);
    }
    return nodes;
}

static PyObject *run_take_retyped(PyObject *self, PyObject *unused)
{
    (void)unused;
    struct run *run = (struct run *)self;
    PyObject *retyped = run->retyped ?: PyList_New(0);
    run->retyped = NULL;
    return retyped;
}

static void run_dealloc(PyObject *self)
{
    struct run *run = (struct run *)self;
    for (Py_ssize_t i = 0; i < run->output_count; i++) {
        struct node *node = take_kept(run, i);
        if (node)
            forget_saved(node);
        Py_XDECREF((PyObject *)node);
    }
    PyMem_Free(run->kept);
    c32_request_free(run->request);
    Py_XDECREF(run->lenders);
    Py_XDECREF(run->data);
    Py_XDECREF(run->failure);
    Py_XDECREF(run->warnings);
    Py_XDECREF(run->retyped);
    Py_XDECREF(run->recipe);
    Py_XDECREF(run->link);
    object_free(self);
}

#define MEMBER(name, kind)                                                                         \
    {                                                                                              \
#name, kind, offsetof(struct run, name), READONLY, NULL                                    \
    }

static PyMemberDef members[] = {
    MEMBER(recipe, T_OBJECT),   MEMBER(thread, T_ULONG),
    MEMBER(done, T_BOOL),       MEMBER(eventful, T_BOOL),
    MEMBER(cancelled, T_BOOL),  MEMBER(data, T_OBJECT),
    MEMBER(exponent, T_INT),    MEMBER(failure, T_OBJECT),
    MEMBER(warnings, T_OBJECT), {0},
};

static PyMethodDef methods[] = {{"cancel", run_cancel, METH_NOARGS, NULL},
                                {"undo", run_undo, METH_NOARGS, NULL},
                                {"take_retyped", run_take_retyped, METH_NOARGS, NULL},
                                {0}};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, run_dealloc}, {Py_tp_members, members}, {Py_tp_methods, methods}, {0}};

PyType_Spec run_spec = {"c32._core.Run", sizeof(struct run), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
