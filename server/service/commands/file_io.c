#include "server/service/commands/file_io.h"

#include <stdlib.h>

#include "server/service/commands/outputs.h"

enum { BLOCK_BYTES = 8 << 20 };

void file_io_end(struct file_io *io)
{
    struct name *name = io->name;
    if (!io->job)
        return;
    array_file_end(&io->file);
    if (io->file.replaced) {
        name->saved_serial = io->finished ? io->array->serial : 0;
        name_set(name, name->array, true);
    }
    if (io->removing && io->finished)
        name_set(name, NULL, false);
    if (io->file.replaced || ((io->checking || io->removing) && io->finished))
        name->stale = false;
    name->file_busy = false;
    name_update_mark(name);
    io->job->file_io = NULL;
    job_wake_parked(name->service);
    io->job = NULL;
    free(io->block);
    refcount_release(name);
}

static void destroy(struct refcounted *object)
{
    file_io_end((struct file_io *)object);
    free(object);
}

struct file_io *file_io_start(struct job *job, struct name *name)
{
    static const struct refcount_class class = {"a file", destroy};
    struct file_io *io = job->file_io = job_own(job, refcount_new(&class, sizeof *io));
    io->job = job;
    io->name = refcount_retain(name);
    io->file = (struct array_file){.datadir = job->service->datadir, .name = name->text};
    name->file_busy = true;
    return io;
}

bool file_io_size_block(struct file_io *io, struct error *error)
{
    size_t left = array_data_bytes(&io->file.type) - io->file.done;
    io->block_bytes = left < BLOCK_BYTES ? left : BLOCK_BYTES;
    if (!io->block && !(io->block = malloc(io->block_bytes + 1)))
        return error_set(error, STATUS_NO_MEMORY, "out of host memory");
    return true;
}

void file_io_transfer_block(struct job *job, struct file_io *io, enum task_kind kind, size_t offset)
{
    struct transfer transfer = {io->array, offset, io->block_bytes, .host = io->block};
    struct task *task = task_transfer(&job->arena, kind, transfer);
    task->beyond_quota = true;
    job_submit(job, io->array->worker, task);
}

bool file_io_read_block(void *context, struct error *error)
{
    struct file_io *io = context;
    struct array_file *file = &io->file;
    io->block_is_full = (file->open || array_file_begin_read(file, error)) &&
                        file_io_size_block(io, error) &&
                        array_file_read(file, io->block, io->block_bytes, error);
    return io->block_is_full;
}

static void upload_block(struct job *job, struct file_io *io)
{
    const struct array_file *file = &io->file;
    if (!io->array) {
        io->array = job_new_array(job, job_choose_worker(job, "", NULL), &file->type);
        io->array->exponent = file->exponent;
    }
    file_io_transfer_block(job, io, TASK_UPLOAD, file->done - io->block_bytes);
    io->block_is_full = false;
    io->finished = file->done == array_data_bytes(&file->type);
    if (io->finished && file->type.scaled)
        job_submit(job, io->array->worker, task_exponent(&job->arena, TASK_UPLOAD, io->array));
}

struct device_array *file_io_load(struct job *job, struct name *name)
{
    if (!job_is_caught_up(job))
        return NULL;
    if (!job->file_io && name->file_busy) {
        job_park(job);
        return NULL;
    }
    struct file_io *io = job->file_io ? job->file_io : file_io_start(job, name);
    if (io->block_is_full) {
        upload_block(job, io);
    } else if (io->finished) {
        io->name->saved_serial = io->array->serial;
        if (!io->name->array) /* a value that was bound during the load is newer */
            name_set(io->name, io->array, true);
        file_io_end(io);
        return io->array;
    } else if (job_may_offload(job)) {
        job_offload(job, file_io_read_block, io);
    }
    return NULL;
}
