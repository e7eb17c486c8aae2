/* Moves a saved array between its file and a device, through one block of host memory. The thread
 * pool reads or writes the file and a worker uploads or downloads the block, in turns that the
 * loop's thread arranges. Only one job at a time may use a name's file. */
#pragma once

#include "server/service/job.h"
#include "server/service/storage/datadir.h"

/* One job's use of one name's file. The job's current command owns it. */
struct file_io {
    struct refcounted base;
    struct job *job; /* NULL after file_io_end */
    struct name *name;
    struct array_file file;
    struct device_array *array; /* the command holds it */
    char *block;
    size_t block_bytes;
    bool block_is_full;
    bool finished; /* the file has been read, written or removed in full */
    bool removing;
    bool checking; /* the array is not in memory, so saving it only verifies the file */
};

/* Sets job->file_io and name->file_busy, which must both be unset. */
struct file_io *file_io_start(struct job *job, struct name *name);
/* Closes the file, records its new state in the name, and wakes jobs that wait for it. If the
 * command fails first, this is called automatically. */
void file_io_end(struct file_io *io);

/* Sets block_bytes for the next block of the file, and allocates the block the first time. */
bool file_io_size_block(struct file_io *io, struct error *error);
/* For job_offload, with the file_io as `context`: reads the next block. */
bool file_io_read_block(void *context, struct error *error);
/* Submits an upload or a download of the block, at that offset in the array. */
void file_io_transfer_block(struct job *job, struct file_io *io, enum task_kind kind,
                            size_t offset);

/* Loads the name's file onto a device, one step for each call. Returns NULL while the command must
 * wait, and at last the array, which the command holds. */
struct device_array *file_io_load(struct job *job, struct name *name);
