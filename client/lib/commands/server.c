/* The commands that concern the server as a whole, and its names. */
#include <string.h>

#include "client/lib/base/info.h"
#include "client/lib/connection/call.h"

static c32_status call_for_info(c32_conn *conn, C32__V1__Command *command,
                                C32__V1__Result__KindCase kind, const char *list, c32_info **info)
{
    *info = NULL;
    struct remote_call *call;
    c32_status status = call_once(conn, command, &call);
    if (status)
        return status;
    /* The oneof is a union of pointers, so `ops` reads any of them. */
    status = info_from_message(call_has_result(call, 0, kind) ? call->reply->results[0]->ops : NULL,
                               list, info);
    call_free(call);
    return status;
}

c32_status c32_server_status(c32_conn *conn, c32_info **status)
{
    return call_for_info(conn, &COMMAND(STATUS, .status = &MESSAGE(Nothing, nothing)),
                         C32__V1__RESULT__KIND_STATUS, NULL, status);
}

c32_status c32_server_ops(c32_conn *conn, c32_info **ops)
{
    return call_for_info(conn, &COMMAND(OPS, .ops = &MESSAGE(Nothing, nothing)),
                         C32__V1__RESULT__KIND_OPS, "ops", ops);
}

c32_status c32_server_names(c32_conn *conn, c32_info **arrays)
{
    return call_for_info(conn, &COMMAND(LIST, .list = &MESSAGE(List, list)),
                         C32__V1__RESULT__KIND_ARRAYS, "arrays", arrays);
}

c32_status c32_server_jobs(c32_conn *conn, c32_info **jobs)
{
    return call_for_info(conn, &COMMAND(JOBS, .jobs = &MESSAGE(Jobs, jobs)),
                         C32__V1__RESULT__KIND_JOBS, "jobs", jobs);
}

c32_status c32_server_cancel(c32_conn *conn, uint64_t job_id)
{
    C32__V1__Cancel cancel =
        MESSAGE(Cancel, cancel, .which_case = C32__V1__CANCEL__WHICH_JOB, .job = job_id);
    return call_once(conn, &COMMAND(CANCEL, .cancel = &cancel), NULL);
}

c32_status c32_name_bind(c32_conn *conn, const char *name, c32_array array)
{
    C32__V1__Bind bind = MESSAGE(Bind, bind, .name = (char *)name, .array = &BY_HANDLE(array.id));
    return call_once(conn, &COMMAND(BIND, .bind = &bind), NULL);
}

c32_status c32_name_exists(c32_conn *conn, const char *name, bool *exists)
{
    C32__V1__List list = MESSAGE(List, list, .prefix = (char *)name, .exact = true);
    c32_info *arrays;
    c32_status status = call_for_info(conn, &COMMAND(LIST, .list = &list),
                                      C32__V1__RESULT__KIND_ARRAYS, "arrays", &arrays);
    /* A server that does not know `exact` lists longer names too, after this one. */
    const char *first = c32_info_text(c32_info_get(c32_info_at(arrays, 0), "name"));
    *exists = name && *name && strcmp(first, name) == 0;
    c32_info_free(arrays);
    return status;
}

c32_status c32_name_remove(c32_conn *conn, const char *name)
{
    C32__V1__Remove remove = MESSAGE(Remove, remove, .name = (char *)name);
    return call_once(conn, &COMMAND(REMOVE, .remove = &remove), NULL);
}

c32_status c32_name_save(c32_conn *conn, const char *name)
{
    C32__V1__Save save = MESSAGE(Save, save, .name = (char *)name);
    return call_once(conn, &COMMAND(SAVE, .save = &save), NULL);
}
