/* The commands of the protocol. */
#pragma once

#include "server/service/refer.h"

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
    X(save, SAVE)       /* saved.c */                                                              \
    X(remove, REMOVE)   /* saved.c */                                                              \
    X(map, MAP)         /* shared.c */                                                             \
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

/* Sets the order's result: job_result(job, ARRAY)->array = ... */
#define job_result(job, field)                                                                     \
    ((job)->order->result.kind_case = C32__V1__RESULT__KIND_##field, &(job)->order->result)
