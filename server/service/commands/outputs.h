/* What a command produces: new arrays, their handles and names, and their descriptions in the
 * reply. Call these on the loop's thread, inside the guard of the job's arena. Handles and names
 * take effect when the command is committed, and are dropped if it fails. */
#pragma once

#include "server/service/job.h"

/* Adds an output to the command, with a reference to the object. The pointer is valid until the
 * next call. */
struct command_output *job_add_output(struct job *job, void *object);
/* Gives the output a handle, with the number in output->handle if the client has chosen one.
 * `host_bytes` counts against --host-memory while the handle exists. */
uint64_t job_add_handle(struct job *job, struct command_output *output, size_t host_bytes);
/* Checks that the name can be bound, and counts it against the limit until the command is done. */
struct name *job_reserve_name(struct job *job, const char *text);
/* Binds the name to the output when the command is committed, together with its other names. */
void job_bind_name(struct job *job, struct command_output *output, const char *text);

/* The worker of the named device. If `device` is empty the scheduler chooses, by `resident`: the
 * bytes of input that each device holds, or NULL. */
struct worker *job_choose_worker(struct job *job, const char *device, const size_t *resident);
/* A new array, kept alive until the command is done. It gets its memory from its first task. */
struct device_array *job_new_array(struct job *job, struct worker *worker,
                                   const struct array_type *type);

C32__V1__Array *job_describe_type(struct job *job, const struct array_type *type, int exponent);
/* The scaling and the exponent are filled in when the command is committed. */
C32__V1__Array *job_describe(struct job *job, const struct device_array *array);
