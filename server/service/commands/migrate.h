/* Copies an array to the device where a job runs. The copy of a named array is cached there for
 * later jobs. Call it on the loop's thread, inside the guard of the job's arena. */
#pragma once

#include "server/service/job.h"

/* A copy in progress, kept in the command's data. It is zero before and after each copy. */
struct migration {
    struct device_array *copy;
    bool source_must_send; /* the source's worker has yet to download into the copy */
};

/* Returns the array or its copy on that worker, which the command holds. NULL if the command must
 * wait and then call this again. */
struct device_array *migrate_array(struct job *job, struct migration *migration,
                                   struct device_array *array, struct worker *to);
/* The same for a copy, in the device's own memory, of an array that borrows a client's. */
struct device_array *migrate_borrowed(struct job *job, struct device_array *array);
