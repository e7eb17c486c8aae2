/* A job's reply: the results of its committed orders, and then their data, in pieces. */
#pragma once

#include "server/service/job.h"

/* Whether the payload can take that much more. */
bool reply_has_room(const struct job *job, size_t bytes);

/* Inside the guard of the job's arena. They fail if the frame would be too large. */
void *reply_add_piece(struct job *job, size_t bytes);
void reply_add_result(struct job *job, const C32__V1__Result *result);

/* Finishes the job's exchange, and frees the pieces. */
void reply_send(struct job *job);
/* Finishes an exchange that has no job. */
void reply_send_error(struct service *service, struct exchange *exchange,
                      const struct error *error);
