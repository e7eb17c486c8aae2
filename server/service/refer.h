/* What commands refer to, and what they make. All of it runs inside the guard of the job's arena.
 */
#pragma once

#include "server/service/job.h"

/* What is referred to, held. NULL if the command must wait. Any class, if that is NULL. */
void *job_find(struct job *job, const C32__V1__Object *reference, const struct object_class *class);
/* False if the command must wait to know. It fails if part of the array is unwritten. */
bool job_is_written(struct job *job, const struct array *array);
/* As job_find, for an array that has been written in full. */
struct array *job_find_array(struct job *job, const C32__V1__Object *reference);
struct array *job_find_name(struct job *job, const char *text);
/* Not held. */
struct name *job_existing_name(struct job *job, const char *text);
/* Frees the handle when the order is committed. False if the reference is to no handle. */
bool job_claim(struct job *job, const C32__V1__Object *reference);

/* Adds to what the order made. The pointer lasts until the next call. */
struct made *job_make(struct job *job, void *object);
uint64_t job_grant(struct job *job, struct made *made, size_t host_bytes);
/* Checks the name, and holds its place until the order is done. */
struct name *job_reserve_name(struct job *job, const char *text);
/* Binds the name when the order is committed, together with the order's other names. */
void job_name(struct job *job, struct made *made, const char *text);

/* The device of that name or, if it is empty, the best for arrays that are `resident` so. */
struct worker *job_place(struct job *job, const char *device, const size_t *resident);
struct array *job_new_array(struct job *job, struct worker *worker, const struct array_type *type);
C32__V1__Array *job_describe_type(struct job *job, const struct array_type *type, int exponent);
/* The scaling and the exponent are filled in when the order is committed. */
C32__V1__Array *job_describe(struct job *job, const struct array *array);

/* Where a span of the request lies. */
void *job_span(struct job *job, const C32__V1__Span *span);
/* A task that reads part of an array `into` shared memory, or if that is NULL into the reply. */
struct task *job_fetch(struct job *job, struct array *array, size_t offset, size_t bytes,
                       const C32__V1__Span *into, C32__V1__Array *wire);
