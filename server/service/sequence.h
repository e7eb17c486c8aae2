/* Ordered requests (Request.sequence in c32.proto), which let a client queue dependent runs without
 * waiting for a reply. Requests may arrive in any order, so a lease sorts its ordered jobs, and
 * starts each when the ones before it have finished. A job that needs nothing from them starts as
 * soon as they have been issued, so that the device has its next run queued.
 *
 * job.c calls all of this, on the loop's thread. */
#pragma once

#include "server/service/job.h"

/* For every job that has been accepted. It then awaits its turn. */
void sequence_join(struct job *job);
/* If it is the job's turn, frees Request.releases and returns true. Otherwise the job will be
 * woken. A cancelled job still waits for the earlier ones that have arrived, which may need those
 * handles. */
bool sequence_start(struct job *job);
/* Call it when the job has made progress. Wakes the next one, if that can start now. */
void sequence_wake_next(struct job *job);
/* For a job that has finished. */
void sequence_leave(struct job *job);
