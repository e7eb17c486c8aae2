/* libc32: the client of c32d, a GPU service for complex arrays.
 *
 *     c32_conn *conn = c32_conn_new();
 *     c32_connect(conn, NULL);
 *
 *     c32_array x, y;
 *     c32_upload(conn, &(c32_type){C32_COMPLEX64, 2, {64, 4096}}, samples, &x);
 *     c32_graph *g = c32_graph_parse("abs(fft(x))**2");
 *     if (c32_run(conn, g, (c32_binding[]){{"x", x}}, 1, &y, 1) != C32_OK)
 *         fprintf(stderr, "%s\n", c32_error());
 *
 * Errors. A call that can fail returns a status, and c32_error() says why. Building a graph or a
 * request returns none: the first error sticks, and comes out when the object is used. A _new
 * that runs out of memory returns NULL, which every call accepts and reports in the same way.
 *
 * Ownership. What a call makes is the caller's to free, and what it is given stays the caller's,
 * whether or not it succeeds. Strings are UTF-8, and are copied.
 *
 * Threads. Any number of threads may use a connected c32_conn, and run a finished c32_graph.
 * Everything else is for one thread at a time. The child of a process that had connected cannot
 * use the library: calls fail with C32_UNSUPPORTED, and freeing leaves the parent's state alone. */
#ifndef C32_H
#define C32_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *c32_version(void);

/* ---- Errors ---- */

typedef enum {
    C32_OK = 0,
    C32_INVALID = 1,      /* a wrong program, shape, dtype or argument */
    C32_NOT_FOUND = 2,    /* no such handle, name, job or device */
    C32_LIMIT = 3,        /* past a stated limit */
    C32_NO_MEMORY = 4,    /* on the device, on either host, or past a quota */
    C32_UNSUPPORTED = 5,  /* not on this server, device or transport */
    C32_DENIED = 6,       /* the token or the server's settings do not allow it */
    C32_CANCELLED = 7,    /* by a cancel or an interrupt */
    C32_TIMEOUT = 8,      /* the connection's timeout or a job's deadline passed */
    C32_UNAVAILABLE = 9,  /* no server, a lost connection, or a server that is stopping */
    C32_RESTARTED = 10,   /* the server restarted or the lease ended: make a new connection */
    C32_DEVICE_LOST = 11, /* the device failed for good */
    C32_IO = 12,
    C32_INTERNAL = 13
} c32_status;

/* Why this thread's last failed call failed. Valid until the thread's next call. */
const char *c32_error(void);
/* If that call failed with C32_INVALID, the exception that NumPy raises for the same mistake:
 * "ValueError", "TypeError", "IndexError", "AxisError", "OverflowError" or "LinAlgError".
 * Otherwise "". */
const char *c32_error_kind(void);
/* Such as "not_found". */
const char *c32_status_name(c32_status status);

/* ---- Types ---- */

typedef enum {
    C32_BOOL = 1,
    C32_INT32 = 2,
    C32_INT64 = 3,
    C32_FLOAT16 = 4,
    C32_FLOAT32 = 5,
    C32_FLOAT64 = 6,
    C32_COMPLEX32 = 7,  /* two float16 */
    C32_BCOMPLEX32 = 8, /* two bfloat16 */
    C32_COMPLEX64 = 9,
    C32_COMPLEX128 = 10,
    C32_INT8 = 11,
    C32_UINT8 = 12,
    C32_INT16 = 13,
    C32_UINT16 = 17,
    C32_UINT32 = 18,
    C32_UINT64 = 19,
    /* Sample formats, for inputs only. They are computed as float32 or complex64. Values are the
     * counts; those of cu8 less 127.5. */
    C32_RI8 = 20,
    C32_RU8 = 21,
    C32_RI16 = 22,
    C32_CI8 = 14,
    C32_CU8 = 15,
    C32_CI16 = 16
} c32_dtype;

enum { C32_MAX_RANK = 16 };

/* Data is dense, in C order, and little-endian. */
typedef struct {
    c32_dtype dtype;
    int rank;
    int64_t shape[C32_MAX_RANK];
} c32_type;

c32_status c32_dtype_parse(const char *name, c32_dtype *dtype);
/* NULL and 0 for a number that is no dtype. */
const char *c32_dtype_name(c32_dtype dtype);
size_t c32_dtype_size(c32_dtype dtype);
/* Checks the type, and gives the size of its data. */
c32_status c32_type_bytes(const c32_type *type, size_t *bytes);

/* ---- Descriptions ----
 * What the server says about itself, an array or a run is a tree, as in JSON. Its keys are the
 * field names of c32.proto, and later servers may add some. Asking for what is not there gives
 * NULL, 0 or "", so calls can be chained. Only a root is freed, and its branches go with it. */

typedef struct c32_info c32_info;

typedef enum {
    C32_INFO_NONE,
    C32_INFO_BOOL, /* read with c32_info_int */
    C32_INFO_INT,
    C32_INFO_REAL,
    C32_INFO_TEXT, /* dtypes and statuses too, by name */
    C32_INFO_LIST,
    C32_INFO_RECORD
} c32_info_kind;

c32_info_kind c32_info_kind_of(const c32_info *info);
int64_t c32_info_int(const c32_info *info);
double c32_info_real(const c32_info *info);
const char *c32_info_text(const c32_info *info);
/* The items of a list, or the fields of a record. */
size_t c32_info_count(const c32_info *info);
const c32_info *c32_info_at(const c32_info *info, size_t index);
const c32_info *c32_info_get(const c32_info *record, const char *key);
const char *c32_info_key(const c32_info *field);
void c32_info_free(c32_info *root);

/* ---- Graphs ----
 * Building is local, and checks no op. c32_graph_infer does, as does the server in a run. */

typedef struct c32_graph c32_graph;

/* A literal or an op's result. It means something only in the graph that made it. */
typedef struct {
    uint32_t id;
} c32_value;

c32_graph *c32_graph_new(void);
/* A new graph of the program. Until c32_output is called, its output is the last statement (each
 * name of `a, b = ...`, each item of a tuple). */
c32_graph *c32_graph_parse(const char *program);
/* The error that stuck, if any. A syntax error shows its line and column. */
c32_status c32_graph_check(const c32_graph *graph);
/* Makes every dtype NumPy's. Otherwise constructors and int32 or int64 arrays widen no complex
 * result, so that fft(x * hanning(n)) has the dtype of x. */
void c32_graph_use_numpy_rules(c32_graph *graph);
/* Requests and prepared graphs keep what they need of it. */
void c32_graph_free(c32_graph *graph);

/* A free variable, bound for each run. The same name gives the same value. */
c32_value c32_input(c32_graph *graph, const char *name);
c32_value c32_int(c32_graph *graph, int64_t value);
c32_value c32_real(c32_graph *graph, double value);
c32_value c32_complex(c32_graph *graph, double real, double imag);
c32_value c32_bool(c32_graph *graph, bool value);
c32_value c32_string(c32_graph *graph, const char *text); /* also a dtype, by its name */
c32_value c32_none(c32_graph *graph);
c32_value c32_ellipsis(c32_graph *graph);
/* The value as a keyword argument. These come after the positional ones. */
c32_value c32_keyword(c32_graph *graph, const char *keyword, c32_value value);
/* Any op of c32_server_ops. Nesting is written with "tuple", "list", "slice" and "getitem". */
c32_value c32_op(c32_graph *graph, const char *op, const c32_value *arguments, size_t count);
/* One result, from 0, of an op that has several. */
c32_value c32_item(c32_graph *graph, c32_value results, size_t index);
/* A sub-graph, to pass to an op such as "scan". The first call gives the tuple of its `count`
 * parameters (see c32_item), and the second the function. Ops that are added between them are its
 * body: they may use any earlier value, but only its result leaves it. Functions nest. */
c32_value c32_function_begin(c32_graph *graph, size_t count);
c32_value c32_function_end(c32_graph *graph, c32_value parameters, c32_value result);
/* Adds a program's statements, and gives the value of the last. It sees the names assigned so
 * far, so c32_parse(graph, "y") finds y. Any other name becomes an input. */
c32_value c32_parse(c32_graph *graph, const char *program);
void c32_assign(c32_graph *graph, const char *name, c32_value value);
void c32_output(c32_graph *graph, const char *name, c32_value value);

/* Names by position, and NULL past the last. They live as long as the graph. */
const char *c32_graph_input(const c32_graph *graph, size_t index);
const char *c32_graph_output(const c32_graph *graph, size_t index);
bool c32_graph_assigns(const c32_graph *graph, const char *name);

/* ---- Types without a daemon ----
 * The library has the op table and the type rules of a c32d of its own version. */

/* A list of Op (see c32.proto), as from c32_server_ops. */
c32_status c32_ops(c32_info **ops);

typedef struct {
    const char *input;
    c32_type type;
    bool weak;       /* an array as for c32_job_bind_weak */
    uint32_t origin; /* as for c32_job_set_origin; usually 0 */
    /* NULL for an array. For a weak scalar, its value: a bool, an int64_t, a double or two, as
     * the dtype says. */
    const void *scalar;
} c32_input_type;

/* What the outputs would be with such inputs, or the error that a run would give. A record of:
 *   outputs   for each, an array's {dtype, shape, weak, origin}, or {tuple} or {list} with a list
 *             of these, or a number or a string that is known without a run
 *   pinned    the names of the scalars whose values may have decided the answer
 *   exact     those of them for which every other value needs another plan, such as sizes
 *   may_fail  whether the data can fail a run, as an index that is out of range does
 *   has_long_loop    whether a run goes step by step, so that it can be cancelled, and may not end
 *   depends_on_data  whether only a run can tell the extents, so that these are guesses */
c32_status c32_graph_infer(const c32_graph *graph, const c32_input_type *inputs, size_t count,
                           c32_info **types);

/* ---- Connections ----
 * A connection holds a lease, which owns its arrays, prepared graphs, kernels and shared memory.
 * The library keeps the lease alive, and picks it up again after a brief disconnect. A request
 * that a disconnect cut off fails, and is never sent again. */

typedef struct c32_conn c32_conn;

c32_conn *c32_conn_new(void);
/* Ends the lease, and stops a private daemon. First free its requests, streams and prepared graphs.
 */
void c32_conn_free(c32_conn *conn);

/* Call these before connecting. */
void c32_conn_set_token(c32_conn *conn, const char *token);
/* Takes the first token of a file, which other users must be unable to read or write. */
c32_status c32_conn_set_token_file(c32_conn *conn, const char *path);
/* PEM files, for tls+tcp:// URLs. The last two are NULL unless the server asks who we are. */
void c32_conn_set_tls(c32_conn *conn, const char *ca_file, const char *cert_file,
                      const char *key_file);
/* These may also change later, while no other thread is in a call. */
/* Where new arrays go and jobs run, such as "cuda:1". NULL leaves it to the server. */
void c32_conn_set_device(c32_conn *conn, const char *device);
/* How long a call waits for a reply before it cancels its request. 0, the default, is for ever. */
void c32_conn_set_timeout(c32_conn *conn, int milliseconds);
/* A waiting thread asks this about 20 times a second. True cancels what it waits for. */
void c32_conn_set_interrupt(c32_conn *conn, bool (*interrupted)(void *context), void *context);

/* ipc://, tcp:// or tls+tcp://. NULL means $C32_SERVER, or else the default socket. After a
 * failure the connection can be tried again. */
c32_status c32_connect(c32_conn *conn, const char *url);
/* Starts a daemon for this connection alone, on the GPU if there is one, and with kernels allowed.
 * It ends with the connection or the process. NULL looks for c32d beside this program, in the bin
 * folder beside the library, and then on PATH. */
c32_status c32_connect_private(c32_conn *conn, const char *c32d);

/* In the terms of c32.proto: a ServerStatus, and lists of Op, Array and Job. */
c32_status c32_server_status(c32_conn *conn, c32_info **status);
c32_status c32_server_ops(c32_conn *conn, c32_info **ops);
c32_status c32_server_names(c32_conn *conn, c32_info **arrays);
c32_status c32_server_jobs(c32_conn *conn, c32_info **jobs);
c32_status c32_server_cancel(c32_conn *conn, uint64_t job_id);

/* ---- Arrays ----
 * An array lives on a device, and never changes once it is written. Transfers of any size are cut
 * up and overlapped by the library. Offsets and sizes are in bytes. */

typedef struct {
    uint64_t id; /* never 0 */
} c32_array;

/* c32_array_create and c32_array_write in one. */
c32_status c32_upload(c32_conn *conn, const c32_type *type, const void *data, c32_array *array);
/* The array can be used once each of its bytes has been written. */
c32_status c32_array_create(c32_conn *conn, const c32_type *type, c32_array *array);
c32_status c32_array_write(c32_conn *conn, c32_array array, size_t offset, const void *data,
                           size_t size);
/* The stored bits. For a scaled array, which any complex32 result may be, the values are these
 * times 2^exponent. */
c32_status c32_array_read(c32_conn *conn, c32_array array, size_t offset, void *data, size_t size);
/* Either result may be NULL. The description adds device, type.scaled and type.exponent. */
c32_status c32_array_describe(c32_conn *conn, c32_array array, c32_type *type, c32_info **info);
c32_status c32_array_free(c32_conn *conn, c32_array array);
/* Frees it with the next request, or within some 20 ms, and never waits. That comes after the
 * ordered requests that have been sent, but may overtake any other that is still in flight. */
void c32_array_release(c32_conn *conn, c32_array array);

/* Names outlive the lease, and are how clients share. Binding replaces atomically. */
c32_status c32_name_bind(c32_conn *conn, const char *name, c32_array array);
/* A new handle to the array that has the name now. */
c32_status c32_name_open(c32_conn *conn, const char *name, c32_array *array);
/* Loads nothing, and takes the same time however many names there are. */
c32_status c32_name_exists(c32_conn *conn, const char *name, bool *exists);
c32_status c32_name_remove(c32_conn *conn, const char *name);
/* Returns once the array is durable in the server's data directory. */
c32_status c32_name_save(c32_conn *conn, const char *name);

/* Host memory that a local daemon maps too. Whenever the data of a transfer lies inside it,
 * nothing is copied through the socket. C32_UNSUPPORTED unless the URL is ipc://. */
c32_status c32_shared_alloc(c32_conn *conn, size_t size, void **memory);
c32_status c32_shared_free(c32_conn *conn, void *memory);

/* ---- GPU memory ----
 * `data` is a CUDA device pointer of this process. `stream` is the cudaStream_t or CUstream whose
 * queued work comes first, or NULL for the default stream. A call waits for that work and then for
 * its own, so afterwards any stream may go on. Only these calls load the CUDA driver. */

/* The CUDA ordinals, in this process, of the GPUs whose memory the connection can share, and -1
 * past the last. There are none unless the URL is ipc://, and only one after c32_conn_set_device.
 */
int c32_gpu_ordinal(c32_conn *conn, size_t index);

/* As c32_upload and c32_array_read. With memory from cudaMalloc or c32_gpu_alloc each is one copy
 * on the GPU, and with other memory two. They go through the host if the GPU is not shared. */
c32_status c32_gpu_upload(c32_conn *conn, const c32_type *type, const void *data, void *stream,
                          c32_array *array);
c32_status c32_gpu_read(c32_conn *conn, c32_array array, size_t offset, void *data, size_t size,
                        void *stream);
/* An array that may use the memory where it is. Do not change or free that until the array is freed
 * and the jobs that read it have finished. C32_UNSUPPORTED if the daemon cannot map the memory. */
c32_status c32_gpu_borrow(c32_conn *conn, const c32_type *type, const void *data, void *stream,
                          c32_array *array);

/* GPU memory that the daemon can always map, even from another container. It is aligned to 256
 * bytes, and its contents are undefined. It is the program's, and outlives the connection. */
c32_status c32_gpu_alloc(c32_conn *conn, int ordinal, size_t size, void **memory);
/* If the daemon cannot map `data`, gives a copy of it from c32_gpu_alloc. Otherwise gives NULL. */
c32_status c32_gpu_stage(c32_conn *conn, const void *data, size_t size, void *stream, void **copy);
/* Waits for the program's work on that GPU, as cudaFree does. Accepts NULL. */
c32_status c32_gpu_free(void *memory);

/* ---- Running ---- */

typedef struct {
    const char *input;
    c32_array array;
} c32_binding;

/* Runs the graph and waits. An input with no binding is the server's array of that name. */
c32_status c32_run(c32_conn *conn, const c32_graph *graph, const c32_binding *bindings,
                   size_t binding_count, c32_array *outputs, size_t output_count);

/* A graph that the server holds, so that it is neither sent nor checked again for each run. */
typedef struct c32_prepared c32_prepared;

c32_status c32_prepare(c32_conn *conn, const c32_graph *graph, c32_prepared **prepared);
/* It does not wait: the server hears of it as of a released array. */
void c32_prepared_free(c32_prepared *prepared);

/* A __global__ function of your own. Bind it to an input k, and call it with launch(k, ...). */
typedef struct {
    uint64_t id;
} c32_kernel;

/* Compiles CUDA source on the server. The signature names the function, and gives the role and
 * dtype of each parameter: "scale(in complex64, out complex64, scalar float32, scalar int64)". */
c32_status c32_kernel_register(c32_conn *conn, const char *source, const char *signature,
                               c32_kernel *kernel);
c32_status c32_kernel_free(c32_conn *conn, c32_kernel kernel);

/* ---- Requests ----
 * A request is a list of jobs, with their uploads and fetches, in one round trip. They run in
 * order, and stop at the first failure. Many requests may be in flight, in no promised order.
 *
 *     c32_request *request = c32_request_new(conn);
 *     c32_job *job = c32_request_add(request, graph);
 *     c32_job_bind_data(job, "x", &type, samples);
 *     c32_job_fetch(job, 0);
 *     if (c32_request_wait(request) == C32_OK)
 *         use(c32_job_data(job, 0));
 *     c32_request_free(request); */

typedef struct c32_request c32_request;
typedef struct c32_job c32_job; /* one run of a graph; its request owns it */

c32_request *c32_request_new(c32_conn *conn);
c32_job *c32_request_add(c32_request *request, const c32_graph *graph);
c32_job *c32_request_add_prepared(c32_request *request, const c32_prepared *prepared);
/* The server gives it up, with C32_TIMEOUT, this long after it arrives. */
void c32_request_set_deadline(c32_request *request, int milliseconds);
/* Ordered requests take effect in the order in which they are sent, so one may use what an earlier
 * one makes (see c32_job_reserve) with no wait between them. Wait for them in that order too. */
void c32_request_set_ordered(c32_request *request);
/* Sends it, and does not wait for the jobs. A request is sent once. */
c32_status c32_request_send(c32_request *request);
/* Sends it if need be. True once c32_request_wait has no more to wait for. */
bool c32_request_poll(c32_request *request, int milliseconds);
/* Sends it if need be, and waits until the device has finished. Gives the first failure. */
c32_status c32_request_wait(c32_request *request);
/* Asks the server how many steps the request's running loop has made. */
c32_status c32_request_progress(c32_request *request, uint64_t *steps);
/* Asks the server to stop it. Waiting then gives C32_CANCELLED, unless it had finished. */
c32_status c32_request_cancel(c32_request *request);
/* One still in flight is cancelled. Handles that were never taken with c32_job_take are freed. */
void c32_request_free(c32_request *request);

/* Inputs. One with no binding is the server's array of that name. */
void c32_job_bind(c32_job *job, const char *input, c32_array array);
/* Also gives up the handle once the job starts, so that its memory may be reused. */
void c32_job_consume(c32_job *job, const char *input, c32_array array);
void c32_job_bind_name(c32_job *job, const char *input, const char *name);
/* The data is read when the request is sent or, from shared memory, until it has finished.
 * It may be NULL in a job that is only explained. */
void c32_job_bind_data(c32_job *job, const char *input, const c32_type *type, const void *data);
/* An output of an earlier job of the same request. */
void c32_job_bind_output(c32_job *job, const char *input, const c32_job *earlier, size_t output);
/* Weak scalars: they never widen a result, and a new value compiles nothing. */
void c32_job_bind_int(c32_job *job, const char *input, int64_t value);
void c32_job_bind_real(c32_job *job, const char *input, double value);
void c32_job_bind_complex(c32_job *job, const char *input, double real, double imag);
void c32_job_bind_bool(c32_job *job, const char *input, bool value);
/* An array that widens no data, as a constructor's result does not. As the start of a carried
 * value, it takes the result's dtype. */
void c32_job_bind_weak(c32_job *job, const char *input, c32_array array);
/* For an array that is bound already, and was an output whose description had an `origin`. It then
 * promotes as it would have in the graph that made it. */
void c32_job_set_origin(c32_job *job, const char *input, uint32_t origin);
void c32_job_bind_kernel(c32_job *job, const char *input, c32_kernel kernel);

/* Outputs, by position. Each comes back as a handle, unless one of these is called. */
void c32_job_fetch(c32_job *job, size_t output);                   /* as data, of any size */
void c32_job_store(c32_job *job, size_t output, const char *name); /* under a name */
void c32_job_discard(c32_job *job, size_t output);                 /* computed, then dropped */

/* Into `size` bytes of GPU memory that the daemon can map, and on whose GPU the job then runs. With
 * room for its size rounded up to 256 bytes, the output can be computed right there. The program
 * must leave the memory alone from this call until the request has been waited for. */
void c32_job_fetch_gpu(c32_job *job, size_t output, void *data, size_t size, void *stream);

/* After c32_job_fetch or c32_job_store: it comes back as a handle too. */
void c32_job_keep(c32_job *job, size_t output);
/* The same, but gives the handle at once, for later ordered requests. It is the caller's to
 * release. If the job fails it never exists, and they fail with C32_NOT_FOUND. */
c32_array c32_job_reserve(c32_job *job, size_t output);

/* Repeats the graph on the server, up to `count` times, or until the boolean output named `until`
 * (which may be NULL) is true. An output with an input's name is carried to the next step, and
 * the input `iteration` counts the steps from 0. */
void c32_job_repeat(c32_job *job, uint64_t count, const char *until);
/* Makes the job one step of a graph that carries all its history itself; see c32_stream for
 * others. Carried outputs get the type of their input, so that the
 * next step can bind them. `chunk` names the input that was cut along axis 0, which is never
 * carried. Unless it is the last, its length must fit the graph's hop or decimation. */
void c32_job_step(c32_job *job, const char *chunk, bool last);

/* Asks c32_job_explain where the outputs lie in time against an input that has been bound. For each
 * of the input's axes, `steps` has the samples that one step along it advances. */
void c32_job_follow_time(c32_job *job, const char *input, const int64_t *steps, size_t rank);
/* Gives the job's Explanation (see c32.proto), and runs nothing. `target` is "cuda", which needs
 * no GPU, "cpu", or NULL for the device that the job would go to. */
c32_status c32_job_explain(c32_job *job, const char *target, bool with_source, c32_info **plan);

/* After c32_request_wait. Pointers live as long as the request, and are NULL on failure. */
c32_status c32_job_status(const c32_job *job);
const c32_type *c32_job_type(const c32_job *job, size_t output);
const void *c32_job_data(const c32_job *job, size_t output);
/* The output's handle, which is the caller's to free from now on. Its id is 0 on failure. */
c32_array c32_job_take(c32_job *job, size_t output);
/* The power of two that a scaled complex32 output's stored values are to be multiplied by, or 0. */
int c32_job_exponent(const c32_job *job, size_t output);
/* By position, and NULL past the last. */
const char *c32_job_warning(const c32_job *job, size_t index);
/* Its Outcome: warnings, a loop's steps and met, outputs[].overflows, outputs[].type.exponent. */
const c32_info *c32_job_report(c32_job *job);

/* ---- Streams ----
 * A stream runs a graph on one chunk of a signal after another. Filters, frames, slices and running
 * totals get their history from the server, so the results of all steps, laid end to end, are those
 * of one run on the whole signal. Chunks may have any lengths.
 *
 *     c32_stream_new(conn, graph, (const char *[]){"x"}, 1, &stream);
 *     for (bool last = false; !last;) {
 *         type.shape[0] = read_some(samples, &last);
 *         c32_job *job = c32_stream_next(stream, type.shape[0], last);
 *         c32_job_bind_data(job, "x", &type, samples);
 *         c32_job_fetch(job, 0);
 *         if (c32_stream_run(stream) == C32_OK)
 *             use(c32_job_data(job, 0), c32_job_type(job, 0));
 *     }
 *     c32_stream_free(stream); */

typedef struct c32_stream c32_stream;

/* `chunks` names the inputs that come in pieces along axis 0. Any other input that is also an
 * output is carried: bind it in the first step only. */
c32_status c32_stream_new(c32_conn *conn, const c32_graph *graph, const char *const *chunks,
                          size_t chunk_count, c32_stream **stream);
/* The job for the next chunks, which have that many rows, or none. Bind them and the other inputs,
 * and say where the outputs go. The inputs `offset` and `iteration` count rows and steps, unless
 * you bind them. The `last` step also gives the results that were waiting for more samples.
 *
 * The stream owns the job, which lives until a later step has run. If you take the handle of a
 * carried output, keep it until then too. */
c32_job *c32_stream_next(c32_stream *stream, int64_t rows, bool last);
/* Runs that job and waits. In its report, outputs[].continuous and outputs[].absent say what each
 * result is. After a failure the step can be tried again, unless it had reused the memory of a
 * carried value whose handle was not taken. */
c32_status c32_stream_run(c32_stream *stream);
/* Whether results are waiting for more samples, so that a last step is needed even with none. */
bool c32_stream_holds_samples(const c32_stream *stream);
void c32_stream_free(c32_stream *stream);

#ifdef __cplusplus
}
#endif
#endif
