/* The table of the protocol's commands. To add one, give it a message in c32.proto, a row here,
 * and a struct command_kind (see job.h) in a file of this folder. Commands run on the loop's
 * thread, and allocate from their job's arena. */
#pragma once

#include "server/service/commands/lookup.h"
#include "server/service/commands/outputs.h"

/* X(name, its field in Command). Each is defined as NAME_command, in the file that is named. */
#define COMMAND_TABLE(X)                                                                           \
    X(hello, HELLO)     /* session.c */                                                            \
    X(goodbye, GOODBYE) /* session.c */                                                            \
    X(free, FREE)       /* session.c */                                                            \
    X(create, CREATE)   /* arrays.c */                                                             \
    X(write, WRITE)     /* arrays.c */                                                             \
    X(read, READ)       /* arrays.c */                                                             \
    X(open, OPEN)       /* arrays.c */                                                             \
    X(bind, BIND)       /* arrays.c */                                                             \
    X(save, SAVE)       /* save.c */                                                               \
    X(remove, REMOVE)   /* save.c */                                                               \
    X(map, MAP)         /* map.c */                                                                \
    X(ring, RING)       /* ring.c */                                                               \
    X(prepare, PREPARE) /* prepare.c */                                                            \
    X(compile, COMPILE) /* prepare.c */                                                            \
    X(run, RUN)         /* run.c */                                                                \
    X(explain, EXPLAIN) /* explain.c */                                                            \
    X(list, LIST)       /* inspect.c */                                                            \
    X(ops, OPS)         /* inspect.c */                                                            \
    X(status, STATUS)   /* inspect.c */                                                            \
    X(jobs, JOBS)       /* inspect.c */                                                            \
    X(cancel, CANCEL)   /* inspect.c */

#define X(name, field) extern const struct command_kind name##_command;
COMMAND_TABLE(X)
#undef X

/* Sets the current command's result: job_result(job, ARRAY)->array = ... */
#define job_result(job, field)                                                                     \
    ((job)->command->result.kind_case = C32__V1__RESULT__KIND_##field, &(job)->command->result)
