/* The save and remove commands. */
#include "server/service/commands/commands.h"
#include "server/service/commands/file_io.h"

static bool write_block(void *context, struct error *error)
{
    struct file_io *io = context;
    struct array_file *file = &io->file;
    io->block_is_full = false;
    if ((!file->open && !array_file_begin_write(file, error)) ||
        !array_file_write(file, io->block, io->block_bytes, error))
        return false;
    io->finished = file->replaced;
    return true;
}

static bool check_block(void *context, struct error *error)
{
    struct file_io *io = context;
    if (!file_io_read_block(io, error))
        return false;
    io->finished = io->file.done == array_data_bytes(&io->file.type);
    return true;
}

static bool continue_saving(struct job *job, struct file_io *io)
{
    if (!job_is_caught_up(job))
        return false;
    if (io->finished) {
        file_io_end(io);
        return true;
    }
    if (io->checking)
        return job_may_offload(job) && job_offload(job, check_block, io);
    if (io->block_is_full)
        return job_may_offload(job) && job_offload(job, write_block, io);
    if (!file_io_size_block(io, &job->error))
        job_fail_with_error(job);
    file_io_transfer_block(job, io, TASK_DOWNLOAD, io->file.done);
    io->block_is_full = true;
    return false;
}

static bool issue_save(struct job *job)
{
    if (job->file_io)
        return continue_saving(job, job->file_io);
    if (!job->service->datadir)
        job_fail(job, STATUS_UNSUPPORTED, "this server saves nothing: start c32d with --data-dir");
    struct name *name = job_existing_name(job, job->command->wire->save->name);
    if (name->file_busy)
        return job_park(job);
    if (!name->array) {
        file_io_start(job, name)->checking = true;
        return continue_saving(job, job->file_io);
    }
    /* Holds are released in reverse order, and file_io_end needs the array, so it is held first. */
    struct device_array *array = job_hold(job, name->array);
    struct file_io *io = file_io_start(job, name);
    io->array = array;
    io->file.type = array->type;
    io->file.exponent = array->exponent;
    return continue_saving(job, io);
}

static bool remove_file(void *context, struct error *error)
{
    struct file_io *io = context;
    return io->finished = datadir_remove(io->file.datadir, io->file.name, error);
}

static bool issue_remove(struct job *job)
{
    if (job->file_io) {
        file_io_end(job->file_io);
        return true;
    }
    struct name *name = job_existing_name(job, job->command->wire->remove->name);
    if (name->file_busy)
        return job_park(job);
    if (!name->has_file) {
        name_set(job_hold(job, name), NULL, false);
        return true;
    }
    if (!job_may_offload(job))
        return false;
    struct file_io *io = file_io_start(job, name);
    io->removing = true;
    return job_offload(job, remove_file, io);
}

const struct command_kind save_command = {"save", issue_save, .purpose = PURPOSE_COLLECT,
                                          .barrier = true, .writes = true};
const struct command_kind remove_command = {"remove", issue_remove, .barrier = true,
                                            .writes = true};
