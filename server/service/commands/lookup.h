/* Finds what a command refers to: a handle, a name, an earlier command's output or a span of bytes.
 * Call these on the loop's thread, inside the guard of the job's arena. They fail the command if
 * the reference is bad. What they return stays alive until the command is done. */
#pragma once

#include "server/service/clients/gpu_mapping.h"
#include "server/service/job.h"

/* The object, which must be of that class unless `class` is NULL. Returns NULL if the command must
 * wait, for a saved array to load or for an earlier command to be committed. */
void *job_find(struct job *job, const C32__V1__Object *reference,
               const struct refcount_class *class);
/* True if all of the array has been written. False if an earlier command may still complete it, so
 * that this one must wait. Otherwise it fails. */
bool job_is_written(struct job *job, const struct device_array *array);
/* As job_find, for an array that has been written in full. */
struct device_array *job_find_array(struct job *job, const C32__V1__Object *reference);
struct device_array *job_find_name(struct job *job, const char *text);
/* The name itself, without loading its array. Unlike the others, this takes no reference. */
struct name *job_existing_name(struct job *job, const char *text);
/* Frees the handle when the command is committed. False if the reference has no handle. */
bool job_free_handle(struct job *job, const C32__V1__Object *reference);

/* The address of a span, in the request's payload or in shared memory. */
void *job_span(struct job *job, const C32__V1__Span *span);
/* The span, if it is in a client's GPU memory. Otherwise, and for NULL, the result has no owner. */
struct gpu_span job_gpu_span(struct job *job, const C32__V1__Span *span);
/* Makes the start of the span the memory of a new array: see gpu_span_can_hold. */
void job_lend(struct job *job, struct gpu_span span, struct device_array *array);
/* Returns a task that copies part of an array `into` host or GPU memory or, if that is NULL, into
 * the reply. It sets wire->data to where the bytes will be. */
struct task *job_fetch(struct job *job, struct device_array *array, size_t offset, size_t bytes,
                       const C32__V1__Span *into, C32__V1__Array *wire);
