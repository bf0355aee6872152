/* A run_info in an output file or a checkpoint: the root attributes, the labels of the chains, and
 * the dimension scales. docs/file-format.md lists them. */
#ifndef ISING_OUTPUT_HEADER_H
#define ISING_OUTPUT_HEADER_H

#include "output/job.h"
#include "store/array_file.h"

/* `info` is the run_info of the finished run: the parts say how far it has got. */
void header_write_checkpoint(const struct h5_file *file, const void *info);
/* Also creates the arrays that have no chunk, and ties a scale to every axis. */
void header_write_output(struct array_file *file, const struct run_info *info);

/* Its schedules are those of the finished run, as far as the file lists them. It fails unless the
 * file is in a format that this build reads. */
struct run_info header_read(const struct h5_file *file);
/* The stored_job of the run at that path, if there is one. */
bool header_try_read_job(const char *path, struct job *job);

#endif
