/* Saved arrays: between the devices and the data directory, a piece at a time. */
#pragma once

#include "server/service/job.h"

/* Opens service->store, and gives a name to each array there. None is loaded yet. */
bool saved_open(struct service *service, struct error *error);

/* Loads the name's file, or goes on with job->filing. The array is held. NULL if the command must
 * wait, and then call this again. */
struct array *saved_load(struct job *job, struct name *name);
