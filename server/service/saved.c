#include "server/service/saved.h"

#include <stdlib.h>

#include "server/base/log.h"
#include "server/service/commands.h"
#include "server/service/store.h"

enum { PIECE_BYTES = 8 << 20 };

/* One job's use of one name's file. The thread pool and a device take turns with the piece. */
struct filing {
    struct object object;
    struct job *job; /* NULL once it has ended */
    struct name *name;
    struct store_file file;
    struct array *array; /* held by the order */
    char *piece;
    size_t piece_bytes;
    bool piece_is_full;
    bool finished; /* all that was to be done to the file has been */
    bool removing;
    bool checking; /* the array is not in memory, so saving it only reads the file through */
};

/* Whatever became of the command, the name is told what became of the file. */
static void end_filing(struct filing *filing)
{
    struct name *name = filing->name;
    if (!filing->job)
        return;
    store_end(&filing->file);
    if (filing->file.replaced) {
        name->saved_serial = filing->finished ? filing->array->serial : 0;
        name_set(name, name->array, true);
    }
    if (filing->removing && filing->finished)
        name_set(name, NULL, false);
    if (filing->file.replaced || ((filing->checking || filing->removing) && filing->finished))
        name->stale = false;
    name->filing = false;
    name_update_mark(name);
    filing->job->filing = NULL;
    job_wake_parked(name->service);
    filing->job = NULL;
    free(filing->piece);
    object_release(name);
}

static void destroy(struct object *object)
{
    end_filing((struct filing *)object);
    free(object);
}

/* No other job may be filing for the name. */
static struct filing *start_filing(struct job *job, struct name *name)
{
    static const struct object_class class = {"a file", destroy};
    struct filing *filing = job->filing = job_own(job, object_new(&class, sizeof *filing));
    filing->job = job;
    filing->name = object_retain(name);
    filing->file = (struct store_file){.store = job->service->store, .name = name->text};
    name->filing = true;
    return filing;
}

static bool size_next_piece(struct filing *filing, struct error *error)
{
    size_t left = array_data_bytes(&filing->file.type) - filing->file.done;
    filing->piece_bytes = left < PIECE_BYTES ? left : PIECE_BYTES;
    if (!filing->piece && !(filing->piece = malloc(filing->piece_bytes + 1)))
        return error_set(error, STATUS_NO_MEMORY, "out of host memory");
    return true;
}

static void move_piece(struct job *job, struct filing *filing, enum task_kind kind, size_t offset)
{
    struct transfer transfer = {filing->array, offset, filing->piece_bytes, filing->piece};
    struct task *task = task_transfer(&job->arena, kind, transfer);
    task->beyond_quota = true;
    job_submit(job, filing->array->worker, task);
}

/* ---- Loading ---- */

static bool read_piece(void *context, struct error *error)
{
    struct filing *filing = context;
    struct store_file *file = &filing->file;
    filing->piece_is_full = (file->open || store_begin_read(file, error)) &&
                            size_next_piece(filing, error) &&
                            store_read(file, filing->piece, filing->piece_bytes, error);
    return filing->piece_is_full;
}

static void upload_piece(struct job *job, struct filing *filing)
{
    const struct store_file *file = &filing->file;
    if (!filing->array) {
        filing->array = job_new_array(job, job_place(job, "", NULL), &file->type);
        filing->array->exponent = file->exponent;
    }
    move_piece(job, filing, TASK_UPLOAD, file->done - filing->piece_bytes);
    filing->piece_is_full = false;
    filing->finished = file->done == array_data_bytes(&file->type);
    if (filing->finished && file->type.scaled)
        job_submit(job, filing->array->worker,
                   task_exponent(&job->arena, TASK_UPLOAD, filing->array));
}

struct array *saved_load(struct job *job, struct name *name)
{
    if (!job_is_settled(job))
        return NULL;
    if (!job->filing && name->filing) {
        job_park(job);
        return NULL;
    }
    struct filing *filing = job->filing ? job->filing : start_filing(job, name);
    if (filing->piece_is_full) {
        upload_piece(job, filing);
    } else if (filing->finished) {
        filing->name->saved_serial = filing->array->serial;
        if (!filing->name->array) /* unless it was bound meanwhile */
            name_set(filing->name, filing->array, true);
        end_filing(filing);
        return filing->array;
    } else if (job_may_offload(job)) {
        job_offload(job, read_piece, filing);
    }
    return NULL;
}

static void on_found(void *context, const char *text)
{
    struct service *service = context;
    struct error error;
    struct name *name = name_reserve(service, text, &error);
    if (!name) {
        log_event(LOG_WARNING, 0, "a file in the data directory is left alone: %s", error.text);
        return;
    }
    struct store_file file = {.store = service->store, .name = text};
    if (store_begin_read(&file, &error)) {
        name->saved_type = file.type;
        name->saved_exponent = file.exponent;
    } else {
        log_event(LOG_ERROR, 0, "%s", error.text);
    }
    store_end(&file);
    name->stale = name->marked = store_is_marked(service->store, text);
    if (name->stale)
        log_event(LOG_WARNING, 0,
                  "saved array '%s' is older than its last binding, which c32d did not get to save",
                  text);
    name_set(name, NULL, true);
    object_release(name);
}

bool saved_open(struct service *service, struct error *error)
{
    service->store = store_open(service->options.data_dir, service->options.insecure, error);
    return service->store && store_scan(service->store, on_found, service, error);
}

/* ---- Saving and removing ---- */

static bool write_piece(void *context, struct error *error)
{
    struct filing *filing = context;
    struct store_file *file = &filing->file;
    filing->piece_is_full = false;
    if ((!file->open && !store_begin_write(file, error)) ||
        !store_write(file, filing->piece, filing->piece_bytes, error))
        return false;
    filing->finished = file->replaced;
    return true;
}

static bool check_piece(void *context, struct error *error)
{
    struct filing *filing = context;
    if (!read_piece(filing, error))
        return false;
    filing->finished = filing->file.done == array_data_bytes(&filing->file.type);
    return true;
}

static bool continue_saving(struct job *job, struct filing *filing)
{
    if (!job_is_settled(job))
        return false;
    if (filing->finished) {
        end_filing(filing);
        return true;
    }
    if (filing->checking)
        return job_may_offload(job) && job_offload(job, check_piece, filing);
    if (filing->piece_is_full)
        return job_may_offload(job) && job_offload(job, write_piece, filing);
    if (!size_next_piece(filing, &job->error))
        job_give_up(job);
    move_piece(job, filing, TASK_DOWNLOAD, filing->file.done);
    filing->piece_is_full = true;
    return false;
}

static bool issue_save(struct job *job)
{
    if (job->filing)
        return continue_saving(job, job->filing);
    if (!job->service->store)
        job_fail(job, STATUS_UNSUPPORTED, "this server saves nothing: start c32d with --data-dir");
    struct name *name = job_existing_name(job, job->order->command->save->name);
    if (name->filing)
        return job_park(job);
    if (!name->array) {
        start_filing(job, name)->checking = true;
        return continue_saving(job, job->filing);
    }
    /* Held first, so that it is still there when the filing ends. */
    struct array *array = job_hold(job, name->array);
    struct filing *filing = start_filing(job, name);
    filing->array = array;
    filing->file.type = array->type;
    filing->file.exponent = array->exponent;
    return continue_saving(job, filing);
}

static bool remove_file(void *context, struct error *error)
{
    struct filing *filing = context;
    return filing->finished = store_remove(filing->file.store, filing->file.name, error);
}

static bool issue_remove(struct job *job)
{
    if (job->filing) {
        end_filing(job->filing);
        return true;
    }
    struct name *name = job_existing_name(job, job->order->command->remove->name);
    if (name->filing)
        return job_park(job);
    if (!name->has_file) {
        name_set(job_hold(job, name), NULL, false);
        return true;
    }
    if (!job_may_offload(job))
        return false;
    struct filing *filing = start_filing(job, name);
    filing->removing = true;
    return job_offload(job, remove_file, filing);
}

const struct command_kind save_command = {"save", issue_save, .purpose = COLLECTING, .alone = true,
                                          .writes = true};
const struct command_kind remove_command = {"remove", issue_remove, .alone = true, .writes = true};
