/* Bringing an array to the device where a job runs. */
#pragma once

#include "server/service/job.h"

/* Start it zeroed. It is so again after each move. */
struct move {
    struct array *copy;
    bool source_must_send;
};

/* The array as it is on that worker, held. NULL if the command must wait, and call this again. */
struct array *move_array(struct job *job, struct move *move, struct array *array,
                         struct worker *to);
